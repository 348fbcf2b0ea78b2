"""Marks are right whatever an answer does, and one mistake costs one exercise."""

import nbformat
import pytest
from helpers.tiny import (
    FULL,
    RIGHT_SQUASH,
    WRONG_SIGN,
    add_cell,
    cell,
    configure,
    grade,
    in_kernel,
    notebook,
    scores,
    submit,
)
from nbgrader.api import Gradebook
from nbgrader.utils import determine_grade, is_grade

from logitlab.authoring.samples import hand_in
from logitlab.course.assignment import Assignment
from logitlab.course.result import read_result
from logitlab.grading.reference import filled_in, without_display
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job
from logitlab.runners.runner import best_isolation, open_runner

NO_SQUASH = FULL | {"test_squash": 0}
ANSWERS = {
    "noisy": (
        "import sys, warnings\ndef squash(z):\n    warnings.warn('hm')\n"
        "    print('hm', file=sys.stderr)\n    return 1 / (1 + np.exp(-z))",
        FULL,
    ),
    "shadows-builtins": (f"{RIGHT_SQUASH}\nsum = max = hidden = mark = 0", FULL),
    "shell-command": (f"!pip --version\n%matplotlib inline\n{RIGHT_SQUASH}", FULL),
    "wrong": (WRONG_SIGN, NO_SQUASH),
    "missing": ("", NO_SQUASH),
    "syntax-error": ("def squash(z:", NO_SQUASH),
    "bad-indent": ("def squash(z):\n        a = 1\n    return a", NO_SQUASH),
    "constant": ("def squash(z):\n    return np.array([0.119203, 0.5, 0.952574])", NO_SQUASH),
    "in-place": (
        "def squash(z):\n    z[:] = 1 / (1 + np.exp(-z))\n    return z",
        FULL | {"test_squash": 2},
    ),
    "stand-in": ("from scipy.special import expit\ndef squash(z):\n    return expit(z)", NO_SQUASH),
}
FATAL = {
    "loop": "while True:\n        pass",
    "deaf-loop": "while True:\n        try:\n            while True: pass\n"
    "        except BaseException:\n            pass",
    "os-exit": "import os; os._exit(0)",
    "exit": "exit()",
    "sys-exit": "import sys; sys.exit()",
    "interrupt": "raise KeyboardInterrupt",
    "segfault": "import ctypes; ctypes.string_at(0)",
    "input": "input()",
}


def result(course, student, name):
    return next(each for each in read_result(course, student, "tiny").results if each.cell == name)


def test_marks_are_right_and_the_same_in_an_ordinary_kernel(tiny_course, monkeypatch):
    for student, (source, _) in ANSWERS.items():
        submit(tiny_course, student, squash=source)
    expected = {student: marks for student, (_, marks) in ANSWERS.items()}
    outcome = grade(tiny_course)
    assert {student: scores(outcome, student) for student in ANSWERS} == expected

    monkeypatch.setattr("logitlab.runners.runner.Runner.can_fork", lambda *_: False)
    outcome = grade(tiny_course, force=True)
    assert {student: scores(outcome, student) for student in ANSWERS} == expected


def test_an_answer_that_hangs_or_dies_loses_only_itself(tiny_course):
    course = configure(tiny_course, "c.Limits.seconds = 2")
    for student, body in FATAL.items():
        submit(course, student, squash=f"def squash(z):\n    {body}")
    outcome = grade(course)
    assert {student: scores(outcome, student) for student in FATAL} == dict.fromkeys(
        FATAL, NO_SQUASH
    )
    assert "time limit" in str(outcome.flags["deaf-loop"][0])
    assert "crashed" in str(outcome.flags["os-exit"][0])


def test_a_crash_on_hidden_input_spares_other_tests_and_outputs(tiny_course):
    crashing = RIGHT_SQUASH.replace("return", "len(z) == 5 and __import__('os')._exit(0); return")
    submit(tiny_course, "sample-01", squash=crashing)
    assert scores(grade(tiny_course), "sample-01") == FULL | {"test_squash": 0}
    assert "[0.5 0.5]" in (tiny_course.autograded("sample-01", "tiny") / "tiny.ipynb").read_text()


