"""A plain nbgrader assignment with one answer."""

import nbformat

from logitlab.authoring.samples import answered, hand_in
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.grading.batch import grade_class
from logitlab.support.files import write_tree

DOUBLE = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"


def graded_cell(source, name, *, points=None, solution=False):
    settings = {"grade_id": name, "grade": points is not None, "solution": solution}
    settings |= {"locked": not solution, "schema_version": 3}
    settings |= {} if points is None else {"points": points}
    return nbformat.v4.new_code_cell(source, metadata={"nbgrader": settings})


def plain_course(root, *tests, given=(), files=None):
    """`tests` are worth 2 points each, and mark one answer, `double`."""
    cells = [*map(nbformat.v4.new_code_cell, given), graded_cell(DOUBLE, "double", solution=True)]
    cells += [graded_cell(test, f"test_{n}", points=2) for n, test in enumerate(tests)]
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    master = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    write_tree(root / "source/hw", {"hw.ipynb": nbformat.writes(master).encode(), **(files or {})})
    (root / "nbgrader_config.py").write_text("c = get_config()")
    return Course(root)


def marks(course, **answers):
    """Each student's scores, in the tests' order."""
    assignment = Assignment(course, "hw")
    for student, source in answers.items():
        hand_in(assignment, student, {"hw": answered(assignment, "hw", {"double": source})})
    graded = grade_class(course, "hw").marks
    return {s: [mark.auto for _, mark in sorted(graded[s].cells.items())] for s in answers}
