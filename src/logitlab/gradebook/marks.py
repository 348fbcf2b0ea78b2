"""The marks of a class, as they stand in the gradebook."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from nbgrader import api
from sqlalchemy import select
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.gradebook.connection import transact

CellKey = tuple[str, str]
"""A notebook's name and a cell's grade id."""


@dataclass(frozen=True, slots=True)
class CellMark:
    points: float
    auto: float | None
    manual: float | None
    extra: float | None
    needs_marking: bool

    @property
    def score(self) -> float | None:
        base = self.auto if self.manual is None else self.manual
        return None if base is None else base + (self.extra or 0)

    @property
    def outdated(self) -> bool:
        """Marked by hand, but on an older version of the work."""
        return self.needs_marking and self.manual is not None


@dataclass
class Marks:
    cells: dict[CellKey, CellMark] = field(default_factory=dict)
    comments: dict[CellKey, str] = field(default_factory=dict)
    penalty: float = 0

    @property
    def points(self) -> float:
        return sum(cell.points for cell in self.cells.values())

    @property
    def earned(self) -> float:
        return sum(cell.score or 0 for cell in self.cells.values())

    @property
    def total(self) -> float:
        return max(0, self.earned - self.penalty)

    @property
    def to_mark(self) -> int:
        return sum(cell.needs_marking for cell in self.cells.values())


def read_marks(course: Course, assignment: str) -> dict[str, Marks]:
    """Marks by student id, for everyone who has a submission in the gradebook."""
    return transact(course, lambda session: marks_in(session, assignment))


def marks_in(session: Session, assignment: str) -> dict[str, Marks]:
    # nbgrader's own totals scan the whole grade table once for each student.
    marks: dict[str, Marks] = {}
    owners: dict[str, Marks] = {}
    notebooks = (
        select(
            api.SubmittedNotebook.id,
            api.SubmittedAssignment.student_id,
            api.SubmittedNotebook.late_submission_penalty,
        )
        .join(api.SubmittedNotebook.assignment)
        .join(api.SubmittedAssignment.assignment)
        .where(api.Assignment.name == assignment)
    )
    for notebook_id, student, penalty in session.execute(notebooks):
        owners[notebook_id] = marks.setdefault(student, Marks())
        owners[notebook_id].penalty += penalty or 0

    cells = {cell.id: cell for cell in cells_of(session, assignment)}
    keys = {cell.id: (cell.notebook.name, cell.name) for cell in cells.values()}
    points = {cell.id: getattr(cell, "max_score", 0) for cell in cells.values()}

    def rows(table: Any, *columns: Any) -> Iterator[Any]:
        query = select(table.notebook_id, table.cell_id, *columns).where(table.cell_id.in_(cells))
        return iter(session.connection().execute(query))

    grade = api.Grade
    for notebook_id, cell_id, *scores in rows(
        grade, grade.auto_score, grade.manual_score, grade.extra_credit, grade.needs_manual_grade
    ):
        owners[notebook_id].cells[keys[cell_id]] = CellMark(points[cell_id], *scores)
    for notebook_id, cell_id, comment in rows(api.Comment, api.Comment.comment):
        if comment:
            owners[notebook_id].comments[keys[cell_id]] = comment
    return dict(sorted(marks.items()))


def cells_of(session: Session, assignment: str) -> list[api.BaseCell]:
    query = select(api.BaseCell).join(api.BaseCell.notebook).join(api.Notebook.assignment)
    return list(session.scalars(query.where(api.Assignment.name == assignment)))
