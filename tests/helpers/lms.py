"""Generated downloads and sheets, laid out as Canvas and Moodle write them."""

import csv
import io
import json
from dataclasses import dataclass
from zipfile import ZIP_DEFLATED, ZipFile

from nbgrader import api
from sqlalchemy import select

from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.result import RESULT_FILE, CellResult, SubmissionResult
from logitlab.course.submission import read_submission
from logitlab.gradebook.connection import transact
from logitlab.gradebook.recording import save_result
from logitlab.support.files import digest_tree, write_atomically, write_tree

ON_TIME = "Submitted for grading"
FRIDAY = "Friday, 6 February 2026, 4:30 PM"


@dataclass
class Sample:
    number: int
    name: str = ""
    late: bool = False
    status: str = ON_TIME
    time: str = FRIDAY
    grade: str = ""
    group: str = ""

    def __post_init__(self):
        self.login = f"sample-{self.number:02}"
        self.name = self.name or self.login
        self.canvas_id = str(7000 + self.number)
        self.sis_id = f"{self.number:06}"
        self.email = f"{self.login}@example.org"
        # Not in the order of the other ids, as in Moodle.
        self.participant = str(100_000 + self.number * 7919 % 10_007)

    def canvas(self, file="tiny.ipynb", attachment=0):
        name = "".join(letter for letter in self.name.lower() if letter.isalnum())
        late = "_LATE" * self.late
        return f"{name}{late}_{self.canvas_id}_{attachment or 90_000 + self.number}_{file}"

    def moodle(self, file="tiny.ipynb", joint="/"):
        return f"{self.name}_{self.participant}_assignsubmission_file{joint}{file}"


def samples(count):
    return [Sample(number) for number in range(1, count + 1)]


def zipped(files, path=None):
    """Returns the zip's bytes or, given a path, writes it there. Contents may be JSON documents."""
    target = path or io.BytesIO()
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return path or target.getvalue()


def write_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, **dialect).writerows(rows)
    return path


def read_csv(path, **dialect):
    with path.open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream, **dialect))


def canvas_rows(students, title="Tiny lab (501)", points="10.00"):
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (500)", title]
    return [
        [*header, "Current Score"],
        ["", "", "", "", "", "", "Manual Posting", ""],
        ["    Points Possible", "", "", "", "", "5.00", points, "(read only)"],
        *(
            [s.name, s.canvas_id, s.sis_id, s.login, "A", "4.50", s.grade, "90.00"]
            for s in students
        ),
    ]


def moodle_rows(students, points="10.00"):
    header = ["Identifier", "Full name", "Email address", "Status", "Group", "Grade"]
    header += ["Maximum Grade", "Grade can be changed", "Last modified (submission)"]
    return [
        [*header, "Last modified (grade)", "Feedback comments"],
        *(
            [f"Participant {s.participant}", s.name, s.email, s.status, s.group, s.grade]
            + [points, "Yes", s.time, "-", ""]
            for s in students
        ),
    ]


class Grader:
    """Stands in for `logitlab grade`: it stores given results as those of the work handed in."""

    def __init__(self, course, assignment="tiny"):
        self.course, self.assignment = course, Assignment(course, assignment)

    def store(self, student, results, flags=(), files=""):
        """`flags` are `Flag`s or sentences."""
        name, submission = self.assignment.name, read_submission(self.assignment, student)
        flags = [f if isinstance(f, Flag) else Flag(FlagKind.SENTENCE, detail=f) for f in flags]
        inputs, files = submission.inputs(self.assignment), files or digest_tree(submission.files)
        result = SubmissionResult(inputs, results, flags, files)
        write_atomically(self.course.autograded(student, name) / RESULT_FILE, result.dump())
        transact(self.course, lambda session: save_result(session, name, student, result))

    def give(
        self,
        student,
        squash=3,
        average=4,
        midpoint=1,
        why=0,
        flags=(),
        written="written",
        files="",
        **about_squash,
    ):
        """Marks on the tiny course. `why=None` leaves the written answer to be marked by hand."""
        folder = self.course.submitted(student, "tiny")
        if not folder.exists():
            write_tree(folder, {"tiny.ipynb": student.encode()})
        results = [
            CellResult("tiny", "test_squash", squash, answer="squash", **about_squash),
            CellResult("tiny", "test_average", average, answer="average"),
            CellResult("tiny", "test_midpoint", midpoint, answer="midpoint"),
            CellResult("tiny", "why", why, work=written, blank=why == 0),
        ]
        self.store(student, results, flags, files or written)


def mark_by_hand(course, score_of):
    """Give each answer that waits for a person the score `score_of(student)`, unless it is None."""

    def mark(session):
        query = (
            select(api.Grade, api.SubmittedAssignment.student_id)
            .join(api.Grade.notebook)
            .join(api.SubmittedNotebook.assignment)
            .where(api.Grade.needs_manual_grade)
        )
        for grade, student in session.execute(query).all():
            if (score := score_of(student)) is not None:
                grade.manual_score, grade.needs_manual_grade = score, False

    transact(course, mark)
