"""Work that isn't where the grader looks first gets its marks, or holds the mark back."""

import json
import shutil

import pytest
from helpers.tiny import FULL, RIGHT_SQUASH, WRONG_SIGN, add_cell, cell, notebook, strip_labels

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.submission import Submission
from logitlab.grading.grader import Grader
from logitlab.grading.prepare import prepare
from logitlab.notebook.cells import dump_cells
from logitlab.runners.runner import best_isolation

STUB = "def squash(z):\n    # YOUR CODE HERE\n    raise NotImplementedError()"


@pytest.fixture(scope="module")
def course(tiny_template, tmp_path_factory):
    return Course(shutil.copytree(tiny_template, tmp_path_factory.mktemp("files") / "course"))


@pytest.fixture(scope="module")
def grader(course):
    with Grader.started(Assignment(course, "tiny"), best_isolation()) as started:
        yield started


def graded(grader, files):
    """Return the tests' scores, the files or causes that hold the mark back, and the result."""
    texts = {name: c if isinstance(c, str) else json.dumps(c) for name, c in files.items()}
    outcome = grader.grade(Submission({name: text.encode() for name, text in texts.items()}))
    scores = {each.cell: each.score for each in outcome.result.results if each.cell in FULL}
    return scores, [flag.detail for flag in outcome.result.flags if flag.holds_back], outcome


def as_script(document):
    code = (each for each in document["cells"] if each["cell_type"] == "code")
    return "\n\n# In[ ]:\n".join("".join(each["source"]) for each in code)


def test_work_that_may_be_in_another_file_holds_the_mark_back(course, grader):
    untouched = json.loads((course.release("tiny") / "tiny.ipynb").read_text())
    right, blank, wrong = (notebook(course, squash=s) for s in (RIGHT_SQUASH, STUB, WRONG_SIGN))
    imports = add_cell(notebook(course, squash=STUB), "from mine import *", after="setup")
    scratch = {"cells": [{"cell_type": "code", "source": RIGHT_SQUASH}]}
    for document, name, content in [
        (untouched, "tiny.py", as_script(right)),
        (untouched, "deps/tiny.py", "def my_own_name(z):\n    return z"),
        (untouched, "answers.pdf", "%PDF"),
        (blank, "code.txt", RIGHT_SQUASH),
        (blank, "page.html", f"<pre><span>{RIGHT_SQUASH}</span></pre>"),
        (blank, "work.rar", "Rar!"),
        (blank, "Untitled.ipynb", scratch),
        (blank, "rest.ipynb", notebook(course, average="", midpoint="")),
        (imports, "mine.py", RIGHT_SQUASH),
        (wrong, "fixed.py", RIGHT_SQUASH),
        (wrong, "final.ipynb", right),
        (wrong, "cut.ipynb", json.dumps(right)[:500]),
    ]:
        assert graded(grader, {"tiny.ipynb": document, name: content})[1] == [name]


def test_other_files_that_hold_no_answer_hold_nothing_back(course, grader):
    untouched = json.loads((course.release("tiny") / "tiny.ipynb").read_text())
    right, blank, wrong = (notebook(course, squash=s) for s in (RIGHT_SQUASH, STUB, WRONG_SIGN))
    for document, others in [
        (untouched, {"tiny.py": as_script(untouched), "README.md": "Fill it in.", "a.csv": "1"}),
        (right, {"old.py": WRONG_SIGN, "old.ipynb": wrong, "work.rar": "Rar!"}),
        (blank, {"tiny.py": as_script(blank), "tiny.pdf": "%PDF", "deps/util.py": "def one(): 1"}),
        (wrong, {"blank.ipynb": untouched, "draft.ipynb": notebook(course, average="")}),
        (notebook(course, squash="from mine import squash"), {"mine.py": WRONG_SIGN}),
    ]:
        assert graded(grader, {"tiny.ipynb": document, **others})[1] == []


def test_photos_pasted_into_the_text_cost_no_marks(course, grader):
    photo = f"![photo](data:image/jpeg;base64,{'QUJD' * 1_400_000})"
    assert graded(grader, {"a.ipynb": notebook(course, why=photo * 2)})[0] == FULL
    scores, _, outcome = graded(grader, {"a.ipynb": notebook(course, why="QUJD" * 2_800_000)})
    assert set(scores.values()) == {None} and "characters of text" in str(outcome.result.flags[0])


def test_code_for_a_newer_python_gets_its_marks_or_is_held_back(course, grader):
    prints = RIGHT_SQUASH.replace("\n", '\n    print(f"{dict(z=z)["z"]}")\n')
    document = notebook(course, squash=prints)
    in_module = {"mine.py": f"import numpy as np\n{prints}"}
    assert graded(grader, {"a.ipynb": document})[:2] == (FULL, [])
    assert graded(grader, {"a.ipynb": strip_labels(document)})[:2] == (FULL, [])
    imports = notebook(course, squash="from mine import squash")
    assert graded(grader, {"a.ipynb": imports, **in_module})[:2] == (FULL, [])
    generic = notebook(course, squash=RIGHT_SQUASH.replace("squash", "squash[T]"))
    scores, held, _ = graded(grader, {"a.ipynb": generic})
    assert scores == FULL or held == ["type parameters (Python 3.12)"]


@pytest.mark.parametrize(
    "moved", [["question", "why"], ["midpoint", "test_midpoint", "question", "why"]], ids=["a", "b"]
)
def test_a_question_that_was_moved_after_release_keeps_its_answer(tiny_course, moved):
    old = notebook(tiny_course, midpoint="midpoint = average(GRID) * ONE", why="Because.")
    add_cell(old, "ONE = int('1')", after="average")
    path = tiny_course.source("tiny") / "tiny.ipynb"
    first, second = (json.loads(path.read_text()) for _ in range(2))
    first["cells"] = [each for each in first["cells"] if each["id"] not in moved]
    added = json.loads(json.dumps(cell(second, "why")).replace('"why"', '"how"'))
    second["cells"] = [cell(second, name) for name in ("title", "setup", "grid", *moved)] + [added]
    cell(second, "title")["source"] = "# Part two"
    average = "def average(z): return np.mean(0.5 + np.tanh(z / 2) / 2)"
    cell(second, "grid")["source"] = f"GRID = np.array([-1.0, 0.5, 2.0])\n{average}"
    path.write_text(json.dumps(first))
    path.with_name("two.ipynb").write_text(json.dumps(second))

    assignment = prepare(tiny_course, "tiny")
    new = json.loads(dump_cells(assignment.released["two"]))
    cell(new, "how")["source"] = "Like so."
    with Grader.started(assignment, best_isolation()) as grader:
        for files in [
            {"tiny.ipynb": old},
            {"tiny.ipynb": strip_labels(json.loads(json.dumps(old)))},
            {"tiny.ipynb": old, "two.ipynb": new},
        ]:
            scores, held, outcome = graded(grader, files)
            assert (scores, held) == (FULL, [])
            two = json.loads(outcome.files["two.ipynb"])
            assert cell(two, "why")["source"] == "Because."
            assert (cell(two, "how")["source"] == "Like so.") == ("two.ipynb" in files)
