"""Working out a class's late penalties, and saving them where nbgrader looks for them."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from nbgrader import api
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.course.receipt import Receipt, read_receipt
from logitlab.course.submission import TIMESTAMP_FILE
from logitlab.gradebook.late.lateness import HandIn, Lateness, lateness_of
from logitlab.gradebook.late.overrides import LateOverrides
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.late.sheet import LateSheet
from logitlab.gradebook.marks import Marks
from logitlab.gradebook.store import submitted_notebooks
from logitlab.gradebook.tables import update_by_id
from logitlab.support.errors import CourseError
from logitlab.support.times import parse_time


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


def due_date(session: Session, course: Course, assignment: str) -> datetime | None:
    stored = session.scalar(select(api.Assignment.duedate).filter_by(name=assignment))
    return Deadlines.of(course).due_time(assignment, stored)


def read_hand_ins(session: Session, course: Course, assignment: str) -> dict[str, HandIn]:
    """Return when and how each submission in the gradebook was handed in."""
    table = api.SubmittedAssignment
    query = select(table.student_id, table.timestamp, table.extension).join(table.assignment)
    return {
        student: read_hand_in(course.submitted(student, assignment), time, extension)
        for student, time, extension in session.execute(
            query.where(api.Assignment.name == assignment)
        )
    }


def read_hand_in(folder: Path, stored: datetime | None = None, extension: Any = None) -> HandIn:
    receipt = Receipt()
    try:
        receipt = read_receipt(folder)
        return HandIn(receipt, read_timestamp(folder) or stored, extension)
    except CourseError as error:
        return HandIn(receipt, None, extension, problem=str(error))


def lateness_of_class(
    course: Course,
    assignment: str,
    due: datetime | None,
    hand_ins: Mapping[str, HandIn],
    students: dict[str, Person],
) -> tuple[dict[str, Lateness], list[str]]:
    """Return each submission's lateness, and a warning for each id that fits no student."""
    settings, sheet = Deadlines.of(course), LateSheet(course, assignment)
    # Overrides aren't copied to the gradebook, so that deleting one undoes it.
    overrides = LateOverrides(
        students, {student: each.receipt for student, each in hand_ins.items()}
    )
    overrides.add_settings(settings, assignment, due)
    overrides.add_sheet(sheet, settings.timezone, due)

    # A mistyped id may be meant for anyone who is late.
    unknown, lateness = overrides.unknown_ids.values(), {}
    doubt = f"its penalty waits on an id that fits no student: {', '.join(unknown)}"
    for student, hand_in in hand_ins.items():
        late = lateness_of(hand_in, overrides.of[student], due, settings, sheet.name)
        lateness[student] = replace(
            late,
            doubt=doubt if unknown and overrides.of[student].days is None else "",
            needs_row=late.undecided and student not in overrides.asked,
        )
    return lateness, [f"No such student has this id: {where}." for where in unknown]


def apply_penalty(settings: Deadlines, student: str, marks: Marks, late: Lateness) -> Lateness:
    """Set `marks.penalty`, and return the lateness with the rule that was applied."""
    is_nbgraders = marks.penalty and marks.inputs is None and late.days
    if settings.penalises or not is_nbgraders:
        marks.penalty = settings.penalty(student, late.by, marks)
        late = replace(late, rule=settings.rule(late.by))
    marks.penalty = min(marks.penalty, marks.earned)
    return late


def save_penalties(
    session: Session, course: Course, assignment: str, marks: Mapping[str, Marks]
) -> None:
    """Save the due date, and each notebook's share of its student's penalty."""
    due = due_date(session, course, assignment)
    session.execute(update(api.Assignment).filter_by(name=assignment).values(duedate=due))
    changes = []
    for row in session.execute(submitted_notebooks(assignment)):
        if own := marks.get(row.student_id):
            share = own.penalty * (own.by_notebook[row.name] / own.earned) if own.penalty else None
            if share != row.late_submission_penalty:
                changes.append({"row": row.id, "late_submission_penalty": share})
    update_by_id(session, api.SubmittedNotebook.__table__, changes)
