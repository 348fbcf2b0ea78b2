"""Where each submission stands: its marks, and whether they are final."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.course.receipt import Receipt, read_receipt
from logitlab.course.record import Record, read_record
from logitlab.gradebook.adoption import is_as_graded
from logitlab.gradebook.cleared_flags import read_cleared_flags
from logitlab.gradebook.freshness import outdated
from logitlab.gradebook.late.deadlines import settled_marks
from logitlab.gradebook.late.lateness import Lateness
from logitlab.gradebook.marks import OLDER_WORK, Marks
from logitlab.support.errors import CourseError

GONE = "its work is no longer in submitted/"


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
    flags: list[Flag]
    """What a person should look at, and hasn't dealt with yet."""
    last_marks: Marks | None
    """Those in the gradebook, whichever version they belong to."""

    @property
    def final(self) -> Marks | None:
        return None if self.withheld else self.marks

    @property
    def is_late(self) -> bool:
        return bool(self.lateness.days or self.receipt.late and self.lateness.note)


def flags_of(record: Record | None, marks: Marks) -> list[Flag]:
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
    return reasons + [
        Flag(FlagKind.HAND_MARK, "", tuple(names), why) for why, names in cells.items()
    ]


def lacks_marks(record: Record, marks: Marks) -> bool:
    """Whether a notebook couldn't be graded, and hasn't been marked by hand either."""
    ungraded = {(each.notebook, each.cell) for each in record.results if not each.work}
    return any(cell.score is None for key, cell in marks.cells.items() if key in ungraded)


def read_standings(
    course: Course, assignment: str, students: dict[str, Person]
) -> tuple[dict[str, Standing], list[str]]:
    """Everyone who has work or marks, and any warnings that are about nobody among them."""
    return standings_in(Assignment(course, assignment), students)


def standings_in(
    assignment: Assignment,
    students: dict[str, Person],
    chosen: Collection[str] | None = None,
    just_graded: bool = False,
) -> tuple[dict[str, Standing], list[str]]:
    course, name = assignment.course, assignment.name
    marks, lateness = settled_marks(course, name)
    present = set(course.students(name))
    everyone = present | marks.keys()
    wanted = everyone if chosen is None else everyone.intersection(chosen)
    stale = set() if just_graded else set(outdated(assignment, sorted(wanted & present), marks))
    cleared = read_cleared_flags(course, name)
    standings = {}
    for student in sorted(wanted):
        current, late = marks.get(student), lateness.get(student, Lateness())
        record = read_record(course, student, name) if current else None
        is_here = student in present
        is_current = is_here and student not in stale
        if current and not record and assignment.is_plain:
            is_current = not is_here or is_as_graded(assignment, student)
        if not current:
            withheld = "not graded yet"
        elif not is_current:
            withheld = "the work or the tests changed after grading" if is_here else GONE
            current = record = None
        else:
            withheld = _why_not_final(current, record, late)
        receipt = Receipt()
        with suppress(CourseError):  # The note on its lateness says that the receipt is damaged.
            receipt = read_receipt(course.submitted(student, name))
        notes = [Flag(FlagKind.SENTENCE, detail=n) for n in (*receipt.notes, late.note) if n]
        found = [*(flags_of(record, current) if current else []), *notes]
        flags = cleared.remaining(student, record, dict.fromkeys(found))
        person = students.get(student) or Person(student)
        standings[student] = Standing(
            person, receipt, current, record, late, withheld, flags, marks.get(student)
        )
    return standings, [late.note for who, late in lateness.items() if who not in everyone]


def _why_not_final(marks: Marks, record: Record | None, late: Lateness) -> str:
    if marks.to_mark and record and lacks_marks(record, marks):
        return "a notebook couldn't be graded; repair it and grade, or mark it by hand"
    if marks.to_mark:
        again = sum(cell.outdated for cell in marks.cells.values())
        counts = {"still to mark by hand": marks.to_mark - again, "to look at again": again}
        return " and ".join(f"{many} {what}" for what, many in counts.items() if many)
    if marks.penalty and late.doubt:
        return late.doubt
    return "late by an unknown time" if late.undecided else ""
