"""A figure is drawn once for the class only where it is the same, and no mark depends on that."""

import pytest
from helpers.plain import plain_course

from logitlab.course.assignment import Assignment
from logitlab.grading.grader import Grader
from logitlab.grading.reference import filled_in
from logitlab.runners.runner import best_isolation

PLOT = """import matplotlib.pyplot as plt
figure, ax = plt.subplots(figsize=(2, 1))
dots = ax.scatter([1, 2], [double(1), double(2)], c=[0, 1])
plt.show()"""
LIBRARIES = """
import sqlite3, getpass, mimetypes, numpy as np, pandas as pd, psutil
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
X = np.random.rand(30, 2)
RandomForestClassifier(2, n_jobs=-1).fit(X, KMeans(2).fit_predict(X))
pd.DataFrame(X).to_sql("points", sqlite3.connect("points.db"))
assert getpass.getuser() and mimetypes.guess_type("a.png")[0] and psutil.virtual_memory().total
"""


@pytest.fixture
def started(tmp_path):
    def start(*tests):
        assignment = Assignment(plain_course(tmp_path, *tests), "hw")
        return Grader.started(assignment, best_isolation())

    return start


def run(grader, answer):
    cells = filled_in(grader.assignment, "hw", {"double": answer})
    return grader.runner.run(grader.reference.job("hw", cells, {}))


def pictures(run):
    outputs = (output for outputs in run.outputs.values() for output in outputs)
    return [each["data"]["image/png"] for each in outputs if "data" in each]


def test_only_the_same_figure_gets_the_references_picture(started):
    with started(PLOT) as grader:
        [drawn] = pictures(grader.reference.runs["hw"])
        [key] = grader.runner.pool.pictures
        assert drawn.startswith("iVBOR") and grader.runner.pool.pictures[key] == drawn
        grader.runner.pool.pictures[key] = "stored"
        assert pictures(run(grader, "double = lambda x: x + x")) == ["stored"]
        restyled = "double = lambda x: 2 * x\nimport matplotlib as m\nm.rc('savefig', pad_inches=1)"
        for answer in ("double = lambda x: 3 * x", restyled):
            [own] = pictures(run(grader, answer))
            assert own.startswith("iVBOR") and own != drawn


def test_a_test_that_needs_its_figure_drawn_still_passes_in_a_fork(started):
    with started(PLOT, "assert len(dots.get_facecolors()) == 2") as grader:
        assert not grader.notes
        assert run(grader, "double = lambda x: x + x").score == 4


def test_the_usual_calls_of_data_science_need_no_kernel(started):
    with started(LIBRARIES) as grader:
        assert not grader.notes and not grader.reference.runs["hw"].lost
