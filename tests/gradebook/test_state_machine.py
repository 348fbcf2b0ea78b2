"""Whatever staff and students do, in any order, an exported mark was given on exactly that work,
and nothing entered by hand is lost.

Only the running of notebooks is replaced. An answer's text names its question and its version.
"""

import contextlib
import itertools
import json
import random
import re
import shutil
from dataclasses import dataclass, replace

import nbformat
import pytest
from helpers.lms import read_csv
from helpers.marking import SCHEME, Marker, answer_cache
from helpers.plain import DOUBLE, graded_cell
from helpers.tiny import statuses
from nbgrader.api import Gradebook

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.result import CellResult, SubmissionResult
from logitlab.course.submission import read_submission
from logitlab.gradebook.marks import read_marks
from logitlab.gradebook.structure import save_structure
from logitlab.grading.batch import grade_class
from logitlab.grading.grader import Graded
from logitlab.lms.export.run import Request, export
from logitlab.manual_grading.importing import import_marks
from logitlab.manual_grading.sharing import share
from logitlab.notebook.cells import Cell, dump_cells, parse_cells
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, digest_tree, write_tree

STUDENTS, WRITTEN, CODE = ("sample-01", "sample-02"), ("first", "second"), "double"
ANSWER = re.compile(r"answer_to_([a-z]+)_\d")


class CellIdGrader:
    """Finds each answer by its cell's id. The test gives 2 to version 0, and otherwise 0."""

    notes = ()

    def __init__(self, assignment):
        self.assignment = assignment

    def grade_each(self, students):
        for student in students:
            submission = read_submission(self.assignment, student)
            texts = {cell.id: cell.source for cell in parse_cells(submission.files["hw.ipynb"])}
            released = self.assignment.released["hw"]
            cells = [replace(cell, source=texts.get(cell.id, cell.source)) for cell in released]
            answers = [cell for cell in cells if cell.is_answer]
            results = [CellResult("hw", c.grade_id, None, digest([c.source])) for c in answers]
            score = 2.0 if texts[CODE].endswith("0") else 0.0
            work = digest([texts[CODE], str(score)])
            results.append(CellResult("hw", "test", score, work, answer=CODE))
            inputs, files = submission.inputs(self.assignment), digest_tree(submission.files)
            result = SubmissionResult(inputs, results, files=files)
            yield student, Graded(result, {"hw.ipynb": dump_cells(cells)})


@dataclass(frozen=True)
class Given:
    """A mark as its marker meant it."""

    score: float
    answer: str
    out_of: float
    finished: bool = True


