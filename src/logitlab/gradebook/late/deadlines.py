"""Keeping the gradebook's due date and late penalties in step with the settings and the work."""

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
from logitlab.course.record import read_record
from logitlab.course.submission import TIMESTAMP_FILE
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import Entries, notebooks_of
from logitlab.gradebook.late.lateness import HandIn, Lateness, lateness_of
from logitlab.gradebook.late.overrides import Rulings
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.late.sheet import LateSheet
from logitlab.gradebook.marks import Marks, marks_from
from logitlab.gradebook.students import students_in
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


def due_date(course: Course, assignment: str) -> datetime | None:
    settings = Deadlines.of(course)
    query = select(api.Assignment.duedate).filter_by(name=assignment)
    return settings.due_time(assignment, transact(course, lambda session: session.scalar(query)))


def settled_marks(course: Course, assignment: str) -> tuple[dict[str, Marks], dict[str, Lateness]]:
    """Update the gradebook's due date, penalties and flags, and return the marks that result.

    An id that is given an extension but fits no student gets a `Lateness` too.
    """
    settings = Deadlines.of(course)

    def settle(session: Session) -> tuple[dict[str, Marks], dict[str, Lateness]]:
        stored = session.scalar(select(api.Assignment).filter_by(name=assignment))
        if stored is None:
            return {}, {}
        stored.duedate = settings.due_time(assignment, stored.duedate)
        lateness = _lateness_of_class(course, session, stored, settings)
        entries = Entries(session, notebooks_of(assignment))
        entries.save()
        marks = marks_from(session, assignment, entries)
        for student, each in marks.items():
            late = lateness[student]
            is_nbgraders = each.penalty and not read_record(course, student, assignment)
            if settings.penalises or not (is_nbgraders and late.days):
                each.penalty = settings.penalty(student, late.by, each)
                lateness[student] = replace(late, rule=settings.rule(late.by))
            each.penalty = min(each.penalty, each.earned)
        _save_penalties(session, stored, marks)
        return marks, lateness

    return transact(course, settle)


def _lateness_of_class(
    course: Course, session: Session, assignment: api.Assignment, settings: Deadlines
) -> dict[str, Lateness]:
    table = api.SubmittedAssignment
    rows = select(table.student_id, table.timestamp, table.extension)
    hand_ins = {
        student: _hand_in(course.submitted(student, assignment.name), time, extension)
        for student, time, extension in session.execute(rows.filter_by(assignment_id=assignment.id))
    }
    students = students_in(session)
    sheet = LateSheet(course, assignment.name)
    # Rulings aren't copied to the gradebook, so that deleting one undoes it.
    rulings = Rulings(students, {student: each.receipt for student, each in hand_ins.items()})
    rulings.add_settings(settings, assignment.name, assignment.duedate)
    rulings.add_sheet(sheet, settings.timezone, assignment.duedate)

    # A mistyped id may be meant for anyone who is late.
    doubt = f"its penalty waits on an id that fits no student: {', '.join(rulings.strays.values())}"
    lateness = {
        typed: Lateness(note=f"No such student has this id: {where}.")
        for typed, where in rulings.strays.items()
    }
    to_ask: list[tuple[Person, Receipt]] = []
    for student, hand_in in hand_ins.items():
        late = lateness_of(hand_in, rulings.of[student], assignment.duedate, settings, sheet.name)
        is_settled = rulings.of[student].days is not None or not rulings.strays
        lateness[student] = late if is_settled else replace(late, doubt=doubt)
        if late.undecided and student not in rulings.asked:
            to_ask.append((students.get(student) or Person(student), hand_in.receipt))
    sheet.ask_about(to_ask)
    return lateness


def _hand_in(folder: Path, stored: datetime | None, extension: Any) -> HandIn:
    try:
        return HandIn(read_receipt(folder), read_timestamp(folder) or stored, extension)
    except CourseError as error:
        return HandIn(Receipt(), None, extension, problem=str(error))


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
        own = marks[student]
        earned = own.by_notebook[names[notebook]]
        share = own.penalty * (earned / own.earned) if own.penalty else None
        if share != old:
            changes.append({"id": row, "late_submission_penalty": share})
    if changes:
        session.execute(update(table), changes)
