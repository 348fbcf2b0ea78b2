"""What a marker entered on one cell, the version of the work that it was for, and its state."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

CellKey = tuple[str, str]
"""A notebook's name and a cell's grade id."""


class WorkVersion(NamedTuple):
    """Digests that identify the work in one cell. Each is empty where there is none."""

    work: str = ""
    """`CellResult.work`: what a marker reads, and for a test also its score."""
    answer: str = ""
    """The work in its answer cell alone. A task has no such cell."""
    files: str = ""
    """All the submitted files."""

    def is_same_work(self, graded: "WorkVersion") -> bool:
        if not graded.files:  # Only nbgrader, or logitlab 0.1.1, has graded it.
            return self.work == graded.work
        if self.work and self.work == graded.work:
            return True
        # The same answer in the same files is the same work, whatever the tests now give it.
        return self.files == graded.files and self.answer in ("", graded.answer)


UNKNOWN = WorkVersion("unknown")


class State(Enum):
    FINAL = auto()
    UNMARKED = auto()
    UNFINISHED = auto()
    OLDER_WORK = auto()
    OTHER_MAXIMUM = auto()

    @property
    def is_outdated(self) -> bool:
        return self in (State.OLDER_WORK, State.OTHER_MAXIMUM)


@dataclass(frozen=True, slots=True)
class Entry:
    """Everything entered by hand on one student's cell."""

    score: float | None = None
    extra: float | None = None
    ticked: tuple[str, ...] = ()
    typed: float | None = None
    """A score that was typed. It stands whatever the rubric says."""
    finished: bool = False
    marker: str = ""
    scored_on: WorkVersion = UNKNOWN
    out_of: float | None = None
    auto: float | None = None
    """What the tests gave when it was scored."""
    comment: str = ""
    commented_on: WorkVersion = UNKNOWN
    flagged: bool = False
    """nbgrader's `needs_manual_grade` as we last wrote it."""

    @property
    def is_scored(self) -> bool:
        return self.score is not None or bool(self.extra)


def state_of(entry: Entry, graded: WorkVersion, points: float, auto_score: float | None) -> State:
    """Return whether one cell's mark is final, and if not, why. Nothing else decides that."""
    if entry.is_scored and not entry.scored_on.is_same_work(graded):
        return State.OLDER_WORK
    if entry.is_scored and (entry.out_of != points or (entry.score or 0) > points):
        return State.OTHER_MAXIMUM
    if entry.score is None:
        return State.UNMARKED if auto_score is None else State.FINAL
    return State.FINAL if entry.finished else State.UNFINISHED


class NbgraderValues(NamedTuple):
    """One cell's columns in nbgrader's `grade` and `comment` tables."""

    manual_score: float | None = None
    extra_credit: float | None = None
    needs_manual_grade: bool = False
    auto_score: float | None = None
    manual_comment: str | None = None
    auto_comment: str | None = None


def with_formgrader_edits(
    entry: Entry, now: NbgraderValues, graded: WorkVersion, points: float
) -> Entry:
    """Return the entry with whatever has been changed in nbgrader's tables since we wrote them.

    Each of our writes takes such changes in first, so they were made on the `graded` version.
    """
    if (now.manual_comment or "") != entry.comment:
        entry = replace(entry, comment=now.manual_comment or "", commented_on=graded)
    score, is_edited = now.manual_score, not has_same_score(entry, now)
    if score != entry.score:
        entry = replace(entry, score=score, typed=score, ticked=(), marker="")
    if is_edited:
        entry = replace(entry, extra=now.extra_credit)
    if now.needs_manual_grade and not entry.flagged and score is not None:
        # nbgrader's own autograder flags each mark that it passes over, whatever the work.
        return replace(entry, scored_on=UNKNOWN, finished=True)
    if (is_edited or entry.flagged) and not now.needs_manual_grade:
        entry = replace(entry, finished=score is not None, auto=now.auto_score)
        return replace(entry, scored_on=graded, out_of=points)
    return entry


def has_same_score(entry: Entry, now: NbgraderValues) -> bool:
    return (entry.score, entry.extra or 0) == (now.manual_score, now.extra_credit or 0)
