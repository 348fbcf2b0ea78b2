"""An assignment's notebooks and cells in the gradebook, also once grading has begun."""

import json
from typing import Any

from nbformat import NotebookNode
from nbgrader import api, utils
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import Entries, notebooks_of
from logitlab.support.errors import CourseError


def save_structure(course: Course, assignment: str, notebooks: dict[str, NotebookNode]) -> None:
    def save(session: Session) -> None:
        stored = session.scalar(select(api.Assignment).filter_by(name=assignment))
        if stored is None:
            course_id = course.directory.course_id or "default_course"
            session.merge(api.Course(id=course_id))
            stored = api.Assignment(assignment, course_id=course_id)
            session.add(stored)
        Entries(session, notebooks_of(assignment)).save()  # Notes each mark's present maximum.
        known = {notebook.name: notebook for notebook in stored.notebooks}
        for name in known.keys() - notebooks.keys():
            _save_cells(session, known[name], [])
            session.execute(delete(api.SubmittedNotebook).filter_by(notebook_id=known[name].id))
            session.delete(known[name])
        for name, content in notebooks.items():
            if name not in known:
                known[name] = api.Notebook(name=name, assignment=stored)
                session.add(known[name])
                for submission in stored.submissions:
                    session.add(api.SubmittedNotebook(notebook=known[name], assignment=submission))
            known[name].kernelspec = json.dumps(content.metadata.get("kernelspec", {}))
            _save_cells(session, known[name], content.cells)
        session.flush()
        Entries(session, notebooks_of(assignment)).save()

    transact(course, save)


def _save_cells(session: Session, notebook: api.Notebook, cells: list[NotebookNode]) -> None:
    rows = [*notebook.grade_cells, *notebook.solution_cells, *notebook.task_cells]
    known = {(type(row), row.name): row for row in [*rows, *notebook.source_cells]}
    for cell in cells:
        for table, values in _rows(cell).items():
            name = cell.metadata.nbgrader.grade_id
            row = known.pop((table, name), None)
            if row is None:
                row = table(id=api.new_uuid(), name=name, notebook=notebook, **values)
                session.add(row)
                _add_blanks(session, row)
            for column, value in values.items():
                setattr(row, column, value)
    for row in known.values():
        _remove(session, row)


def _rows(cell: NotebookNode) -> dict[type, dict[str, Any]]:
    rows: dict[type, dict[str, Any]] = {}
    settings = cell.metadata.get("nbgrader", {})
    graded = {"max_score": float(settings.get("points", 0)), "cell_type": cell.cell_type}
    if utils.is_grade(cell):
        rows[api.GradeCell] = graded
    if utils.is_task(cell):
        rows[api.TaskCell] = graded
    if utils.is_solution(cell):
        rows[api.SolutionCell] = {}
    if rows or utils.is_locked(cell):
        rows[api.SourceCell] = {
            "cell_type": cell.cell_type,
            "locked": utils.is_locked(cell),
            "source": cell.source,
            "checksum": settings.get("checksum"),
        }
    return rows


def tables_for(cell: Any) -> list[Any]:
    """The tables in which each submission has a row for this cell."""
    return {
        api.GradeCell: [api.Grade],
        api.SolutionCell: [api.Comment],
        api.TaskCell: [api.Grade, api.Comment],
    }.get(type(cell), [])


def _add_blanks(session: Session, cell: Any) -> None:
    for table in tables_for(cell):
        for submission in cell.notebook.submissions:
            session.add(table(cell_id=cell.id, notebook=submission))


def _remove(session: Session, cell: Any) -> None:
    for table in tables_for(cell):
        for row in session.scalars(select(table).filter_by(cell_id=cell.id)):
            by_hand = ("manual_score", "extra_credit", "manual_comment")
            if any(getattr(row, column, None) not in (None, "") for column in by_hand):
                raise CourseError(
                    f"The cell {cell.name} is gone from {cell.notebook.name}.ipynb, but "
                    f"{row.student.id} has a mark or comment made by hand on it. Put the cell "
                    "back with that id, or clear that work in the formgrader."
                )
            session.delete(row)
    session.delete(cell)
