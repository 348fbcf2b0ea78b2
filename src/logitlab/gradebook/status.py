"""Where each submission stands: its marks, its flags, and whether its mark is final."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from sqlalchemy.orm import Session

from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.course.receipt import Receipt
from logitlab.course.result import SubmissionResult, read_result
from logitlab.course.submission import read_submission
from logitlab.gradebook.connection import read, transact
from logitlab.gradebook.entries import State
from logitlab.gradebook.late import deadlines
from logitlab.gradebook.late.lateness import Lateness
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.late.sheet import LateSheet
from logitlab.gradebook.marks import Marks, marks_in
from logitlab.gradebook.migrations.adoption import is_as_graded
from logitlab.gradebook.store import MarkStore
from logitlab.gradebook.students import students_in
from logitlab.gradebook.tables import CLEARED_FLAGS, put, remove, rows
from logitlab.support.files import digest

READERS = 3


class Stage(Enum):
    """Each value is the reason why there is no final mark."""

    NOT_GRADED = "not graded yet"
    GONE = "its work is no longer in submitted/"
    CHANGED = "the work or the tests changed after grading"
    UNGRADABLE = "a notebook couldn't be graded; repair it and grade, or mark it by hand"
    TO_MARK = "still to mark by hand"
    HELD_BACK = "held back until a person clears its flag"
    LATE_UNDECIDED = "late by an unknown time"
    FINAL = ""


@dataclass(frozen=True)
class SubmissionStatus:
    """The facts about one submission. All else here follows from them, and reads nothing."""

    student: Person
    last_marks: Marks | None
    """Those in the gradebook, whichever version they belong to."""
    is_current: bool = True
    """Whether they belong to the work in submitted/ and to the tests as they now are."""
    is_submitted: bool = True
    result: SubmissionResult | None = None
    """None unless it is current and logitlab graded it."""
    receipt: Receipt = field(default_factory=Receipt)
    lateness: Lateness = Lateness()
    cleared_keys: Collection[str] = ()

    @cached_property
    def stage(self) -> Stage:
        """Whether the mark is final, and if not, why. Nothing else decides that."""
        if not self.last_marks:
            return Stage.NOT_GRADED
        if not self.is_current:
            return Stage.CHANGED if self.is_submitted else Stage.GONE
        if not self.has_mark:
            return Stage.UNGRADABLE
        if self.last_marks.to_mark:
            return Stage.TO_MARK
        if self.is_held_back:
            return Stage.HELD_BACK
        if self.lateness.undecided or self.last_marks.penalty and self.lateness.doubt:
            return Stage.LATE_UNDECIDED
        return Stage.FINAL

    @property
    def withheld(self) -> str:
        """The stage in words. Empty for a final mark."""
        if self.stage is Stage.TO_MARK and self.marks:
            again = sum(cell.outdated for cell in self.marks.cells.values())
            counts = {self.stage.value: self.marks.to_mark - again, "to look at again": again}
            return " and ".join(f"{many} {what}" for what, many in counts.items() if many)
        if self.stage is Stage.LATE_UNDECIDED and not self.lateness.undecided:
            return self.lateness.doubt
        return self.stage.value

    @property
    def marks(self) -> Marks | None:
        return self.last_marks if self.is_current else None

    @property
    def final(self) -> Marks | None:
        return self.marks if self.stage is Stage.FINAL else None

    @property
    def has_mark(self) -> bool:
        """Whether it is current, and every notebook was either graded or marked by hand."""
        if not (self.marks and self.result):
            return bool(self.marks)
        return all(
            cell.score is not None or cell.version.work for cell in self.marks.cells.values()
        )

    @property
    def is_held_back(self) -> bool:
        return any(flag.holds_back for flag in self.flags)

    @property
    def is_late(self) -> bool:
        return bool(self.lateness.days or self.receipt.late and self.lateness.note)

    @property
    def flags(self) -> list[Flag]:
        """What a person should look at, and hasn't cleared."""
        return [flag for flag in self._all_flags if self.flag_key(flag) not in self.cleared_keys]

    @property
    def cleared(self) -> list[Flag]:
        return [flag for flag in self._all_flags if self.flag_key(flag) in self.cleared_keys]

    def flag_key(self, flag: Flag) -> str:
        """Return the name of one flag on this version of the work, for `set_flag_cleared`."""
        files = self.last_marks.files if self.last_marks else ""
        # A flag that was cleared under 0.2.0 is known only by its sentence.
        if (older := digest([str(flag), files])) in self.cleared_keys:
            return older
        return digest([flag.kind.name, flag.notebook, *flag.cells, flag.detail, files])

    @cached_property
    def _all_flags(self) -> list[Flag]:
        flags = [Flag(FlagKind.COLLECT_NOTE, detail=note) for note in self.receipt.notes]
        flags += self.result.flags if self.result else []
        flags += _hand_mark_flags(self.marks) if self.marks else []
        if self.lateness.note and self.lateness.note not in self.receipt.notes:
            flags.append(Flag(FlagKind.LATE_NOTE, detail=self.lateness.note))
        return list(dict.fromkeys(flags))


