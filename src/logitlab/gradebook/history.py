"""The marks that each export sent out, and how a mark differs from an earlier one.

The log is a file and not a table, as restoring a backup of the gradebook recalls no upload.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.marks import Marks
from logitlab.support.errors import CourseError
from logitlab.support.sheet import number

FORMAT = 1


class CellSnapshot(NamedTuple):
    score: float | None
    points: float
    by_hand: float | None
    answer: str
    """The start of the answer's digest."""


NO_CELL = CellSnapshot(None, 0, None, "")


class Snapshot(NamedTuple):
    """One student's marks at one time."""

    total: float
    points: float
    penalty: float
    files: str
    inputs: str
    cells: dict[str, CellSnapshot]
    """By "notebook/grade id"."""

    @classmethod
    def of(cls, marks: Marks) -> "Snapshot":
        cells = {
            "/".join(key): CellSnapshot(
                cell.score,
                cell.points,
                cell.score if cell.entry.is_scored else None,
                cell.version.answer[:12],
            )
            for key, cell in marks.cells.items()
        }
        return cls(
            marks.total, marks.points, marks.taken_off, marks.files, marks.inputs or "", cells
        )

    def differs(self, other: "Snapshot") -> bool:
        return any(number(a) != number(b) for a, b in zip(self[:2], other[:2], strict=True))


class ScoreChange(NamedTuple):
    what: str
    old: str
    new: str
    why: str
    """Empty where the snapshots don't show it."""


def changes(assignment: Assignment, old: Snapshot, new: Snapshot) -> list[ScoreChange]:
    """Return each exercise whose score has moved, and then the late penalty if it has."""
    found = []
    for name in dict.fromkeys([*new.cells, *old.cells]):
        before, after = old.cells.get(name, NO_CELL), new.cells.get(name, NO_CELL)
        was, now = (_score(each, before.points != after.points) for each in (before, after))
        if was != now:
            why = _why(before, after, old, new)
            found.append(ScoreChange(assignment.title(*name.split("/", 1)), was, now, why))
    if number(old.penalty) != number(new.penalty):
        found.append(ScoreChange("Late penalty", number(old.penalty), number(new.penalty), ""))
    return found


def _score(cell: CellSnapshot, with_points: bool) -> str:
    if cell.score is None:
        return "none"
    return f"{number(cell.score)} / {number(cell.points)}" if with_points else number(cell.score)


def _why(before: CellSnapshot, after: CellSnapshot, old: Snapshot, new: Snapshot) -> str:
    same_files, other_answer = old.files == new.files, before.answer != after.answer
    if before.points != after.points or other_answer and same_files:
        return "the questions or their points were changed"
    if before.answer and other_answer:
        return "another answer was handed in"
    if before.by_hand != after.by_hand:
        return "a marker changed the mark"
    if not old.files or old.inputs == new.inputs:
        return "it was graded again"
    if same_files:
        return "the tests or the grader were changed, and the same work was graded again"
    return "new work was handed in and graded"


def describe_change(assignment: Assignment, old: Snapshot, new: Snapshot) -> str:
    """Return a line for staff, such as "11 → 6.3 (Sigmoid 5 → 0.3)"."""
    moved = "; ".join(f"{c.what} {c.old} → {c.new}" for c in changes(assignment, old, new))
    return f"{number(old.total)} → {number(new.total)}" + (f" ({moved})" if moved else "")


@dataclass(frozen=True)
class ExportedMark:
    """A mark that an export wrote."""

    recipient: str
    student: str
    """Whose submission it is for. In a group, that needn't be the recipient."""
    time: str
    in_sheet: bool
    """Whether it went into an LMS's sheet."""
    marks: Snapshot

    @property
    def day(self) -> str:
        time = datetime.fromisoformat(self.time)
        return f"{time.day} {time:%B %Y}"


class ExportLog:
    """Every mark exported for one assignment, oldest first."""

    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._name = course, f"exported/{assignment}.json"
        self._sent: list[ExportedMark] = []
        path = course.state / self._name
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise CourseError(f"{path} was written by a newer logitlab. Upgrade this one.")
            for *about, (*totals, cells) in stored["sent"]:
                cells = {name: CellSnapshot(*cell) for name, cell in cells.items()}
                self._sent.append(ExportedMark(*about, Snapshot(*totals, cells)))  # type: ignore[call-arg]
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, TypeError):
            raise CourseError(
                f"{path} is damaged. Restore it, or delete it to forget earlier exports."
            ) from None

    def latest(self, *, in_sheet: bool = False) -> dict[str, ExportedMark]:
        """Return the last mark sent to each recipient, or the last that went into a sheet."""
        return {each.recipient: each for each in self._sent if each.in_sheet or not in_sheet}

    def by_student(self) -> dict[str, list[ExportedMark]]:
        """Return each submission's exports. Once a sheet is in use, plain files don't count."""
        uses_sheets, found = any(each.in_sheet for each in self._sent), defaultdict(list)
        for each in self._sent:
            if each.in_sheet or not uses_sheets:
                found[each.student].append(each)
        return dict(found)

    def add(self, marks: Mapping[str, tuple[str, Snapshot]], *, in_sheet: bool) -> None:
        """Record an export. `marks` has each recipient's submission and its marks."""
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        last = {each.recipient: each for each in self._sent}
        for recipient, (student, snapshot) in marks.items():
            old = last.get(recipient)
            if not old or (old.student, old.in_sheet, old.marks) != (student, in_sheet, snapshot):
                self._sent.append(ExportedMark(recipient, student, time, in_sheet, snapshot))
        stored = {"format": FORMAT, "sent": [list(vars(each).values()) for each in self._sent]}
        self._course.keep(self._name, json.dumps(stored).encode())
