"""What a check does to files is undone, and edited code can't do what couldn't be."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logitlab.checks.effects import FileJournal


def contents(folder):
    return {path: path.is_file() and path.read_text() for path in Path(folder).rglob("*")}


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(["old", "new", "made/new"]), st.sampled_from("wa"))))
def test_any_writes_are_undone(writes):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "old").write_text("the student's own")
        before = contents(folder)
        with FileJournal():
            Path(folder, "made").mkdir()
            for name, mode in writes:
                with Path(folder, name).open(mode) as file:
                    file.write("more")
        assert contents(folder) == before


@pytest.mark.parametrize(
    "harm",
    [os.remove, lambda file: shutil.rmtree(file.parent), lambda file: file.rename(f"{file}2")],
)
def test_edited_code_removes_only_what_it_made(tmp_path, harm):
    (tmp_path / "data.csv").write_text("1")
    with FileJournal(strict=True):
        with tempfile.TemporaryDirectory(dir=tmp_path) as own:
            Path(own, "scratch.csv").write_text("2")
        with pytest.raises(PermissionError):
            harm(tmp_path / "data.csv")
    assert contents(tmp_path) == {tmp_path / "data.csv": "1"}
