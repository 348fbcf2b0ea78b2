"""How late one submission is, from what the download and the instructor say."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from logitlab.course.people import MOODLE
from logitlab.course.receipt import Receipt
from logitlab.gradebook.late.policy import DAY, Deadlines

NO_TIME = timedelta()


@dataclass(frozen=True)
class LateOverride:
    """What the instructor has said about one student."""

    time: datetime | None = None
    days: float | None = None
    extension: datetime | timedelta | None = None
    waived: bool = False


@dataclass(frozen=True)
class HandIn:
    receipt: Receipt
    time: datetime | None
    extension: timedelta | None
    """One that was granted through nbgrader."""
    problem: str = ""
    """Why its time can't be read."""


@dataclass(frozen=True)
class Lateness:
    by: timedelta = NO_TIME
    note: str = ""
    undecided: bool = False
    """A penalty may be owed, but its size is unknown, so the mark isn't final."""
    doubt: str = ""
    """Why a penalty that was worked out may not be owed."""
    rule: str = ""
    """The share that it costs, in words."""
    needs_row: bool = False
    """The late sheet has yet to ask for its time."""

    @property
    def days(self) -> int:
        """Days begun after the student's own due time."""
        return math.ceil(self.by / DAY)


def lateness_of(
    hand_in: HandIn,
    override: LateOverride,
    class_due: datetime | None,
    settings: Deadlines,
    sheet: str,
) -> Lateness:
    if override.waived or override.days == 0:
        return Lateness()
    receipt, time = hand_in.receipt, override.time or hand_in.time
    due = _stored_time(receipt.due) or class_due
    extension = next(
        (each for each in (override.extension, hand_in.extension or None) if each is not None),
        _stored_time(receipt.extension),
    )
    own_due: datetime | None
    extra: timedelta | None
    if isinstance(extension, datetime):
        own_due, extra = extension, extension - due if due else None
    else:
        extra = extension or NO_TIME
        own_due = due + extra if due else None

    if override.days is not None:
        # Days that stand in for a time are read off the LMS, which knows of no extension of ours.
        if time:
            return Lateness(override.days * DAY)
        if extra is not None:
            return Lateness(max(NO_TIME, override.days * DAY - extra))
    elif time and own_due:
        let_off = time - own_due <= timedelta(minutes=settings.grace_minutes)
        return Lateness(NO_TIME if let_off else time - own_due)

    if (override.days or override.time) and not due:
        note = "The assignment has no due date to count its lateness from. Set c.Deadlines.due."
    elif hand_in.problem:
        note = hand_in.problem
    elif receipt.late and settings.is_flat and not (extension or settings.grace_minutes):
        return Lateness(DAY)
    elif receipt.late:
        note = f"{receipt.system} marks it late, but {_what_to_do(hand_in, settings, sheet)}"
    elif settings.penalises and own_due and receipt.late is None:
        return Lateness(note="Its time of submission is unknown, so it has no late penalty.")
    else:
        return Lateness()
    return Lateness(note=note, undecided=settings.penalises)


def _stored_time(text: str) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _what_to_do(hand_in: HandIn, settings: Deadlines, sheet: str) -> str:
    lacking = "the assignment has no due date" if hand_in.time else "gives no time"
    if not settings.penalises:
        return f"{lacking}. No penalty is set."
    if hand_in.time:
        return f"{lacking}. Set c.Deadlines.due."
    if hand_in.receipt.system == MOODLE and hand_in.receipt.modified:
        first = "Run" if settings.timezone else "Set c.Deadlines.timezone, then run"
        return (
            f"its time wasn't read when it was collected. {first} `logitlab collect` again with "
            f"the worksheet as --roster. If that gives no time, fill in its row in {sheet}."
        )
    return f"{lacking}. Fill in its row in {sheet}."
