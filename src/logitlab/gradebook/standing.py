"""Where each submission stands: its marks, and whether they are final."""

from collections import defaultdict
from dataclasses import dataclass

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.course.receipt import Receipt, read_receipt
from logitlab.course.record import Record, read_record
from logitlab.gradebook.deadlines import Lateness, settled_marks
from logitlab.gradebook.freshness import outdated
from logitlab.gradebook.marks import OLDER_WORK, Marks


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
    def flags(self) -> list[str]:
        flags = flags_of(self.record, self.marks) if self.marks else []
        late = [self.lateness.note] if self.lateness.note else []
        return list(dict.fromkeys([*self.receipt.notes, *flags, *late]))


def flags_of(record: Record | None, marks: Marks) -> list[str]:
    """Why a person should look at this submission, apart from routine marking by hand."""
    reasons = list(record.flags) if record else []
    cells: dict[str, list[str]] = defaultdict(list)
    for (_, name), cell in marks.cells.items():
        entered = cell.manual is not None or cell.extra
        if cell.outdated and entered:
            cells[f"Marked by hand {cell.second_look}"].append(name)
        elif cell.overtaken:
            cells["The tests now give more than the mark set by hand, which stands"].append(name)
    for _, name in sorted(marks.outdated_comments):
        cells[f"Commented {OLDER_WORK}"].append(name)
    return reasons + [f"{reason}: {', '.join(names)}." for reason, names in cells.items()]


def lacks_marks(record: Record, marks: Marks) -> bool:
    """Whether a notebook couldn't be graded, and hasn't been marked by hand either."""
    ungraded = {(each.notebook, each.cell) for each in record.results if not each.work}
    return any(cell.score is None for key, cell in marks.cells.items() if key in ungraded)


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
        elif current.to_mark and record and lacks_marks(record, current):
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
