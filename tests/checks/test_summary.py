"""A notebook's last cell: what it lists, and what it packs."""

import json
import sys
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from logitlab.checks.summary import summarise

STUB = "YOUR ANSWER HERE"
CODE = {"one": "def one():\n    return 1", "two": "def two():\n    return 2"}


def notebook(**answers):
    cells = [
        {"source": text.splitlines(keepends=True), "metadata": {"nbgrader": {"grade_id": name}}}
        for name, text in answers.items()
    ]
    return {"cells": cells}


class Lab:
    """A released folder with two notebooks, of which first.ipynb is running."""

    def __init__(self, folder):
        self.root, self.folder = folder, folder / "week_lab"
        self.folder.mkdir(parents=True)
        self.run, self.wrong = dict(CODE), set()
        first = {"exercises": {"one": "one", "two": "two"}, "questions": {"why": "Why?"}}
        first["given"] = dict.fromkeys(["one", "two", "why"], [STUB])
        second = {"exercises": {}, "questions": {}, "given": {"three": [STUB], "four": [STUB]}}
        outline = {
            "assignment": "week",
            "notebooks": {"first.ipynb": first, "second.ipynb": second},
        }
        (self.folder / "outline.json").write_text(json.dumps(outline))
        self.save("first.ipynb", **CODE, why="Because.")
        self.save("second.ipynb", three=STUB, four=STUB)

    def save(self, name, **answers):
        (self.root / name).write_text(json.dumps(notebook(**answers)))

    def diagnose(self, name, _):
        passed = name in self.run and name not in self.wrong
        return SimpleNamespace(passed=passed, unwritten=name not in self.run)

    def source(self, name, _):
        return self.run.get(name, "")

    def summary(self):
        return " ".join(summarise(self, {}, "first.ipynb").split())

    def packed(self):
        with ZipFile(self.root / "week-upload.zip") as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    monkeypatch.chdir(tmp_path)
    return Lab(tmp_path / "week")


@pytest.fixture
def colab(monkeypatch):
    fake = SimpleNamespace(open=notebook(**CODE, why=STUB), downloads=[])
    fake.files = SimpleNamespace(download=fake.downloads.append)
    fake.blocking_request = lambda _: {"ipynb": fake.open} if fake.open else None
    monkeypatch.setitem(sys.modules, "google.colab", fake)
    monkeypatch.setitem(sys.modules, "google.colab._message", fake)
    return fake


def test_every_answer_is_listed_with_its_state(lab):
    lab.run, lab.wrong = {"one": CODE["one"]}, {"one"}
    lab.save("first.ipynb", one=CODE["one"], two=STUB, why=f"\n {STUB} \n")
    text = lab.summary()
    assert text.startswith("✗ first.ipynb: 0 of 2 checks pass, and 0 of 1 written")
    assert "✗ failed one ○ unwritten two ○ blank Why?" in text

    lab.run = {}
    lab.save("first.ipynb", one=CODE["one"], two=STUB)
    assert "○ not run one" in lab.summary() and "○ not found Why?" in lab.summary()


def test_a_blank_second_notebook_is_named_and_not_packed(lab):
    text = lab.summary()
    assert text.startswith("○") and "upload first.ipynb" in text and "second.ipynb is part" in text
    assert not list(lab.root.glob("*.zip"))


def test_both_notebooks_are_packed_with_deps_and_linked_pictures(lab):
    lab.save("first.ipynb", **CODE, why="![](my%20chart.png) ![](../outside.png) [a](missing)")
    lab.save("second (1).ipynb", three="3", four="4")
    for name in ("deps/a/mine.py", "deps/__pycache__/mine.pyc", "my chart.png", "../outside.png"):
        (lab.root / name).parent.mkdir(parents=True, exist_ok=True)
        (lab.root / name).write_text("x")
    text = lab.summary()
    assert text.startswith("✓") and "Upload week-upload.zip" in text and "second (1).ipynb" in text
    assert list(lab.packed()) == ["first.ipynb", "second.ipynb", "deps/a/mine.py", "my chart.png"]
    assert lab.packed()["second.ipynb"] == (lab.root / "second (1).ipynb").read_text()


def test_unsaved_code_is_not_ready_and_leaves_no_older_zip(lab):
    lab.save("second.ipynb", three="3", four=STUB)
    assert "has 1 of its answers still blank" in lab.summary() and lab.packed()
    lab.run["two"] = "def two():\n    return 1 + 1"
    text = lab.summary()
    assert text.startswith("✗") and "two isn't the code that was checked" in text
    assert not list(lab.root.glob("*.zip"))


def test_a_renamed_notebook_is_read_rather_than_the_original(lab, monkeypatch):
    lab.save("mine.ipynb", **CODE, why=STUB)
    monkeypatch.setenv("JPY_SESSION_NAME", str(lab.root / "mine.ipynb"))
    assert "○ blank Why?" in lab.summary() and "upload mine.ipynb" in lab.summary()


@pytest.mark.parametrize("content", ["", "[]", '{"cells": [1]}', '{"cells": []}'])
def test_nothing_is_claimed_of_a_notebook_that_cannot_be_read(lab, content):
    (lab.root / "first.ipynb").write_text(content)
    text = lab.summary()
    assert text.startswith("○") and "couldn't be read" in text and "filled in" not in text


def test_the_instructors_solutions_are_never_packed(lab):
    lab.save("second.ipynb", three="3", four="4")
    (lab.root / ".copied.json").write_text("{}")
    assert "instructor's copy" in lab.summary() and not list(lab.root.glob("*.zip"))


def test_on_colab_the_open_notebook_counts_and_not_the_file(lab, colab):
    text = lab.summary()
    assert "○ blank Why?" in text and "Download .ipynb" in text and "second.ipynb too" in text

    (lab.root / "deps").mkdir()
    (lab.root / "deps" / "mine.py").write_text("x")
    assert "second.ipynb too" in lab.summary()
    assert json.loads(lab.packed()["first.ipynb"]) == colab.open and len(colab.downloads) == 1

    colab.open = None
    assert "couldn't be read" in lab.summary() and not list(lab.root.glob("*.zip"))