class Marking:
    """A course, with a model of what each marker meant. Most methods are one user's step."""

    def __init__(self, root):
        self.root = root
        self.serial = itertools.count(1)
        self.ids = {"first": "q1", "second": "q2", CODE: "test"}
        self.points = dict.fromkeys(self.ids, 2)
        self.submitted, self.comments, self.files = {}, {}, []
        self.given, self.may_doubt = {}, False
        write_tree(self.root, {"nbgrader_config.py": b"c = get_config()"})
        self.course = Course(self.root)
        self.write_master()
        for student in STUDENTS:
            self.submitted[student] = {each: f"answer_to_{each}_0" for each in self.ids}
            self.submit(student, CODE, 0, then_grade=False)
        self.grade()
        for question in self.ids:
            self.use_the_formgrader(STUDENTS[0], question, with_comment=True)
        self.back_up()

    def write_master(self):
        cells = [
            graded_cell(DOUBLE, CODE, solution=True),
            graded_cell("assert double", "test", points=2),
        ]
        cells[0].id, cells[1].id = CODE, "test"
        for question in WRITTEN:
            source, points = SCHEME.replace("a probability", question), self.points[question]
            labels = graded_cell("", self.ids[question], points=points, solution=True).metadata
            cells.append(nbformat.v4.new_markdown_cell(source, metadata=labels, id=question))
        master = nbformat.writes(nbformat.v4.new_notebook(cells=cells))
        write_tree(self.course.source("hw"), {"hw.ipynb": master.encode()})

    def note_structure(self):
        self.stored = {each: (self.ids[each], self.points[each]) for each in self.ids}

    def shown(self, student, question):
        """The answer that the formgrader and the marking page put beside this question's mark."""
        path = self.course.autograded(student, "hw") / "hw.ipynb"
        name = CODE if question == CODE else self.stored[question][0]
        cells = parse_cells(path.read_bytes()) if path.exists() else []
        return next((cell.source for cell in cells if cell.grade_id == name), None)

    def comment_on(self, answer):
        comment = f"Comment {next(self.serial)}."
        self.comments[comment] = answer
        return comment

    def submit(self, student, question, version, then_grade):
        self.submitted[student][question] = f"answer_to_{question}_{version}"
        cells = [Cell("markdown", text, name) for name, text in self.submitted[student].items()]
        write_tree(self.course.submitted(student, "hw"), {"hw.ipynb": dump_cells(cells)})
        if then_grade:
            self.grade()

    def grade(self):
        if grade_class(self.course, "hw").graded:
            self.note_structure()

    def edit_the_master(self, renumber, build):
        if renumber:
            self.ids["first"], self.ids["second"] = self.ids["second"], self.ids["first"]
        else:
            self.points["first"] = 6 - self.points["first"]
        self.write_master()
        if build:
            save_structure(Assignment(self.course, "hw"))
            self.note_structure()

    def tick_or_override(self, student, question, finished):
        if not (answer := self.shown(student, question)):
            return
        name, cache = self.stored[question][0], answer_cache(self.course, "hw")
        marker = Marker(cache, question=f"hw/{name}")
        out_of, comment = cache.questions[marker.question].points, self.comment_on(answer)
        with contextlib.suppress(CourseError):  # The marker is told, and nothing is saved.
            marker.open("at", answer=cache.alias(student), alone=True)
            if question == CODE:
                score, finished = next(self.serial) / 1000, True
                marker.give(points=score, comment=comment)
            else:
                score = marker.view["items"][0]["points"]
                marker.give(0, finished=finished, comment=comment)
            self.given[student, question] = Given(score, answer, out_of, finished)

    def use_the_formgrader(self, student, question, with_comment):
        if not (answer := self.shown(student, question)):
            return
        (name, out_of), score = self.stored[question], next(self.serial) / 1000
        with Gradebook(self.course.directory.db_url) as gradebook:
            mark = gradebook.find_grade(name, "hw", "hw", student)
            mark.manual_score, mark.needs_manual_grade = score, False
            if with_comment:
                row = gradebook.find_comment(
                    CODE if question == CODE else name, "hw", "hw", student
                )
                row.manual_comment = self.comment_on(answer)
            gradebook.db.commit()
        self.given[student, question] = Given(score, answer, out_of)

    def share_and_mark_offline(self):
        try:
            share(answer_cache(self.course, "hw"), "TA", "question")
        except CourseError:
            return
        page = (self.course.exports / "hw-marking-TA.html").read_text(encoding="utf-8")
        sent, meant = json.loads(re.search(r'id="settings">(.*?)</script>', page)[1]), {}
        sent |= {"marks": {}, "items": {}}
        for question in sent.pop("questions"):
            for each in question["answers"]:
                answer, at = ANSWER.search(sent["blocks"][each["answer"][0]])[0], next(self.serial)
                mark = {"ticked": [], "points": at / 1000, "finished": True, "outdated": False}
                mark["comment"] = self.comment_on(answer)
                sent["marks"][each["id"]] = {"at": at, "mark": mark}
                meant[mark["comment"]] = Given(mark["points"], answer, question["points"])
        self.files.append((json.dumps(sent), meant))

    def import_a_file(self):
        if not self.files:
            return
        content, meant = self.files.pop(0)
        (self.root / "marks.json").write_text(content)
        try:
            printed = str(import_marks(answer_cache(self.course, "hw"), [self.root / "marks.json"]))
        except CourseError as error:
            assert "Run `logitlab grade hw`" in str(error)
            self.files.insert(0, (content, meant))
            return
        taken, self.may_doubt = set(), True
        for student, marks in read_marks(self.course, "hw").items():
            for question in WRITTEN:
                if (comment := marks.comments.get(("hw", self.stored[question][0]))) in meant:
                    self.given[student, question] = meant[comment]
                    taken.add(comment)
        assert all(comment in printed for comment in meant.keys() - taken)

    def back_up(self):
        self.backup = (self.root / "gradebook.db").read_bytes(), dict(self.given), self.stored

    def restore_the_backup(self):
        content, given, self.stored = self.backup
        (self.root / "gradebook.db").write_bytes(content)
        self.given, self.may_doubt = dict(given), True

    def delete_autograded(self):
        shutil.rmtree(self.root / "autograded", ignore_errors=True)

    def export(self, after_grading):
        if after_grading:
            self.grade()
        output = self.root / f"{next(self.serial)}.csv"
        export(self.course, "hw", Request(output=output, questions=True))
        for row in filter(lambda row: row["mark"], read_csv(output)):
            for question, answer in self.submitted[row["student"]].items():
                score = float(row[f"{self.ids[question]} ({self.points[question]})"])
                if given := self.given.get((row["student"], question)):
                    assert given == Given(given.score, answer, self.points[question])
                    assert abs(score - given.score) < 0.0051
                else:
                    assert question == CODE and score == (2 if answer.endswith("0") else 0)

    def check(self):
        for student, status in statuses(self.course, "hw").items():
            for question, (name, out_of) in self.stored.items():
                given, mark = (
                    self.given.get((student, question)),
                    status.last_marks.cells["hw", name],
                )
                assert mark.manual == (given and given.score)
                if given and status.marks:
                    holds = given == Given(given.score, self.submitted[student][question], out_of)
                    # After a restore or an import, a mark that does hold may wait all the same.
                    assert mark.needs_marking != holds or holds and self.may_doubt
        for path in self.root.glob("feedback/*/hw/hw.html"):
            page = path.read_text(encoding="utf-8")
            assert all(self.comments[each] in page for each in re.findall(r"Comment \d+\.", page))


def random_step(rng):
    """Return a method's name and its arguments."""
    student, question = rng.choice(STUDENTS), rng.choice([*WRITTEN, CODE])
    first, second = rng.random() < 0.6, rng.random() < 0.5
    weights = {
        ("submit", student, question, rng.randrange(2), first): 6,
        ("grade",): 6,
        ("edit_the_master", first, second): 3,
        ("tick_or_override", student, question, first): 5,
        ("use_the_formgrader", student, question, first): 4,
        ("share_and_mark_offline",): 2,
        ("import_a_file",): 3,
        ("back_up",): 2,
        ("restore_the_backup",): 2,
        ("delete_autograded",): 1,
        ("export", first): 3,
    }
    return rng.choices(list(weights), list(weights.values()))[0]


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_steps_keeps_every_mark_with_its_work(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(
        "logitlab.grading.batch.open_grader",
        lambda assignment, *_: contextlib.nullcontext(CellIdGrader(assignment)),
    )
    rng, marking = random.Random(seed), Marking(tmp_path)
    for _ in range(40):
        name, *arguments = random_step(rng)
        print(name, *arguments)  # Shown if the test fails.
        getattr(marking, name)(*arguments)
        marking.check()
