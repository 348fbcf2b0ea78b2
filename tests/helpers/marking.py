"""Classes that wait for marking, written straight into autograded/ and the gradebook."""

import json
from dataclasses import replace

from helpers.lms import Grader
from helpers.tiny import cell
from logitlab.course.assignment import Assignment
from logitlab.course.result import CellResult
from logitlab.gradebook.marks import read_marks
from logitlab.manual_grading.api import MarkingApi
from logitlab.manual_grading.cache import AnswerCache
from logitlab.notebook.cells import dump_cells
from logitlab.support.files import digest, write_tree

WHY = "tiny/why"
SCHEME = """### BEGIN SOLUTION
To get a probability.

**Mark scheme**

- 1: says that it is a probability.
- 0.5: gives the range.
- 0.5: says that it is `monotonic`.

Accept a sketch.
### END SOLUTION"""


def set_model_answer(course, source=SCHEME):
    path = course.source("tiny") / "tiny.ipynb"
    master = json.loads(path.read_text())
    cell(master, "why")["source"] = source
    path.write_text(json.dumps(master))


class Writer(Grader):
    """Files work as graded. Its code gets full marks, and its written answers wait."""

    def __init__(self, course, assignment="tiny", cells=None):
        super().__init__(course, assignment)
        [self.notebook] = self.assignment.masters
        self.cells = cells or self.assignment.released[self.notebook]

    def hand_in(self, student, flags=(), added=(), files=None, **sources):
        name, course = self.assignment.name, self.course
        cells = [replace(c, source=sources.get(c.grade_id, c.source)) for c in self.cells]
        files = {f"{self.notebook}.ipynb": dump_cells([*cells, *added])} | (files or {})
        for folder in (course.submitted(student, name), course.autograded(student, name)):
            write_tree(folder, files)
        answers = {test.name: test.answer for test in self.assignment.masters[self.notebook].tests}
        results = [
            CellResult(
                self.notebook,
                c.grade_id,
                c.points if c.is_test else None,
                digest([c.source]),
                answer=answers.get(c.grade_id, ""),
            )
            for c in cells
            if c.is_test or c.is_answer or c.is_manual
        ]
        self.store(student, results, flags)


def write_class(course, *answers):
    """On the tiny course, with a scheme of three items: sample-01 gives the first answer."""
    set_model_answer(course)
    writer = Writer(course)
    for number, answer in enumerate(answers, 1):
        writer.hand_in(f"sample-{number:02}", why=answer)
    return writer


def answer_cache(course, name="tiny"):
    return AnswerCache(Assignment(course, name))


def why_marks(course):
    marks = read_marks(course, "tiny")
    return {student: own.cells["tiny", "why"].manual for student, own in marks.items()}


def as_json(value):
    return json.loads(json.dumps(value))


class Marker:
    """Asks of the API what the page would."""

    def __init__(self, work, name="first", question=WHY):
        self.api, self.question, self.card = (
            MarkingApi(work, name, f"tab of {name}"),
            question,
            None,
        )

    def open(self, move="next", **options):
        options.setdefault("answer", self.card["id"] if self.card else "")
        self.view = as_json(self.api.open(self.question, move, **options))
        self.card = self.view["card"]
        return self.card

    def give(self, *numbers, **changes):
        was, ticked = self.card["mark"], sorted(self.view["items"][n]["id"] for n in numbers)
        mark = was | {"ticked": ticked, "points": None, "finished": True, "outdated": False}
        outcome = self.api.save(self.question, self.card["students"], was, mark | changes)
        self.card["mark"] = mark | changes
        return outcome

    def change_item(self, number, **changes):
        item = self.view["items"][number]
        self.view |= as_json(self.api.item(self.question, item, item | changes))