def _hand_mark_flags(marks: Marks) -> list[Flag]:
    cells: dict[tuple[FlagKind, str], list[str]] = defaultdict(list)
    for (notebook, name), cell in marks.cells.items():
        if cell.state is State.OLDER_WORK:
            cells[FlagKind.MARKED_ON_OLDER_WORK, notebook].append(name)
        elif cell.state is State.OTHER_MAXIMUM:
            cells[FlagKind.MARKED_OUT_OF_OTHER, notebook].append(name)
        elif cell.overtaken:
            cells[FlagKind.OVERTAKEN, notebook].append(name)
    for notebook, name in marks.outdated_comments:
        cells[FlagKind.OLDER_COMMENT, notebook].append(name)
    return [Flag(kind, notebook, tuple(sorted(names))) for (kind, notebook), names in cells.items()]


Statuses = dict[str, SubmissionStatus]


class ClassMarks:
    """A class's marks with their late penalties, as read in one transaction."""

    def __init__(
        self, session: Session, course: Course, name: str, chosen: Collection[str] | None = None
    ) -> None:
        self._chosen, self._people = chosen, students_in(session)
        self.marks = marks_in(MarkStore(session, name, chosen))
        self.due = deadlines.due_date(session, course, name)
        self._hand_ins = deadlines.read_hand_ins(session, course, name)
        self.lateness, self.warnings = deadlines.lateness_of_class(
            course, name, self.due, self._hand_ins, self._people
        )
        settings = Deadlines.of(course)
        for student, marks in self.marks.items():
            late = self.lateness[student]
            self.lateness[student] = deadlines.apply_penalty(settings, student, marks, late)
        self._cleared: dict[str, set[str]] = defaultdict(set)
        for row in rows(session, CLEARED_FLAGS, assignment=name):
            self._cleared[row.student].add(row.flag)

    def statuses(
        self, assignment: Assignment, current: Mapping[str, SubmissionResult] | None = None
    ) -> Statuses:
        """Compare the marks with the files. `current` has results known to be up to date."""
        course, name, known = assignment.course, assignment.name, current or {}
        present = set(course.students(name))

        def status(student: str) -> SubmissionStatus:
            marks, result = self.marks.get(student), known.get(student)
            is_current = bool(result)
            if marks and not result:
                is_current, result = _check(assignment, student, marks, student in present)
            hand_in = self._hand_ins.get(student)
            return SubmissionStatus(
                self._people.get(student) or Person(student),
                marks,
                is_current,
                student in present,
                result if is_current else None,
                (hand_in or deadlines.read_hand_in(course.submitted(student, name))).receipt,
                self.lateness.get(student, Lateness()),
                self._cleared.get(student, ()),
            )

        everyone = present | self.marks.keys()
        students = sorted(everyone if self._chosen is None else everyone & {*self._chosen})
        # Most of this is reading and hashing, which threads can share.
        with ThreadPoolExecutor(READERS) as readers:
            return dict(zip(students, readers.map(status, students), strict=True))


def read_class_marks(
    course: Course, name: str, chosen: Collection[str] | None = None
) -> ClassMarks:
    return read(course, lambda session: ClassMarks(session, course, name, chosen))


def read_statuses(
    assignment: Assignment, chosen: Collection[str] | None = None
) -> tuple[Statuses, list[str]]:
    """Return each student's status, and warnings of late-sheet ids that fit no student."""
    marks = read_class_marks(assignment.course, assignment.name, chosen)
    return marks.statuses(assignment), marks.warnings


def _check(
    assignment: Assignment, student: str, marks: Marks, is_submitted: bool
) -> tuple[bool, SubmissionResult | None]:
    """Return whether the gradebook's marks are for the present work and tests, and result.json."""
    result = read_result(assignment.course, student, assignment.name)
    if result is None:
        by_nbgrader = marks.inputs is None and assignment.is_plain
        return by_nbgrader and (not is_submitted or is_as_graded(assignment, student)), None
    # A backup may have been restored, or nbgrader's own autograder run, since it was written.
    scores = {(each.notebook, each.cell): each.score for each in result.results}
    agrees = result.inputs == marks.inputs and all(
        scores.get(key, "absent") == cell.auto for key, cell in marks.cells.items()
    )
    if not (agrees and is_submitted):
        return False, result
    return marks.inputs == read_submission(assignment, student).inputs(assignment), result


def save_lateness(course: Course, name: str, statuses: Collection[SubmissionStatus]) -> None:
    """Save the penalties for nbgrader's own commands, and add rows that the late sheet lacks."""
    marks = {each.student.id: each.last_marks for each in statuses if each.last_marks}
    transact(course, lambda session: deadlines.save_penalties(session, course, name, marks))
    unknown = [(each.student, each.receipt) for each in statuses if each.lateness.needs_row]
    LateSheet(course, name).ask_about(unknown)


def set_flag_cleared(
    course: Course, assignment: str, student: str, key: str, marker: str, *, cleared: bool
) -> None:
    """Clear a flag until the student's files change, or bring it back."""
    row = {"assignment": assignment, "student": student, "flag": key, "marker": marker}
    transact(course, lambda session: (put if cleared else remove)(session, CLEARED_FLAGS, row))
