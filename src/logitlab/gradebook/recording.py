"""Putting grading's results into the gradebook. Work done by hand is never overwritten."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from nbgrader import api
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from logitlab.course.result import SubmissionResult
from logitlab.gradebook.store import MarkStore, gradebook_cells
from logitlab.gradebook.structure import add_blank_rows
from logitlab.gradebook.tables import update_by_id


def save_result(session: Session, assignment: str, student: str, result: SubmissionResult) -> None:
    """Store one student's automatic scores, with the version of the work that they are for."""
    assignment_id = session.scalar(select(api.Assignment.id).filter_by(name=assignment))
    _ensure(session, api.Student, id=student)
    owner = _ensure(
        session, api.SubmittedAssignment, assignment_id=assignment_id, student_id=student
    )
    notebooks = session.scalars(select(api.Notebook.id).filter_by(assignment_id=assignment_id))
    submitted = [
        (_ensure(session, api.SubmittedNotebook, assignment_id=owner, notebook_id=each), each)
        for each in notebooks.all()
    ]
    add_blank_rows(session, gradebook_cells(session, assignment), submitted)
    store = MarkStore(session, assignment, [student])
    store.set_result(student, result)
    store.save()


def save_timestamps(
    session: Session, assignment: str, times: Mapping[str, datetime | None]
) -> None:
    table = api.SubmittedAssignment
    query = select(table.id, table.student_id, table.timestamp).join(table.assignment)
    changes = [
        {"row": row_id, "timestamp": times[student]}
        for row_id, student, stored in session.execute(
            query.where(api.Assignment.name == assignment)
        )
        if times.get(student, stored) != stored
    ]
    update_by_id(session, table.__table__, changes)


def _ensure(session: Session, model: Any, **identity: Any) -> str:
    """Return the id of the row with these values, which is added if need be."""
    table = model.__table__
    if found := session.scalar(select(table.c.id).filter_by(**identity)):
        return found
    row = {"id": api.new_uuid()} | identity
    session.execute(insert(table), row)
    return row["id"]
