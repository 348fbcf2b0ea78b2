"""The ungraded notebooks run, and the primer's answers pass its self-checks."""

import re

import nbformat
import pytest
from helpers.tiny import REPOSITORY
from nbclient import NotebookClient


def read(name):
    return nbformat.read(REPOSITORY / "notebooks" / f"{name}.ipynb", as_version=4)


def printed(notebook):
    NotebookClient(notebook).execute()
    return "".join(
        out.get("text", "") for cell in notebook.cells for out in cell.get("outputs", [])
    )


def test_the_primer_runs_blank_and_with_its_own_answers():
    primer = read("numpy_primer")
    answers = re.findall(r"\| `(\w+)` \| `(.+)` \|", primer.cells[-1].source)
    assert printed(primer).count("○") == len(answers) == 6
    for cell in primer.cells:
        for name, answer in answers:
            cell.source = cell.source.replace(f"{name} = ...", f"{name} = {answer}")
    assert printed(primer).count("✓") == len(answers)


@pytest.mark.slow
def test_the_tour_goes_from_release_to_a_plain_assignment(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    text = printed(read("instructor_tour"))
    assert re.search(r"sample-12 +no mark", text)
    assert "signs-report.html" in text and "logitlab mark signs" in text
    assert re.search(r"Mutants killed.*100\.0%", text)
    assert re.search(r"sample-01 +[\d.]+ / 104", text)
    assert "signs-marking-marker-1.html" in text
    assert re.search(r"sample-01 +2 / 2\s+sample-02 +0 / 2", text)
    assert "Survivor: is_adult: age >= 18 → age > 18" in text
    assert list(tmp_path.glob("logitlab-tour-*/course/gradebook.db"))
