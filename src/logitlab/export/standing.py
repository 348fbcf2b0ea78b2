"""Where each submission stands: its marks, and whether they are final."""

from dataclasses import dataclass

from logitlab.collect.receipt import Receipt, read_receipt
from logitlab.course import Course
from logitlab.deadlines import Lateness, settled_marks
from logitlab.grade.assignment import Assignment
from logitlab.grade.record import Record, needs_attention, read_record
from logitlab.grade.submission import outdated
from logitlab.gradebook.marks import Marks
from logitlab.roster.people import Person


@dataclass(frozen=True)
class Standing:
    student: Person
    receipt: Receipt
    marks: Marks | None
    """None unless they belong to the work that is in submitted/ now."""
    record: Record | None
    lateness: Lateness
    withheld: str
    """Why there is no final mark yet, if there isn't."""

    @property
    def final(self) -> Marks | None:
        return None if self.withheld else self.marks

    @property
    def is_late(self) -> bool:
        return bool(self.lateness.days or self.receipt.late and self.lateness.note)

    @property
    def attention(self) -> list[str]:
        flags = needs_attention(self.record, self.marks) if self.marks else []
        late = [self.lateness.note] if self.lateness.note else []
        return list(dict.fromkeys([*self.receipt.notes, *flags, *late]))


def read_standings(
    course: Course, assignment: str, students: dict[str, Person]
) -> tuple[dict[str, Standing], list[str]]:
    """Everyone who has work or marks, and any warnings that are about nobody among them."""
    marks, lateness = settled_marks(course, assignment)
    present = set(course.students(assignment))
    stale = set(outdated(Assignment(course, assignment), sorted(present), marks))
    standings = {}
    for student in sorted(present | marks.keys()):
        late = lateness.pop(student, Lateness())
        current = marks.get(student) if student in present and student not in stale else None
        record = read_record(course, student, assignment) if current else None
        if student not in present:
            withheld = "its work is no longer in submitted/"
        elif student not in marks:
            withheld = "not graded yet"
        elif not current:
            withheld = "the work or the tests changed after grading"
        elif current.to_mark and record and record.lacks_marks(current):
            withheld = "a notebook couldn't be graded; repair it and grade, or mark it by hand"
        elif current.to_mark:
            withheld = f"{current.to_mark} still to mark by hand"
        elif current.penalty and late.doubt:
            withheld = late.doubt
        else:
            withheld = "late by an unknown time" if late.undecided else ""
        receipt = read_receipt(course.submitted(student, assignment))
        person = students.get(student) or Person(student)
        standings[student] = Standing(person, receipt, current, record, late, withheld)
    return standings, [f"{student}: {late.note}" for student, late in lateness.items()]
