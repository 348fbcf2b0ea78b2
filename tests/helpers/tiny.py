"""Handing in and grading work on the tiny course."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from nbgrader.api import Gradebook

from logitlab.authoring.samples import answered
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.status import read_statuses
from logitlab.grading.batch import Options, grade_class
from logitlab.notebook.cells import dump_cells
from logitlab.runners.runner import Runner
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.support.files import write_tree

REPOSITORY = Path(__file__).parents[2]
FULL = {"test_squash": 3, "test_average": 4, "test_midpoint": 1}
WRONG_SIGN = "def squash(z):\n    return 1 / (1 + np.exp(z))"
RIGHT_SQUASH = "def squash(z):\n    return 1 / (1 + np.exp(-z))"


def notebook(course, **answers):
    """The tiny notebook as JSON: right, apart from `answers`, which are sources by grade id."""
    cells = answered(Assignment(course, "tiny"), "tiny", {})
    document = json.loads(dump_cells(cells))
    for name, source in answers.items():
        cell(document, name)["source"] = source
    return document


def cell(document, name):
    return next(each for each in document["cells"] if each.get("id") == name)


def add_cell(document, source, *, after, kind="code"):
    new = {
        "cell_type": kind,
        "metadata": {},
        "source": source,
        "id": f"own-{len(document['cells'])}",
    }
    if kind == "code":
        new |= {"outputs": [], "execution_count": None}
    document["cells"].insert(document["cells"].index(cell(document, after)) + 1, new)
    return document


def submit(course, student, document=None, name="tiny.ipynb", **answers):
    content = document if document is not None else notebook(course, **answers)
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    write_tree(course.submitted(student, "tiny"), {name: content})


def grade(course, **options):
    return grade_class(course, "tiny", options=Options(**options))


def in_kernel(assignment, job, isolation=Isolation.NONE):
    """Run one job in a kernel, without starting a warm process."""
    with tempfile.TemporaryDirectory() as base:
        return Runner(assignment, isolation, Path(base), pool=None).run(job)


def scores(outcome, student):
    cells = outcome.marks[student].cells
    return {name: mark.auto for (_, name), mark in cells.items() if name.startswith("test_")}


def configure(course, *lines):
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write("\n" + "\n".join(lines) + "\n")
    return Course(course.root)


def command(program, *arguments, cwd, check=True, **environment):
    """Run logitlab or nbgrader the way a user does who hasn't activated the environment."""
    run = subprocess.run(
        [Path(sys.executable).with_name(program), *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PATH": os.defpath} | environment,
        capture_output=True,
        encoding="utf-8",
    )
    assert not check or run.returncode == 0, run.stdout + run.stderr
    return run


def edit_master(course, name, old, new):
    path = course.source("tiny") / "tiny.ipynb"
    master = json.loads(path.read_text())
    source = "".join(cell(master, name)["source"])
    assert old in source
    cell(master, name)["source"] = source.replace(old, new)
    path.write_text(json.dumps(master))


def mark_by_hand(course, student, name, score, comment=None):
    with Gradebook(course.directory.db_url) as gradebook:
        mark = gradebook.find_grade(name, "tiny", "tiny", student)
        mark.manual_score, mark.needs_manual_grade = score, False
        if comment:
            gradebook.find_comment(name, "tiny", "tiny", student).manual_comment = comment
        gradebook.db.commit()


def strip_labels(document, ids=True):
    for each in document["cells"]:
        each["metadata"] = {}
        if ids:
            each.pop("id", None)
    return document


def change_master(course, change):
    path = course.source("tiny") / "tiny.ipynb"
    master = json.loads(path.read_text())
    change(master)
    path.write_text(json.dumps(master))


def drop(course, *names):
    def change(master):
        master["cells"] = [each for each in master["cells"] if each["id"] not in names]

    change_master(course, change)


def statuses(course, name="tiny"):
    return read_statuses(Assignment(course, name))[0]


def insert_question(master):
    """Put a new `why` first, and give the old one the grade id `second`."""
    new = json.loads(json.dumps(cell(master, "why"))) | {"id": "inserted"}
    new["source"] = "### BEGIN SOLUTION\nSomething else.\n### END SOLUTION"
    cell(master, "why")["metadata"]["nbgrader"]["grade_id"] = "second"
    master["cells"].insert(master["cells"].index(cell(master, "question")), new)
