"""Scratch work that only fails from top to bottom doesn't cost right answers their marks."""

import pytest
from helpers import FULL, RIGHT_SQUASH, WRONG_SIGN, add_cell, grade, notebook, scores, submit

OVERWRITING = {
    "value": "squash = 0.5",
    "function": WRONG_SIGN,
    "constant": "ONE = 5",
    "import": "import math as np",
    "del": "del np",
    "reset": "%reset -f",
}


def test_an_added_cell_cannot_undo_an_answer_that_has_been_tested(tiny_course):
    squash = "ONE = 1\ndef squash(z):\n    return ONE / (ONE + np.exp(-z))"
    average = "def average(z):\n    return helper(squash(z))"
    for student, source in OVERWRITING.items():
        document = notebook(tiny_course, squash=squash, average=average)
        source += "\ndef helper(values):\n    return np.mean(values)"
        submit(tiny_course, student, add_cell(document, source, after="test_squash"))
    outcome = grade(tiny_course)
    for student in OVERWRITING:
        assert scores(outcome, student) == FULL, student
        assert "marked without added lines that overwrite" in outcome.flags[student][0]


def test_an_answer_replaced_before_its_test_is_marked_as_replaced(tiny_course):
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), WRONG_SIGN, after="squash"))
    assert scores(grade(tiny_course), "sample-01") == FULL | {"test_squash": 0}


@pytest.mark.parametrize("line", ["import not_installed", "print(left_over)"])
def test_a_failing_line_spares_the_rest_of_its_cell(tiny_course, line):
    submit(tiny_course, "right", squash=f"{line}\n{RIGHT_SQUASH}")
    submit(tiny_course, "wrong", squash=f"{line}\n{WRONG_SIGN}")
    outcome = grade(tiny_course)
    assert scores(outcome, "right") == FULL
    assert outcome.flags["right"] == [
        "tiny.ipynb: These tests were marked without lines that raise an error: test_squash."
    ]
    assert scores(outcome, "wrong") == FULL | {"test_squash": 0}


def test_changed_data_is_left_as_it_is_and_flagged(tiny_course):
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), "GRID = -GRID", after="grid"))
    outcome = grade(tiny_course)
    assert scores(outcome, "sample-01") == FULL | {"test_midpoint": 0}
    assert "midpoint lost marks, and uses GRID" in outcome.flags["sample-01"][0]


def test_an_answer_that_needs_what_grading_lacks_is_flagged(tiny_course):
    submit(tiny_course, "sample-01", squash="def squash(z):\n    import not_installed")
    assert "raised ModuleNotFoundError" in grade(tiny_course).flags["sample-01"][0]


def test_an_ordinary_mistake_beside_scratch_work_needs_no_attention(tiny_course):
    document = notebook(tiny_course, squash=WRONG_SIGN)
    submit(tiny_course, "sample-01", add_cell(document, "import numpy as np\nz = 1", after="grid"))
    outcome = grade(tiny_course)
    assert (scores(outcome, "sample-01"), outcome.flags) == (FULL | {"test_squash": 0}, {})


def test_what_experiments_do_to_a_students_globals_changes_no_mark(tiny_course):
    average = "def average(z):\n    global last\n    last = np.mean(squash(z))\n    return last"
    document = notebook(tiny_course, average=average, midpoint="midpoint = last")
    submit(tiny_course, "sample-01", add_cell(document, "average(GRID)", after="test_average"))
    assert scores(grade(tiny_course), "sample-01") == FULL
    assert scores(grade(tiny_course, run_all=True), "sample-01") == FULL