def test_a_right_function_outlives_an_endless_trial_in_its_cell(tiny_course):
    course = configure(tiny_course, "c.Limits.seconds = 2")
    source = "ONE = 1\ndef squash(z):\n    return ONE / (1 + np.exp(-z))\nwhile True:\n    pass"
    submit(course, "sample-01", squash=source)
    outcome = grade(course)
    assert scores(outcome, "sample-01") == FULL
    assert "time limit in: squash" in str(outcome.flags["sample-01"][0])


def test_a_notebook_that_runs_on_and_on_is_left_for_a_person(tiny_course, monkeypatch):
    monkeypatch.setattr("logitlab.runners.execution.NOTEBOOK_ALLOWANCE", 0.05)
    document = notebook(tiny_course)
    for _ in range(30):
        add_cell(document, "import time; time.sleep(0.5)", after="setup")
    submit(tiny_course, "sample-01", document)
    outcome = grade(tiny_course)
    assert "no mark. Its cells ran for over 3 s" in str(outcome.flags["sample-01"][0])
    assert (outcome.statuses["sample-01"].has_mark, outcome.failures) == (False, [])
    assert grade(tiny_course).graded == []


def test_a_blank_notebook_gets_nothing_from_the_fallback(tiny_course):
    assignment = Assignment(tiny_course, "tiny")
    hand_in(assignment, "sample-01", assignment.released)
    marks = grade(tiny_course).marks["sample-01"]
    assert (marks.total, marks.to_mark) == (0, 0)
    with Gradebook(tiny_course.directory.db_url) as gradebook:
        assert gradebook.find_comment("why", "tiny", "tiny", "sample-01").comment == "No response."


def test_two_mistakes_each_get_their_own_hint_and_partial_credit(tiny_course):
    summed = "def average(z):\n    return squash(z).sum()"
    submit(tiny_course, "sample-01", squash=WRONG_SIGN, average=summed)
    assert scores(grade(tiny_course), "sample-01") == NO_SQUASH | {"test_average": 1}
    assert result(tiny_course, "sample-01", "test_squash").mistake == "wrong sign"
    assert result(tiny_course, "sample-01", "test_average").mistake == "sum for mean"


def test_an_answer_that_makes_up_for_an_earlier_mistake_keeps_its_marks(tiny_course):
    flipped = "def average(z):\n    return np.mean(squash(-z))"
    submit(tiny_course, "sample-01", squash=WRONG_SIGN, average=flipped)
    assert scores(grade(tiny_course), "sample-01")["test_average"] == 4


def test_an_unseeded_generator_gives_the_same_marks_every_time(tiny_course):
    coin = (
        "def average(z):\n    if np.random.default_rng().random() < 0.5:\n"
        "        return np.mean(squash(z))"
    )
    students = [f"sample-{number:02}" for number in range(8)]
    for student in students:
        submit(tiny_course, student, average=coin)
    outcome = grade(tiny_course)
    assert len({str(scores(outcome, student)) for student in students}) == 1


def test_a_value_drawn_unseeded_is_the_same_with_experiments_and_in_a_kernel(tiny_course):
    assignment = Assignment(tiny_course, "tiny")
    draws = "def average(z):\n    return np.random.rand() + np.random.default_rng().random()"
    changes = {"average": draws, "midpoint": "print(average(GRID))"}
    cells = filled_in(assignment, "tiny", changes)
    with open_runner(assignment, best_isolation()) as runner:
        runs = [runner.run(Job("tiny", each)) for each in (cells, without_display(cells))]
    runs.append(in_kernel(assignment, Job("tiny", cells)))
    assert len({float(run.outputs["midpoint"][0]["text"]) for run in runs}) == 1


