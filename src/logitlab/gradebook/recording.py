"""Putting grading's results into the gradebook. Work done by hand is never overwritten."""

from collections.abc import Container, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from nbgrader import api
from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.record import CellResult, Record
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import Entries
from logitlab.gradebook.marks import CellKey, cells_of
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
        entries = Entries(session, list(notebooks.values()))
        results = {(result.notebook, result.cell): result for result in record.results}
        for table, rows in ((api.Grade, entries.grades), (api.Comment, entries.comments)):
            stored = {row.cell_id: row for row in rows.values()}
            new, changed = [], []
            for key, cell_id in self._cells[table].items():
                row = stored.get(cell_id)
                values = _values(table, results.get(key), getattr(row, "manual_score", None))
                if row:
                    changed.append(values | {"row": row.id})
                else:
                    new.append(values | {"cell_id": cell_id, "notebook_id": notebooks[key[0]]})
            columns = table.__table__
            if new:
                session.execute(insert(columns), new)
            if changed:
                session.execute(update(columns).where(columns.c.id == bindparam("row")), changed)
        if entries.grades:
            entries.reread_scores()
            self._compare(entries, record, previous or Record(""))
            entries.save()

    def _compare(self, entries: Entries, record: Record, previous: Record) -> None:
        keys = {cell: key for cells in self._cells.values() for key, cell in cells.items()}
        grades = {keys[grade.cell_id]: grade.id for grade in entries.grades.values()}
        on_unknown_work = {stamp.id for stamp in entries.stamps.values() if stamp.work == ""}
        for stamp in list(entries.stamps.values()):
            key = keys[entries.cell_of(stamp)]
            before, now = result_for(previous, key), result_for(record, key)
            stamp = replace(stamp, grade_id=grades.get(graded_with(record, key, grades)))
            if before.marked_on and stamp.grade_id in on_unknown_work:
                # Format 1 of the record kept this for a mark that awaited a second look.
                stamp = replace(stamp, work=before.marked_on, files=None)
            elif stamp.work is None:
                stamp = replace(stamp, work=before.work, files=stamp.files or previous.files)
            entries.stamps[stamp.id] = stamp.compared(now.work, record.files)


def result_for(record: Record, key: CellKey) -> CellResult:
    found = (result for result in record.results if (result.notebook, result.cell) == key)
    return next(found, CellResult(*key, None))


def graded_with(record: Record, key: CellKey, graded: Container[CellKey]) -> CellKey:
    """The cell that carries this one's mark: itself or, for code, its first test."""
    tests = (
        (each.notebook, each.cell) for each in record.results if (each.notebook, each.answer) == key
    )
    return key if key in graded else next(tests, key)


def _values(table: Any, result: CellResult | None, manual: float | None) -> dict[str, Any]:
    if table is api.Comment:
        return {"auto_comment": NO_RESPONSE if result and result.blank else None}
    score = result.score if result else None
    return {"auto_score": score, "needs_manual_grade": score is None and manual is None}


def _ensure(session: Session, model: Any, **identity: str) -> str:
    """The id of the row with these values, which is added if need be."""
    table = model.__table__
    if found := session.scalar(select(table.c.id).filter_by(**identity)):
        return found
    row = {"id": api.new_uuid()} | identity
    session.execute(insert(table), row)
    return row["id"]
