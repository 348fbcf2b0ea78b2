"""Due dates, extensions and the late penalty that follows from them."""

import difflib
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from nbgrader import api
from sqlalchemy import select, update
from sqlalchemy.orm import Session
from traitlets import Dict, Enum, Float, Unicode
from traitlets.config import Configurable

from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.course.people import MOODLE
from logitlab.course.receipt import Receipt, read_receipt
from logitlab.course.submission import TIMESTAMP_FILE
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import Entries, notebooks_of
from logitlab.gradebook.marks import Marks, marks_from
from logitlab.support.errors import CourseError
from logitlab.support.times import find_zone, parse_span, parse_time

DAY = timedelta(days=1)


class Deadlines(Configurable):
    timezone = Unicode("", help="The zone of any time that names none.").tag(config=True)
    due = Dict(value_trait=Unicode(), help="Assignment: its due time.").tag(config=True)
    extensions = Dict(
        value_trait=Dict(value_trait=Unicode()),
        help="Assignment: {student: a new due time, or a span such as '2 days'}.",
    ).tag(config=True)
    days_late = Dict(
        value_trait=Dict(value_trait=Float(min=0, max=10_000)),
        help="Assignment: {student: days late}. This overrides whatever else is known.",
    ).tag(config=True)
    percent_per_day = Float(0, min=0, max=100, help="For each day begun.").tag(config=True)
    max_percent = Float(100, min=0, max=100, help="The largest penalty.").tag(config=True)
    percent_of = Enum(["earned", "possible"], "earned", help="Which points.").tag(config=True)
    grace_minutes = Float(0, min=0, max=100_000, help="Lateness let off.").tag(config=True)

    @classmethod
    def of(cls, course: Course) -> "Deadlines":
        settings, written = course.settings(cls), course.config.get("Deadlines", {})
        named = {*settings.due, *settings.extensions, *settings.days_late}
        if strays := named.difference(course.assignments()):
            raise CourseError(f"{CONFIG_FILE}: c.Deadlines names no assignment: {strays.pop()!r}.")
        try:
            find_zone(settings.timezone or "UTC")
        except ValueError as error:
            raise CourseError(f"{CONFIG_FILE}: c.Deadlines.timezone {error}.") from None
        for name in ("percent_per_day", "max_percent"):
            if 0 < (value := getattr(settings, name)) < 1:
                raise CourseError(
                    f"{CONFIG_FILE}: c.Deadlines.{name} is a percentage, so {value:g} is less "
                    f"than 1%. For {value * 100:g}%, write {value * 100:g}."
                )
        nbgrader_policy = course.config.get("LateSubmissionPlugin", {}).get("penalty_method")
        if nbgrader_policy == "zero" and "percent_per_day" not in written:
            settings.percent_per_day = 100
        if "plugin_class" in course.config.get("AssignLatePenalties", {}):
            raise CourseError(
                f"{CONFIG_FILE}: logitlab doesn't run c.AssignLatePenalties.plugin_class. "
                "State the policy with c.Deadlines.percent_per_day instead."
            )
        return settings

    @property
    def penalises(self) -> bool:
        return self.percent_per_day > 0 and self.max_percent > 0

    def time(self, text: str, setting: str) -> datetime:
        try:
            return parse_time(text, self.timezone)
        except ValueError as error:
            raise CourseError(f"{CONFIG_FILE}: c.Deadlines.{setting}: {text!r} {error}.") from None

    def extended(self, assignment: str, due: datetime | None) -> dict[str, datetime]:
        """The due time of each student who has an extension in the config."""
        times = {}
        for student, text in self.extensions.get(assignment, {}).items():
            if (span := parse_span(text)) is None:
                times[str(student)] = self.time(text, "extensions")
            elif due:
                times[str(student)] = due + span
            else:
                raise CourseError(
                    f"{CONFIG_FILE}: {student} has {text} more, but {assignment} has no due date."
                )
        return times

    def penalty(self, days: int, marks: Marks) -> float:
        percent = min(self.max_percent, days * self.percent_per_day)
        base = marks.earned if self.percent_of == "earned" else marks.points
        return max(0, min(marks.earned, base * percent / 100))


@dataclass(frozen=True)
class Lateness:
    days: int = 0
    """Days begun after the student's own due time."""
    note: str = ""
    undecided: bool = False
    """A penalty may be owed, but its size is unknown, so the mark isn't final."""
    doubt: str = ""
    """Why a penalty that was worked out may not be owed."""


def read_timestamp(folder: Path) -> datetime | None:
    path = folder / TIMESTAMP_FILE
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
    try:
        return parse_time(text, "UTC")
    except ValueError as error:
        raise CourseError(f"{path}: {text.strip()[:60]!r} {error}.") from None


def settled_marks(course: Course, assignment: str) -> tuple[dict[str, Marks], dict[str, Lateness]]:
    """Update the gradebook's due date and penalties, and return the marks that result.

    An id that the config names but the gradebook doesn't know gets a `Lateness` too.
    """
    settings = Deadlines.of(course)

    def settle(session: Session) -> tuple[dict[str, Marks], dict[str, Lateness]]:
        stored = session.scalar(select(api.Assignment).filter_by(name=assignment))
        if stored is None:
            return {}, {}
        if (written := settings.due.get(assignment)) is not None:
            stored.duedate = settings.time(written, "due") if written else None
        lateness = _lateness_of_class(course, session, stored, settings)
        entries = Entries(session, notebooks_of(assignment))
        entries.save()
        marks = marks_from(session, assignment, entries)
        for student, each in marks.items():
            each.penalty = settings.penalty(lateness[student].days, each) or 0
        _save_penalties(session, stored, marks)
        return marks, lateness

    return transact(course, settle)