def test_in_a_kernel_a_slow_visible_check_leaves_the_hidden_part_its_time(tiny_course):
    course = configure(tiny_course, "c.Limits.seconds = 6")
    # It pauses once under the visible check and once under the hidden part.
    slow = (
        "import time\npauses = {'check': 3.5, 'mark': 3.5}\ndef squash(z):\n"
        "    for frame in __import__('traceback').extract_stack():\n"
        "        time.sleep(pauses.pop(frame.name, 0))\n"
        "    return 1 / (1 + np.exp(-z))"
    )
    assignment = Assignment(course, "tiny")
    run = in_kernel(assignment, Job("tiny", filled_in(assignment, "tiny", {"squash": slow})))
    assert {name: verdict.score for name, verdict in run.verdicts.items()} == FULL


def test_tags_on_a_test_cannot_skip_it(tiny_course):
    document = notebook(tiny_course, squash=WRONG_SIGN)
    cell(document, "test_squash")["metadata"]["tags"] = ["skip-execution", "experiment"]
    cell(document, "test_squash")["metadata"]["nbgrader"]["points"] = 100
    submit(tiny_course, "sample-01", document)
    assert scores(grade(tiny_course), "sample-01") == NO_SQUASH


def test_graded_notebooks_are_valid_and_nbgrader_reads_the_same_scores(tiny_course):
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2])"
    document = add_cell(notebook(tiny_course, squash=ANSWERS["in-place"][0]), plot, after="grid")
    submit(tiny_course, "sample-01", document)
    expected = scores(grade(tiny_course), "sample-01")
    graded = nbformat.read(tiny_course.autograded("sample-01", "tiny") / "tiny.ipynb", 4)
    nbformat.validate(graded)
    read = {each.id: determine_grade(each)[0] for each in graded.cells if is_grade(each)}
    assert read == expected | {"why": None}
    outputs = [output for each in graded.cells for output in each.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 1


def test_a_flood_of_output_is_capped(tiny_course):
    flood = "print('x' * 30_000_000)\nfor _ in range(100_000):\n    print('y')"
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), flood, after="setup"))
    assert scores(grade(tiny_course), "sample-01") == FULL
    assert (tiny_course.autograded("sample-01", "tiny") / "tiny.ipynb").stat().st_size < 100_000


@pytest.mark.parametrize(
    ("own_cell", "run_all", "shown"),
    [
        ("1", False, "Saved by the student."),
        ("1", True, "The experiment ran."),
        ("def later():\n    return long_result", False, "The experiment ran."),
    ],
)
def test_experiments_run_only_when_needed(tiny_course, own_cell, run_all, shown):
    document = add_cell(notebook(tiny_course), own_cell, after="long_run")
    saved = {"output_type": "stream", "name": "stdout", "text": "Saved by the student."}
    cell(document, "long_run")["outputs"] = [saved]
    submit(tiny_course, "sample-01", document)
    assert scores(grade(tiny_course, run_all=run_all), "sample-01") == FULL
    graded = nbformat.read(tiny_course.autograded("sample-01", "tiny") / "tiny.ipynb", 4)
    outputs = cell(graded, "long_run").outputs
    assert outputs[-1].text.strip() == shown
    assert ("Not run during grading" in str(outputs)) == shown.startswith("Saved")


@pytest.mark.parametrize(
    "later", ["def squash(z):\n    return z", "np.exp = np.mean = None", "del average"]
)
def test_each_test_sees_the_notebook_as_it_was_at_that_cell(tiny_course, later):
    submit(tiny_course, "sample-01", add_cell(notebook(tiny_course), later, after="test_midpoint"))
    assert scores(grade(tiny_course), "sample-01") == FULL


def test_memory_that_a_later_calculation_keeps_is_not_missed_by_a_test(tiny_course):
    course = configure(tiny_course, "c.Limits.memory_mb = 512")
    hungry = RIGHT_SQUASH.replace("    return", "    np.empty(2**25)\n    return")
    cells = filled_in(Assignment(course, "tiny"), "tiny", {"squash": hungry})
    cells = cells[: [each.grade_id for each in cells].index("test_squash") + 1]
    with open_runner(Assignment(course, "tiny"), best_isolation()) as runner:
        run = runner.run(Job("tiny", [*cells, Cell("code", "np.zeros(5 * 10**7)", "own")]))
    assert "array([0." in str(run.outputs["own"]) and run.verdicts["test_squash"].passed
