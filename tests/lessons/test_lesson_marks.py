"""Marks that a teacher would defend, for kinds of answer to the course's own exercises."""

from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest
from helpers.lessons import lessons_course

from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import read_catalogue
from logitlab.grading.reference import filled_in, without_display
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job
from logitlab.runners.runner import best_isolation, open_runner

COURSE = lessons_course()
CLASSIFIER = "LogisticRegressionClassifier"


def assignment_of(notebook):
    return Assignment(COURSE, "diabetes" if notebook == "ridge" else notebook)


def mistake(notebook, answer, name):
    catalogue = read_catalogue(COURSE.private, assignment_of(notebook).masters[notebook])
    return next(m.source for m in catalogue.mistakes if (m.exercise, m.name) == (answer, name))


@pytest.fixture(scope="module")
def shares():
    """The share of each of an answer's tests that this source gets."""
    with ExitStack() as held:

        @cache
        def runner(name):
            return held.enter_context(open_runner(Assignment(COURSE, name), best_isolation()))

        def mark(notebook, answer, source, above=""):
            assignment = assignment_of(notebook)
            tests = [test for test in assignment.masters[notebook].tests if test.answer == answer]
            own = [test.name for test in tests]
            cells = without_display(filled_in(assignment, notebook, {answer: source}))
            last = [cell.grade_id for cell in cells].index(own[-1])
            cells = [c for c in cells[: last + 1] if not c.is_test or c.grade_id in own]
            first_answer = next(index for index, cell in enumerate(cells) if cell.is_answer)
            cells.insert(first_answer, Cell("code", above, "added"))
            verdicts = runner(assignment.name).run(Job(notebook, cells)).verdicts
            return [verdicts[test.name].score / test.points for test in tests]

        yield mark


def test_a_right_l_best_earns_its_part_without_theta(shares):
    reference = assignment_of("ridge").masters["ridge"].answers["final_fit"]
    [share] = shares("ridge", "final_fit", reference.partition("theta = ridge")[0])
    assert 0.4 < share < 0.7


def test_three_slips_in_the_pipeline_are_charged_once_each(shares):
    source = assignment_of("signs").masters["signs"].answers["main"]
    for right, wrong in {
        "(X, y, shuffle, seed)": "(X, y, shuffle, 42)",
        "=5000": "=500",
        "(*split, w, b)": "(*split, w, b)[1]",
    }.items():
        source = source.replace(right, wrong)
    assert shares("signs", "main", source) == [pytest.approx(1 - (1.25 + 1.5 + 1.5) / 13)]


def test_working_that_stops_short_beats_a_blank(shares):
    source = "def grad_fn(X, dZ):\n    dw = X @ dZ.T / X.shape[1]\n    raise NotImplementedError()"
    [share] = shares("diabetes", "grad_fn", source)
    assert 0.2 < share < 0.6


@pytest.mark.parametrize(
    "name",
    [
        "flag passed as the stop list",
        "word lists not joined",
        "words joined without spaces",
        "vectoriser refitted in classify",
        "bias left out of the scores",
    ],
)
def test_one_slip_in_the_classifier_costs_one_test(shares, name):
    own, accuracy = shares("triage", CLASSIFIER, mistake("triage", CLASSIFIER, name))
    assert 0 < own < 1 and accuracy == 1


def test_a_method_that_was_never_attempted_is_not_a_slip(shares):
    reference = assignment_of("triage").masters["triage"].answers[CLASSIFIER]
    unwritten = "\n    def classify(self, examples, return_scores=False):\n        pass"
    own, accuracy = shares("triage", CLASSIFIER, reference + unwritten)
    assert own <= 0.5 and accuracy == 0


def test_pasted_values_get_nothing_though_they_are_right(shares):
    x, y = np.loadtxt(COURSE.root / "data/diabetes/curve_train.csv", delimiter=",", skiprows=1).T
    Phi = np.vander(x, 21, increasing=True)
    theta = np.linalg.solve(Phi.T @ Phi + np.eye(21), Phi.T @ y[:, None])
    assert shares("ridge", "final_fit", f"l_best = 1\ntheta = np.array({theta.tolist()})") == [0]


def test_work_in_an_added_cell_far_above_counts(shares):
    reference = assignment_of("ridge").masters["ridge"].answers["final_fit"]
    source = reference.replace("poly_transform(X_train, 20), Y_train", "Phi_train, targets")
    above = "Phi_train = poly_transform(X_train, 20)\ntargets = Y_train.copy()"
    assert source != reference and shares("ridge", "final_fit", source, above) == [1]


def test_a_rate_chosen_by_test_accuracy_gets_at_most_half(shares):
    source = (
        "runs = [model_fit(*initialize(8), X_train, Y_train, a, 500) for a in (0.01, 2)]\n"
        "params, losses = max(runs, key=lambda run: model_predict(run[0], X_test, Y_test)[1])"
    )
    [share] = shares("diabetes", "training_run", source)
    assert 0 < share <= 0.5
