"""Notebooks as they really arrive: renamed, rearranged, stripped or broken."""

import copy
import json
import shutil

import pytest
from helpers.tiny import (
    FULL,
    RIGHT_SQUASH,
    WRONG_SIGN,
    add_cell,
    cell,
    grade,
    notebook,
    scores,
    strip_labels,
    submit,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.submission import read_submission
from logitlab.grading.grader import Grader
from logitlab.notebook.cells import NotANotebook, parse_cells
from logitlab.runners.runner import best_isolation

ANSWERS = ("squash", "average", "midpoint", "why")


def without(document, name):
    document["cells"].remove(cell(document, name))
    return document


def moved_to_top(document, name):
    moved = cell(document, name)
    without(document, name)["cells"].insert(0, moved)
    return document


def duplicated(document, name, source=None):
    twin = copy.deepcopy(cell(document, name)) | {"id": "twin"}
    twin["source"] = source or twin["source"]
    document["cells"].insert(document["cells"].index(cell(document, name)) + 1, twin)
    return document


def relabelled(document):
    for each, other in zip(document["cells"], ["average", "x", "midpoint"] * 9, strict=False):
        each["metadata"]["nbgrader"]["grade_id"] = other
    return document


def through_colab(document):
    for each in document["cells"]:
        each["metadata"] = {"id": each.pop("id"), "outputId": "1", "colab": {}}
    return document | {"nbformat_minor": 0}


def changed(document, name, **values):
    cell(document, name).update(values)
    return document


def import_in_given_cell(document):
    cell(document, "setup")["source"] += "\nfrom numpy import exp"
    return changed(document, "squash", source="def squash(z):\n    return 1 / (1 + exp(-z))")


def answer_above_its_stub(document):
    changed(
        document, "squash", source="def squash(z):\n # YOUR CODE HERE\n raise NotImplementedError()"
    )
    return add_cell(document, RIGHT_SQUASH, after="setup")


def written_below_its_stub(document):
    changed(document, "why", source="YOUR ANSWER HERE")
    return add_cell(document, "My answer.", after="why", kind="markdown")


# What was done, and a phrase of the flag that it must raise, if any.
REPAIRABLE = {
    "given-deleted": (lambda d: without(without(d, "setup"), "grid"), None),
    "test-deleted": (lambda d: without(d, "test_average"), None),
    "test-moved-up": (lambda d: moved_to_top(d, "test_squash"), None),
    "test-duplicated": (lambda d: duplicated(d, "test_squash"), None),
    "answer-duplicated": (lambda d: duplicated(d, "squash"), "more than once"),
    "answer-redone": (
        lambda d: duplicated(changed(d, "squash", source=WRONG_SIGN), "squash", RIGHT_SQUASH),
        "more than once",
    ),
    "metadata-stripped": (lambda d: strip_labels(d, ids=False), None),
    "ids-stripped-too": (strip_labels, "found by their content"),
    "foreign-metadata": (relabelled, None),
    "colab": (through_colab, None),
    "given-edited": (lambda d: changed(d, "grid", source="GRID = 0"), "were edited"),
    "import-in-given": (import_in_given_cell, "were edited"),
    "answer-as-markdown": (lambda d: changed(d, "squash", cell_type="markdown"), "cell type"),
    "answer-above-stub": (answer_above_its_stub, "found by their content"),
    "written-below-stub": (written_below_its_stub, "found by their content"),
}


def test_repairable_damage_costs_nothing(tiny_course):
    for student, (damage, _) in REPAIRABLE.items():
        submit(tiny_course, student, damage(notebook(tiny_course)))
    outcome = grade(tiny_course)
    for student, (_, flag) in REPAIRABLE.items():
        assert scores(outcome, student) == FULL, student
        assert outcome.marks[student].to_mark == 1, student
        flags = " ".join(map(str, outcome.flags.get(student, [])))
        assert flag in flags if flag else not flags, student


def test_a_notebook_is_recognised_under_any_name(tiny_course):
    names = ["tiny (1).ipynb", "tiny-1.ipynb", "Untitled.IPYNB", "work/a.ipynb.txt", "[x] é.json"]
    for number, name in enumerate(names):
        submit(tiny_course, f"sample-{number}", name=name)
    outcome = grade(tiny_course)
    assert [scores(outcome, student) for student in outcome.marks] == [FULL] * len(names)
    assert not outcome.flags


def test_odd_file_names_do_not_stop_the_batch(tiny_course):
    submit(tiny_course, "sample-01")
    for name in ("result.json/a.png", "\udcff.ipynb", "\x1b[2J.ipynb"):
        submit(tiny_course, "sample-01", b"x", name=name)
    assert scores(grade(tiny_course), "sample-01") == FULL


def test_of_two_notebooks_the_answered_one_is_graded(tiny_course):
    submit(tiny_course, "sample-01", (tiny_course.release("tiny") / "tiny.ipynb").read_bytes())
    submit(tiny_course, "sample-01", name="tiny (1).ipynb")
    outcome = grade(tiny_course)
    assert scores(outcome, "sample-01") == FULL
    assert "tiny (1).ipynb was graded" in str(outcome.flags["sample-01"][0])


def test_an_unreadable_file_gets_a_cause_and_no_mark(tiny_course):
    whole = json.dumps(notebook(tiny_course)).encode()
    other = {"cells": [{"cell_type": "code", "source": "print(1)"}]}
    broken = {
        "cut short": whole[:500],
        "is empty": b"",
        "is not a notebook.": b"%PDF-1.7 \xff\xfe",
        "no list of cells": b"[1, 2]",
        "not a notebook of the assignment": json.dumps(other).encode(),
        "more than 1000 cells": json.dumps({"cells": [{}] * 1001}).encode(),
    }
    for number, content in enumerate(broken.values()):
        submit(tiny_course, f"sample-{number}", content)
    submit(tiny_course, "sound")
    outcome = grade(tiny_course)
    for number, cause in enumerate(broken):
        assert cause in str(outcome.flags[f"sample-{number}"][0])
        assert set(scores(outcome, f"sample-{number}").values()) == {None}
    assert scores(outcome, "sound") == FULL


def test_a_helper_below_the_test_that_needs_it_counts_and_is_flagged(tiny_course):
    document = notebook(tiny_course, squash="def squash(z):\n    return 1 / helper(z)")
    add_cell(document, "def helper(z):\n    return 1 + np.exp(-z)", after="test_squash")
    submit(tiny_course, "sample-01", document)
    outcome = grade(tiny_course)
    assert scores(outcome, "sample-01") == FULL
    assert "marked with helper moved up: test_squash" in str(outcome.flags["sample-01"][0])


@pytest.fixture(scope="module")
def grader(tiny_template, tmp_path_factory):
    root = shutil.copytree(tiny_template, tmp_path_factory.mktemp("damage") / "course")
    assignment = Assignment(Course(root), "tiny")
    with Grader.started(assignment, best_isolation()) as started:
        yield started


STEPS = st.tuples(
    st.sampled_from(["delete", "move", "duplicate", "edit", "retype", "strip", "strip id", "swap"]),
    st.integers(0, 30),
    st.integers(0, 30),
)
EDITS = ["", "np = None", "GRID = 1", "raise SystemExit", "def squash(z):\n    return z", "(("]


@settings(max_examples=150)
@given(steps=st.lists(STEPS, min_size=1, max_size=8), wrong=st.booleans())
def test_damage_to_other_cells_changes_no_mark_unflagged(grader, steps, wrong):
    course = grader.assignment.course
    squash = WRONG_SIGN if wrong else "def squash(z):\n    return 1 / helper(z)"
    document = notebook(course, squash=squash)
    add_cell(document, "def helper(z):\n    return 1 + np.exp(-z)", after="squash")
    cells = document["cells"]
    own = [each for each in cells if each["id"] in ANSWERS or not each["metadata"]]
    for action, which, where in steps:
        others = [index for index, each in enumerate(cells) if all(each is not o for o in own)]
        index = others[which % len(others)]
        if action == "delete":
            del cells[index]
        elif action == "move":
            cells.insert(where % len(cells), cells.pop(index))
        elif action == "duplicate":
            cells.insert(where % len(cells), copy.deepcopy(cells[index]))
        elif action == "edit":
            cells[index]["source"] = EDITS[where % len(EDITS)]
        elif action == "retype":
            cells[index]["cell_type"] = ["code", "markdown", "raw"][where % 3]
        elif action == "swap":
            cells[index]["metadata"] = cells[where % len(cells)]["metadata"]
        else:
            cells[index]["metadata"] = {}
            if action == "strip id":
                cells[index].pop("id", None)
    submit(course, "sample-01", document)
    record = grader.grade(read_submission(grader.assignment, "sample-01")).result
    marks = {each.cell: each.score for each in record.results if each.cell in (*FULL, "why")}
    assert record.inputs
    assert record.flags or marks == FULL | {"why": None} | ({"test_squash": 0} if wrong else {})


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["cells", "source", "metadata", "nbgrader", "grade_id", "id", "outputs"]
            ),
            inner,
        )
    ),
)


@given(st.lists(JSON, max_size=4))
def test_any_json_is_read_or_refused_by_name(cells):
    try:
        parsed = parse_cells(json.dumps({"cells": cells}).encode())
    except NotANotebook as reason:
        assert str(reason).startswith("is ")
    else:
        assert all(isinstance(each.source + each.id + each.grade_id, str) for each in parsed)