def _lateness_of_class(
    course: Course, session: Session, assignment: api.Assignment, settings: Deadlines
) -> dict[str, Lateness]:
    # The config's extensions aren't copied to the gradebook, so that deleting one undoes it.
    extended = settings.extended(assignment.name, assignment.duedate)
    stated = {str(who): days for who, days in settings.days_late.get(assignment.name, {}).items()}
    known = set(session.scalars(select(api.Student.id)))
    unknown = {who: _suggestion(who, known) for who in sorted({*extended, *stated} - known)}
    stray = "c.Deadlines names this id, but the gradebook has no such student"
    lateness = {who: Lateness(note=f"{stray}{hint}.") for who, hint in unknown.items()}
    # A mistyped id may be meant for anyone who is late.
    strays = ", ".join(f"{who}{hint}" for who, hint in unknown.items())
    doubt = strays and f"its penalty waits until c.Deadlines names no unknown id: {strays}"
    table = api.SubmittedAssignment
    rows = select(table.student_id, table.timestamp, table.extension)
    for student, time, extension in session.execute(rows.filter_by(assignment_id=assignment.id)):
        if student in stated:
            lateness[student] = Lateness(math.ceil(stated[student]))
            continue
        folder = course.submitted(student, assignment.name)
        try:
            receipt, time = read_receipt(folder), read_timestamp(folder) or time
        except CourseError as error:
            lateness[student] = Lateness(note=str(error), undecided=settings.penalises)
            continue
        own_due = (
            extended.get(student)
            or (assignment.duedate and extension and assignment.duedate + extension)
            or (receipt.extension and datetime.fromisoformat(receipt.extension))
        )
        due = own_due or assignment.duedate
        late = _lateness(receipt, time, due, bool(own_due), settings)
        lateness[student] = replace(late, doubt=doubt)
    return lateness


def _suggestion(unknown: str, known: set[str]) -> str:
    ids = {student.casefold(): student for student in sorted(known)}
    # A login is too short to count as close to its own email address.
    short = {folded.partition("@")[0]: student for folded, student in ids.items()}
    spellings = short | ids
    close = difflib.get_close_matches(unknown.casefold(), spellings, n=1)
    return f" (the closest is {spellings[close[0]]})" if close else ""


def _lateness(
    receipt: Receipt,
    time: datetime | None,
    due: datetime | None,
    extended: bool,
    settings: Deadlines,
) -> Lateness:
    if time and due:
        let_off = time - due <= timedelta(minutes=settings.grace_minutes)
        return Lateness(0 if let_off else math.ceil((time - due) / DAY))
    if receipt.late:
        flat = settings.penalises and settings.percent_per_day >= settings.max_percent
        if flat and not (extended or settings.grace_minutes):
            return Lateness(days=1)
        lacking = "the assignment has no due date" if time else "gives no time"
        action = "Set c.Deadlines.days_late." if settings.penalises else "No penalty is set."
        if receipt.system == MOODLE and receipt.modified and not time and settings.penalises:
            lacking = "its time wasn't read when it was collected"
            first = "Run" if settings.timezone else "Set c.Deadlines.timezone, then run"
            action = (
                f"{first} `logitlab collect` again with the worksheet as --roster. "
                "If that gives no time, set c.Deadlines.days_late."
            )
        note = f"{receipt.system} marks it late, but {lacking}. {action}"
        return Lateness(note=note, undecided=settings.penalises)
    if settings.penalises and due and receipt.late is None:
        return Lateness(note="Its time of submission is unknown, so it has no late penalty.")
    return Lateness()


def _save_penalties(session: Session, assignment: api.Assignment, marks: dict[str, Marks]) -> None:
    """nbgrader keeps a penalty for each notebook, so each takes its share of the student's."""
    table = api.SubmittedNotebook
    names = {notebook.id: notebook.name for notebook in assignment.notebooks}
    rows = (
        select(
            table.id,
            table.notebook_id,
            table.late_submission_penalty,
            api.SubmittedAssignment.student_id,
        )
        .join(table.assignment)
        .where(api.SubmittedAssignment.assignment_id == assignment.id)
    )
    changes: list[dict[str, Any]] = []
    for row, notebook, old, student in session.execute(rows):
        share = _shares(marks[student])[names[notebook]] if marks[student].penalty else None
        if share != old:
            changes.append({"id": row, "late_submission_penalty": share})
    if changes:
        session.execute(update(table), changes)


def _shares(marks: Marks) -> dict[str, float]:
    earned: dict[str, float] = defaultdict(float)
    for (notebook, _), cell in marks.cells.items():
        earned[notebook] += cell.score or 0
    shares = {name: marks.penalty * (points / marks.earned) for name, points in earned.items()}
    return defaultdict(float, shares)
