"""Scratch work that only fails from top to bottom doesn't cost right answers their marks."""

import pytest
from helpers.tiny import (
    FULL,
    RIGHT_SQUASH,
    WRONG_SIGN,
    add_cell,
    cell,
    edit_master,
    grade,
    notebook,
    scores,
    submit,
)

from logitlab.course.people import Person
from logitlab.gradebook.students import save_students
from logitlab.grading.summary import print_summary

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
    # The others are put right by a reference in the place of the earlier answer.
    for student in ("import", "del", "reset"):
        assert "marked without added lines that overwrite" in str(outcome.flags[student][0])


def test_an_answer_replaced_before_its_test_is_marked_as_replaced(tiny_course):
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), WRONG_SIGN, after="squash"))
    assert scores(grade(tiny_course), "sample-01") == FULL | {"test_squash": 0}


@pytest.mark.parametrize("line", ["import not_installed", "print(left_over)"])
def test_a_failing_line_spares_the_rest_of_its_cell(tiny_course, line):
    submit(tiny_course, "right", squash=f"{line}\n{RIGHT_SQUASH}")
    submit(tiny_course, "wrong", squash=f"{line}\n{WRONG_SIGN}")
    outcome = grade(tiny_course)
    assert scores(outcome, "right") == FULL
    assert list(map(str, outcome.flags["right"])) == [
        "tiny.ipynb: These tests were marked without lines that raise an error: test_squash."
    ]
    assert scores(outcome, "wrong") == FULL | {"test_squash": 0}


def test_changed_data_is_left_as_it_is_and_flagged(tiny_course):
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), "GRID = -GRID", after="grid"))
    outcome = grade(tiny_course)
    assert scores(outcome, "sample-01") == FULL | {"test_midpoint": 0}
    assert "midpoint lost marks, and uses GRID" in str(outcome.flags["sample-01"][0])


def test_an_answer_that_needs_what_grading_lacks_is_flagged(tiny_course):
    submit(tiny_course, "sample-01", squash="def squash(z):\n    import not_installed")
    submit(tiny_course, "sample-02", squash="def squash(z):\n    return open('mine.txt').read()")
    document = notebook(tiny_course, squash="def squash(z):\n    return fast(z)")
    submit(tiny_course, "sample-03", add_cell(document, "from speedy.x import fast", after="setup"))
    flags = grade(tiny_course).flags
    assert "imports not_installed, which grading doesn't have" in str(flags["sample-01"][0])
    assert "raised FileNotFoundError" in str(flags["sample-02"][0])
    assert "imports speedy, which grading doesn't have" in str(flags["sample-03"][0])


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


@pytest.mark.parametrize("place", ["setup", "test_squash", "why"])
def test_the_last_version_of_an_answer_is_tried_too(tiny_course, place):
    stubs = {
        "pass": "def squash(z):\n    pass",
        "comment": "def squash(z):\n    # See my own cell.\n    raise NotImplementedError()",
        "attempt": WRONG_SIGN,
    }
    for student, stub in stubs.items():
        document = add_cell(notebook(tiny_course, squash=stub), RIGHT_SQUASH, after=place)
        submit(tiny_course, student, document)
    outcome = grade(tiny_course)
    for student in stubs:
        assert scores(outcome, student) == FULL, student
        assert "with the last squash from another cell" in str(outcome.flags[student][0])


def test_the_table_gives_names_and_titles(tiny_course, capsys):
    edit_master(tiny_course, "title", "# A tiny lesson", "## 1. Squashing (3 points)\n")
    save_students(tiny_course, [Person("sample-01", "Generated, First")])
    submit(tiny_course, "sample-01", squash=f"print(left_over)\n{RIGHT_SQUASH}")
    print_summary(grade(tiny_course))
    flag = capsys.readouterr().out.splitlines()[-3]
    assert flag.startswith("sample-01 (Generated, First)")
    assert flag.endswith("without lines that raise an error: “Squashing: squash”.")


def test_a_later_value_is_marked_with_what_stood_above_it(tiny_course):
    document = notebook(tiny_course, midpoint="midpoint = 7")
    add_cell(document, "midpoint = average(points)", after="why")
    submit(tiny_course, "sample-01", add_cell(document, "points = GRID.copy()", after="question"))
    assert scores(grade(tiny_course), "sample-01") == FULL


def test_a_worse_later_version_changes_nothing(tiny_course):
    in_place = "def squash(z):\n    z[:] = 1 / (1 + np.exp(-z))\n    return z"
    document = notebook(tiny_course, squash=in_place)
    submit(tiny_course, "sample-01", document)
    submit(tiny_course, "sample-02", add_cell(document, "def squash(z):\n    pass", after="why"))
    outcome = grade(tiny_course)
    assert (scores(outcome, "sample-02"), outcome.flags) == (scores(outcome, "sample-01"), {})


def test_the_ways_that_students_import_and_time_code_cost_nothing(tiny_course):
    with_exp = "def squash(z):\n    return np.array([1 / (1 + exp(-each)) for each in z])"
    with_bar = "def squash(z):\n    return np.array([1 / (1 + np.exp(-each)) for each in tqdm(z)])"
    pooled = "def squash(z):\n    return pool.submit(lambda: 1 / (1 + np.exp(-z))).result()"
    pool = "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)"
    ways = {
        "star": ("from math import *", with_exp),
        "colab": ("from google.colab import drive\nfrom math import *", with_exp),
        "run": ("%run helpers.py", with_exp),
        "beside": ("from helpers import exp", with_exp),
        "tqdm": ("from tqdm import tqdm", with_bar),
        "tqdm-auto": ("from tqdm.auto import tqdm", with_bar),
        "tqdm-notebook": ("from tqdm.notebook import tqdm", with_bar),
        "pool": (pool, pooled),
    }
    for way, (imports, squash) in ways.items():
        in_setup = notebook(tiny_course, squash=squash)
        cell(in_setup, "setup")["source"] += f"\n{imports}"
        added = add_cell(notebook(tiny_course, squash=squash), imports, after="setup")
        for student, document in ((f"{way}-setup", in_setup), (f"{way}-added", added)):
            submit(tiny_course, student, document)
            submit(tiny_course, student, b"from math import exp", name="helpers.py")
    for magic in ("%%time", "%%capture shown", "%%timeit -n 1"):
        midpoint = f"{magic}\nmidpoint = average(GRID) + 0 * long_result"
        submit(tiny_course, magic.strip("%"), squash=f"{magic}\n{RIGHT_SQUASH}", midpoint=midpoint)
    outcome = grade(tiny_course)
    assert [student for student in outcome.marks if scores(outcome, student) != FULL] == []
