"""The k-means assignment: tests of a line each give marks, part marks and true hints."""

import json
import re
import sys
from pathlib import Path

import pytest
from helpers.kmeans import ANSWERS, CHECKS_AND_MARKS, POINTS, TEST, kmeans_course
from helpers.tiny import REPOSITORY, command
from nbgrader.api import Gradebook

from logitlab.authoring.release import build
from logitlab.authoring.samples import answered, hand_in
from logitlab.course.assignment import Assignment
from logitlab.course.result import read_result
from logitlab.grading.batch import grade_class
from logitlab.notebook.cells import Cell
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree


def edited(name, old, new):
    assert old in ANSWERS[name]
    return re.sub(r" *###.*\n?", "", ANSWERS[name].replace(old, new))


ANOTHER_WAY = {
    "assign": "def assign(X, c):\n    return np.argmin([np.hypot(*(X - x).T) for x in c], 0)",
    "summarise": """def summarise(people, labels):
    income = people.assign(cluster=labels).groupby("cluster")["income"]
    return pd.DataFrame({"mean_income": income.mean(), "size": income.count() * 1.0})""",
    "plot_clusters": """def plot_clusters(X, labels):
    for j in set(labels):
        plt.plot(*X[labels == j].T, "o", label=j)
    plt.xlabel("age"), plt.ylabel("income"), plt.title("Mine"), plt.legend()
    plt.show()""",
    "inertia_trend": "inertia_trend = 'B '",
}
# By student and answer: its code, its score and words from its hint.
WRONG = {
    "slips": {
        "assign": (edited("assign", "argmin", "argmax"), 5, "distances.argmax"),
        "KMeans": (edited("KMeans", ".mean(", ".sum("), 5, "X[labels == j].sum"),
        "summarise": (edited("summarise", "mean_income", "pay"), 8, "values in the column `pay`"),
        "plot_clusters": (edited("plot_clusters", "Income", "Pay"), 8, "the y label 'Pay'"),
        "inertia_trend": ("inertia_trend = 'c'", 0, "right form"),
    },
    "parts": {
        "KMeans": (edited("KMeans", "return assign(X, self.centres)", "return [0]"), 5, "predict("),
        "summarise": (edited("summarise", '"mean"', '"max"'), 6, "column `mean_income` that is"),
        "plot_clusters": (edited("plot_clusters", ", c=labels", ""), 6, "all its points alike"),
        "inertia_trend": ("inertia_trend = ['a', 'b', 'c']", 0, "should be a single option"),
    },
    "plot": {
        "plot_clusters": (edited("plot_clusters", "X[:, 1]", "X[:, 0]"), 5, "Line 3: `ax.scatter"),
    },
    "nothing": {
        "assign": ("def assign(X, c):\n    return np.zeros(len(X), int)", 0, "[0, 0, 0]"),
        "summarise": ("def summarise(people, labels):\n    return people", 0, "missing the col"),
        "plot_clusters": (
            "def plot_clusters(X, labels):\n    plt.xlabel('Age'), plt.ylabel('Income')",
            0,
            "shows no points",
        ),
        "inertia_trend": ("inertia_trend = 'd'", 0, "the options are a, b, c"),
    },
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = kmeans_course(tmp_path_factory.mktemp("kmeans") / "course")
    assert build(course, "kmeans").faults == []
    assignment = Assignment(course, "kmeans")
    work = {student: {n: each[0] for n, each in wrong.items()} for student, wrong in WRONG.items()}
    for student, answers in (work | {"right": ANOTHER_WAY}).items():
        cells = answered(assignment, "kmeans", answers)
        # A second guess must earn nothing.
        hand_in(assignment, student, {"kmeans": [*cells, Cell("code", "inertia_trend = 'b'", "x")]})
    grade_class(course, "kmeans")
    return course


def results(course, student):
    found = read_result(course, student, "kmeans").results
    return {each.answer: each for each in found if each.answer}


def test_the_tests_take_25_lines_and_are_the_example_in_the_docs():
    assert sum(TEST.format(*each).count("\n") + 1 for each in CHECKS_AND_MARKS.values()) <= 25
    docs = (REPOSITORY / "docs" / "exercises.md").read_text(encoding="utf-8")
    assert all(line in docs for lines in CHECKS_AND_MARKS.values() for line in lines)


def test_right_answers_that_are_written_another_way_get_full_marks(course):
    assert [each.score for each in results(course, "right").values()] == [POINTS] * 5


@pytest.mark.parametrize("student", WRONG)
def test_a_wrong_answer_gets_its_part_marks_and_a_true_hint(course, student):
    found, wrong = results(course, student), WRONG[student]
    scores = {name: wrong[name][1] if name in wrong else POINTS for name in ANSWERS}
    assert {name: each.score for name, each in found.items()} == scores
    for name, (_, _, words) in wrong.items():
        assert words in found[name].hint


def test_the_release_is_the_same_whichever_choice_is_right(course, tmp_path):
    other = ANSWERS | {"inertia_trend": ANSWERS["inertia_trend"].replace('"b"', '"c"')}
    build(kmeans_course(tmp_path, other), "kmeans", trial=False)
    ours, theirs = (read_tree(root / "release" / "kmeans") for root in (course.root, tmp_path))
    for files in (ours, theirs):
        files["kmeans_lab/expected.json"] = json.loads(files["kmeans_lab/expected.json"])
        del files["kmeans_lab/expected.json"]["inputs"]
        files["kmeans.ipynb"] = [c["source"] for c in json.loads(files["kmeans.ipynb"])["cells"]]
    assert ours == theirs and not any("cases" in name for name in ours)


def test_stock_nbgrader_gives_the_same_marks(course):
    (course.root / "nbgrader_config.py").write_text("")
    arguments = ("autograde", "kmeans", "--student=parts", "--force")
    command("nbgrader", *arguments, cwd=course.root, PATH=str(Path(sys.executable).parent))
    with Gradebook(course.directory.db_url) as gradebook:
        score = gradebook.find_submission("kmeans", "parts").score
    assert score == POINTS + sum(score for _, score, _ in WRONG["parts"].values())


def test_no_part_marks_are_given_for_doing_nothing_or_choosing_everything(tmp_path):
    answers = {
        "widen": "def widen(t):\n    return t.assign(old=t.age > 50, pay=t.income * 2)",
        "push": "def push(x):\n    x.append(1)",
        "several": "several = ['a', 'c']",
    }
    tests = {
        "widen": ('check("widen(people)")', 'mark("widen(people.sample(20, random_state=rng))")'),
        "push": ('check("push([])")', 'mark("push(x := list(rng.random(3))), x")'),
        "several": ('check("several", options="abc")', 'mark("several")'),
    }
    course = kmeans_course(tmp_path, answers, tests)
    assignment = Assignment(course, "kmeans")
    work = {
        "idle": ["def widen(t): return t", "def push(x): pass", "several = ['a', 'b', 'c']"],
        "half": [
            "def widen(t): return t.assign(old=t.age > 50)",
            answers["push"],
            "several = ['c']",
        ],
    }
    for student, sources in work.items():
        changes = dict(zip(answers, sources, strict=True))
        hand_in(assignment, student, {"kmeans": answered(assignment, "kmeans", changes)})
    grade_class(course, "kmeans")
    scores = {
        student: [each.score for each in results(course, student).values()] for student in work
    }
    assert scores == {"idle": [0, 0, 0], "half": [5, 10, 5]}


@pytest.mark.parametrize(
    ("check", "mark", "problem"),
    [
        ("Model(1)", "Model(2).k", "the example `Model.1.` gives a Model, which can't be compared"),
        ("Model(1).k", "Model(2)", "`Model.2.` gives a Model, which can't be compared"),
        ("Model(1).k", "Model(2).fit()", "all give None"),
    ],
)
def test_a_value_that_cannot_be_compared_stops_the_build(tmp_path, check, mark, problem):
    model = "class Model:\n    def __init__(self, k): self.k = k\n    def fit(self): pass"
    tests = {"Model": (f'check("{check}")', f'mark("{mark}")')}
    with pytest.raises(CourseError, match=f"cell test_Model: .*{problem}"):
        build(kmeans_course(tmp_path, {"Model": model}, tests), "kmeans")
