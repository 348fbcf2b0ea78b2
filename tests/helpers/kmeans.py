"""An assignment with an array, a class, a table, a plot and a choice: the example in the docs."""

import nbformat

from helpers.plain import graded_cell
from logitlab.authoring.template import start_assignment, start_course
from logitlab.course.folder import Course

GIVEN = """\
import matplotlib.pyplot as plt
import pandas as pd

draw = np.random.default_rng(0)
people = pd.DataFrame({"age": draw.integers(18, 80, 60), "income": draw.normal(40, 9, 60)})"""

ANSWERS = {
    "assign": """\
def assign(X, centres):
    ### BEGIN SOLUTION
    distances = ((X[:, None] - centres) ** 2).sum(axis=2)
    return distances.argmin(axis=1)
    ### END SOLUTION""",
    "KMeans": """\
class KMeans:
    def __init__(self, k):
        self.k = k

    def fit(self, X):
        ### BEGIN SOLUTION
        self.centres = X[: self.k]
        for _ in range(10):
            labels = assign(X, self.centres)
            self.centres = np.array([X[labels == j].mean(axis=0) for j in range(self.k)])
        return self
        ### END SOLUTION

    def predict(self, X):
        ### BEGIN SOLUTION
        return assign(X, self.centres)
        ### END SOLUTION""",
    "summarise": """\
def summarise(people, labels):
    ### BEGIN SOLUTION
    groups = people.groupby(np.asarray(labels))
    return groups.agg(size=("age", "size"), mean_income=("income", "mean"))
    ### END SOLUTION""",
    "plot_clusters": """\
def plot_clusters(X, labels):
    ### BEGIN SOLUTION
    fig, ax = plt.subplots()
    ax.scatter(X[:, 0], X[:, 1], c=labels)
    ax.set(xlabel="Age", ylabel="Income")
    return ax
    ### END SOLUTION""",
    "inertia_trend": """\
### BEGIN SOLUTION
inertia_trend = "b"
### END SOLUTION""",
}

CHECKS_AND_MARKS = {
    "assign": (
        'check("assign(np.array([[0, 1], [5, 4], [1, 1]]), np.array([[1, 0], [4, 4]]))")',
        'mark("assign(rng.normal(size=(30, 2)), rng.normal(size=(4, 2)))")',
    ),
    "KMeans": (
        'check("KMeans(2).fit(np.array([[0.0, 1], [5, 4], [1, 1], [6, 6], [2, 0]])).centres")',
        'mark("KMeans(3).fit(rng.random((40, 2))).centres", '
        '"KMeans(2).fit(X := rng.random((20, 2))).predict(X)")',
    ),
    "summarise": (
        'check("summarise(people.head(5), [0, 1, 0, 1, 0])")',
        'mark("summarise(people.sample(30, random_state=rng), rng.integers(3, size=30))")',
    ),
    "plot_clusters": (
        'check("plot_clusters(np.array([[20, 31], [60, 45], [25, 28]]), np.array([0, 1, 0]))")',
        'mark("plot_clusters(rng.normal(size=(20, 2)), rng.integers(3, size=20))")',
    ),
    "inertia_trend": ('check("inertia_trend", options=["a", "b", "c"])', 'mark("inertia_trend")'),
}
TEST = """\
kmeans_lab.{}
### BEGIN HIDDEN TESTS
from logitlab.marking import mark
{}
### END HIDDEN TESTS"""
POINTS = 10


def kmeans_course(root, answers=ANSWERS, tests=CHECKS_AND_MARKS):
    """A course with the assignment `kmeans`, written as an instructor would after `new`."""
    start_course(root, lessons=False)
    path = start_assignment(Course(root), "kmeans")
    master = nbformat.read(path, 4)
    setup = next(cell for cell in master.cells if cell.id == "setup")
    setup.source += f"\n{GIVEN}"
    master.cells = [setup]
    for name, source in answers.items():
        master.cells.append(graded_cell(source, name, solution=True))
        master.cells.append(graded_cell(TEST.format(*tests[name]), f"test_{name}", points=POINTS))
    nbformat.write(master, path)
    return Course(root)
