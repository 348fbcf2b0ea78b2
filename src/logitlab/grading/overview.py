"""What `status` prints: a line for each assignment, and the next command."""

import math
import shlex
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.history import ExportLog, Snapshot, describe_change
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.status import Stage, read_class_marks
from logitlab.notebook.cells import NotANotebook, parse_cells
from logitlab.support.errors import CourseError
from logitlab.support.listing import section, table
from logitlab.support.parallel import in_parallel
from logitlab.support.times import find_zone

HEADINGS = ["Assignment", "Built", "Due", "Collected", "Graded", "Left to mark", "Held back"]
HEADINGS += ["Exported", "Changed since"]
HELD_BACK = Stage.UNGRADABLE, Stage.LATE_UNDECIDED


class Summary(NamedTuple):
    row: list[str]
    details: list[str]
    next_step: tuple[float, str]


def overview(course: Course, chosen: str | None) -> list[str]:
    """Return the lines to print. For one assignment, they also name who is held back or changed."""
    if chosen:
        course.require(chosen)
    Deadlines.of(course)  # A slip in these settings is no one assignment's fault.
    names = [chosen] if chosen else course.assignments()
    found = dict(in_parallel(partial(_summarise, course, bool(chosen)), names))
    rows = [HEADINGS, *(found[name].row for name in names)]
    details = [line for name in names for line in found[name].details]
    # Work that has been handed in comes before an assignment that has yet to go out.
    steps = (found[name].next_step for name in names)
    _, step = min(steps, key=lambda step: step[0], default=(0, "logitlab new NAME"))
    return [*table(rows), *details, "", f"Next: {step}"]


def _summarise(course: Course, in_detail: bool, name: str) -> Summary:
    try:
        progress = Progress(Assignment(course, name))
    except CourseError as error:
        unknown = ["?"] * (len(HEADINGS) - 1)
        return Summary(
            [name, *unknown], [f"{name}: {error}"], (math.inf, "mend what is named above")
        )
    details = progress.details() if in_detail else progress.warnings
    return Summary(progress.row(), details, progress.next_step())


class Progress:
    """How far one assignment has come."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._built = assignment, _built(assignment)
        marks = read_class_marks(assignment.course, assignment.name)
        self._due, self.warnings = marks.due, marks.warnings
        statuses = marks.statuses(assignment).values()
        self._statuses = [each for each in statuses if each.stage is not Stage.GONE]
        self._stages = Counter(each.stage for each in self._statuses)
        self._graded = [each for each in self._statuses if each.marks]
        self._to_mark = sum(s.marks.to_mark for s in self._graded if s.marks and s.has_mark)
        self._held = [s for s in self._graded if s.is_held_back or s.stage in HELD_BACK]
        sent = ExportLog(assignment.course, assignment.name).by_student()
        self._exported = sum(each.student.id in sent for each in self._statuses)
        self._changed, self._to_export = [], False
        for status in self._graded:
            assert status.marks
            old, new = sent.get(status.student.id), Snapshot.of(status.marks)
            differs = old and old[-1].marks.differs(new)
            if old and (differs or not status.final):
                change = describe_change(assignment, old[-1].marks, new)
                waits = f"; {status.withheld}" if status.withheld else ""
                self._changed.append(f"{status.student}: {change}{waits}")
            self._to_export |= bool(status.final and (differs or not old))

    def row(self) -> list[str]:
        counts = len(self._statuses), len(self._graded), self._to_mark, len(self._held)
        figures = map(str, (*counts, self._exported, len(self._changed)))
        return [self._assignment.name, self._built, self._local(self._due), *figures]

    def details(self) -> list[str]:
        held = []
        for status in self._held:
            flags = [self._assignment.describe(flag) for flag in status.flags if flag.holds_back]
            held.append(f"{status.student}: {' '.join(flags) or status.withheld}")
        changed = section("Changed since it was exported", self._changed)
        return [*self.warnings, *section("Held back", held), *changed]

    def next_step(self) -> tuple[int, str]:
        """Return what to run next, after its rank: the lower, the more pressing."""
        name, stages = shlex.quote(self._assignment.name), self._stages
        only_changed = " --changed" if self._exported else ""
        first_held = next((s for s in self._held if s.stage is not Stage.LATE_UNDECIDED), None)
        student = shlex.quote(first_held.student.id) if first_held else ""
        steps = [
            (len(self._graded) < len(self._statuses), f"logitlab grade {name}"),
            (self._to_mark, f"logitlab mark {name}"),
            (stages[Stage.LATE_UNDECIDED], f"logitlab late {name}"),
            (first_held, f"logitlab mark {name} --student {student}"),
            (self._to_export, f"logitlab export {name}{only_changed}"),
            (self._built != "yes" and not self._statuses, f"logitlab build {name}"),
            (not self._statuses, f"logitlab collect {name} DOWNLOAD"),
            (True, f"logitlab report {name}"),
        ]
        return next((rank, step) for rank, (is_due, step) in enumerate(steps) if is_due)

    def _local(self, time: datetime | None) -> str:
        zone = find_zone(Deadlines.of(self._assignment.course).timezone or "UTC")
        return f"{time.replace(tzinfo=UTC).astimezone(zone):%Y-%m-%d %H:%M %Z}" if time else "none"


def _built(assignment: Assignment) -> str:
    """Return "yes", "no", or "outdated" if the release lacks a cell as its master now gives it."""
    folder = assignment.course.release(assignment.name)
    if not folder.is_dir():
        return "no"
    for name, cells in assignment.released.items():
        try:
            released = {c.source for c in parse_cells((folder / f"{name}.ipynb").read_bytes())}
        except (FileNotFoundError, NotANotebook):
            return "outdated"
        if not released.issuperset(cell.source for cell in cells):
            return "outdated"
    return "yes"
