"""Putting grading's results into the gradebook. Work done by hand is never overwritten."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from nbgrader import api
from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.record import CellResult, Record
from logitlab.gradebook.connection import transact
from logitlab.gradebook.marks import cells_of
from logitlab.gradebook.structure import tables_for

NO_RESPONSE = "No response."


class Recorder:
    def __init__(self, course: Course, assignment: str) -> None:
        self._course = course

        def read_structure(session: Session) -> None:
            stored = session.scalars(select(api.Assignment).filter_by(name=assignment)).one()
            self._assignment_id = stored.id
            self._notebooks = {notebook.name: notebook.id for notebook in stored.notebooks}
            self._cells: dict[Any, dict[tuple[str, str], str]] = {api.Grade: {}, api.Comment: {}}
            for cell in cells_of(session, assignment):
                for table in tables_for(cell):
                    self._cells[table][cell.notebook.name, cell.name] = cell.id

        transact(course, read_structure)

    def record(self, student: str, record: Record, previous: Record | None) -> None:
        """All of one student's results, or none of them."""
        transact(self._course, lambda session: self._write(session, student, record, previous))

    def save_timestamps(self, timestamps: Mapping[str, datetime | None]) -> None:
        table = api.SubmittedAssignment

        def save(session: Session) -> None:
            query = select(table.id, table.student_id, table.timestamp)
            rows = session.execute(query.filter_by(assignment_id=self._assignment_id))
            changes = [
                {"id": row_id, "timestamp": timestamps[student]}
                for row_id, student, stored in rows
                if timestamps.get(student, stored) != stored
            ]
            if changes:
                session.execute(update(table), changes)

        transact(self._course, save)

    def _write(
        self, session: Session, student: str, record: Record, previous: Record | None
    ) -> None:
        _ensure(session, api.Student, id=student)
        submission = _ensure(
            session, api.SubmittedAssignment, assignment_id=self._assignment_id, student_id=student
        )
        notebooks = {
            name: _ensure(session, api.SubmittedNotebook, assignment_id=submission, notebook_id=key)
            for name, key in self._notebooks.items()
        }
        earlier = {(r.notebook, r.cell): r for r in previous.results} if previous else {}
        results = {(result.notebook, result.cell): result for result in record.results}

        for table, cells in self._cells.items():
            columns = table.__table__
            query = select(columns).where(
                columns.c.cell_id.in_(cells.values()), columns.c.notebook_id.in_(notebooks.values())
            )
            stored = {row.cell_id: row for row in session.execute(query)}
            new, changed = [], []
            for key, cell_id in cells.items():
                result, row = results.get(key), stored.get(cell_id)
                values: dict[str, Any]
                if table is api.Comment:
                    values = {"auto_comment": NO_RESPONSE if result and result.blank else None}
                else:
                    values = _grade_values(results[key], row, earlier.get(key))
                if row:
                    changed.append(values | {"row": row.id})
                else:
                    new.append(values | {"cell_id": cell_id, "notebook_id": notebooks[key[0]]})
            if new:
                session.execute(insert(columns), new)
            if changed:
                session.execute(update(columns).where(columns.c.id == bindparam("row")), changed)


def _grade_values(result: CellResult, row: Any, earlier: CellResult | None) -> dict[str, Any]:
    needs_marking = result.score is None
    if row and row.manual_score is not None:
        if earlier:
            # A mark that still waits for a second look was given for work older yet.
            result.marked_on = earlier.marked_on if row.needs_manual_grade else earlier.work
        needs_marking = not earlier or result.marked_on != result.work
    return {"auto_score": result.score, "needs_manual_grade": needs_marking}


def _ensure(session: Session, model: Any, **identity: str) -> str:
    """The id of the row with these values, which is added if need be."""
    table = model.__table__
    if found := session.scalar(select(table.c.id).filter_by(**identity)):
        return found
    row = {"id": api.new_uuid()} | identity
    session.execute(insert(table), row)
    return row["id"]
