"""Grading reuses a picture of the reference only where the student's would be the same."""

import json
from unittest.mock import patch

import numpy as np
import pytest
from helpers.lessons import lessons_course
from hypothesis import given
from hypothesis import strategies as st

from logitlab.checks import pictures
from logitlab.course.assignment import Assignment
from logitlab.grading.reference import filled_in
from logitlab.notebook.cells import PICTURE, without_experiments
from logitlab.runners.job import Job
from logitlab.runners.runner import best_isolation, open_runner

HUNDREDTHS = st.lists(st.integers(-999, 999), min_size=1, max_size=5).map(np.array)


def is_reused(reference, numbers):
    drawn = []

    def draw(values):
        drawn.append(values)
        return None, "alt"

    with (
        patch.multiple(pictures, as_png=str, display_png=lambda *_: None),
        patch.dict(pictures.ready_made),
    ):
        pictures.picture(draw)(reference)
        pictures.ready_made.update(pictures.latest.pop(draw))
        pictures.picture(draw)(numbers)
    return len(drawn) == 1


@given(HUNDREDTHS, HUNDREDTHS, st.floats(-1e-9, 1e-9))
def test_only_the_same_numbers_get_the_same_picture(first, second, rounding):
    assert is_reused(first / 100, first / 100 + rounding)
    assert is_reused(first / 100, second / 100) == np.array_equal(first, second)
    assert not is_reused(first / 100, first[:, None] / 100)


@pytest.mark.parametrize("odd", [None, ["0.5"], [[1], [1, 2]], np.array([0.5j])], ids=repr)
def test_what_is_not_numbers_is_always_drawn(odd):
    assert not is_reused(odd, odd)


@pytest.mark.parametrize(
    ("name", "sigmoid"),
    [("signs", "calculate_sigmoid"), ("diabetes", "sigmoid"), ("triage", "sigmoid")],
)
def test_right_answers_get_the_stored_pictures_and_a_wrong_one_its_own(name, sigmoid):
    assignment = Assignment(lessons_course(), name)
    file = f"{name}_lab/expected.json"
    stored = json.loads(assignment.support[file])
    stored["pictures"] = {key: (png, "stored") for key, (png, _) in stored["pictures"].items()}
    assignment.support[file] = json.dumps(stored).encode()

    def drawn_anew(runner, master, changes):
        cells = without_experiments(filled_in(assignment, master, changes))
        outputs = runner.run(Job(master, cells)).outputs
        shown = {cell.id: outputs[cell.id][0]["data"] for cell in cells if PICTURE in cell.tags}
        assert shown and all("image/png" in data for data in shown.values())
        return [cell for cell, data in shown.items() if data["text/plain"] != "stored"]

    with open_runner(assignment, best_isolation()) as runner:
        assert not any(drawn_anew(runner, master, {}) for master in assignment.masters)
        wrong = {sigmoid: f"def {sigmoid}(z):\n    return 1 / (1 + np.exp(z))"}
        assert drawn_anew(runner, name, wrong) == ["sigmoid_picture"]
