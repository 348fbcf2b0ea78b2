"""Marks, extra credit and comments entered by hand, each tied to one version and one maximum.

The formgrader knows nothing of versions, so an entry that is new to us was made on the work that
is in autograded/. When that work or its maximum changes, `needs_manual_grade` is set, and whoever
clears it confirms all that is entered there.
"""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from nbgrader import api
from sqlalchemy import (
    Boolean,
    Column,
    Float,
    String,
    Table,
    Text,
    bindparam,
    delete,
    insert,
    select,
    union_all,
    update,
)
from sqlalchemy import Select as Query
from sqlalchemy.orm import Session

from logitlab.gradebook.connection import OWN_TABLES
from logitlab.support.files import digest

STAMPS = Table(
    "logitlab_entry",
    OWN_TABLES,
    Column("id", String(32), primary_key=True),
    Column("notebook_id", String(32), index=True),
    Column("grade_id", String(32)),
    Column("content", Text),
    Column("points", Float),
    Column("auto", Float),
    Column("work", String(64)),
    Column("files", String(64)),
    Column("work_changed", Boolean),
    Column("flagged", Boolean),
)
GRADES, COMMENTS = api.Grade.__table__, api.Comment.__table__
Notebooks = Query[Any] | Collection[str]
"""Ids of submitted notebooks."""


@dataclass(frozen=True, slots=True)
class Stamp:
    """What one entry was made on."""

    id: str
    """That of its row among nbgrader's grades or comments."""
    notebook_id: str
    grade_id: str | None
    """The grade that is flagged when it needs a second look."""
    content: str
    points: float | None = None
    auto: float | None = None
    work: str | None = None
    """A digest of the answer. None stands for the version in autograded/, and "" for unknown."""
    files: str | None = None
    work_changed: bool = False
    flagged: bool = False

    @property
    def is_comment(self) -> bool:
        return self.id != self.grade_id

    def compared(self, work: str, files: str) -> "Stamp":
        """The same files are the same work, even if the tests now score them otherwise."""
        same = bool(work and work == self.work or files and files == self.files)
        return replace(self, work_changed=not same)


class Entries:
    """What is entered by hand in some submitted notebooks. Change `stamps`, then `save`."""

    def __init__(self, session: Session, notebooks: Notebooks) -> None:
        self._session, self.notebooks = session, notebooks
        submitted, cells = api.SubmittedNotebook.__table__, api.BaseCell.__table__
        masters = select(submitted.c.notebook_id).where(submitted.c.id.in_(notebooks))
        self._cells = select(cells.c.id).where(cells.c.notebook_id.in_(masters))
        self.grades = {row.id: row for row in self._rows(GRADES)}
        self.comments = {row.id: row for row in self._rows(COMMENTS)}
        self.points = self._read_points()
        self._stored = {row.id: Stamp(*row) for row in self._rows(STAMPS)}
        self._flagged = {stamp.grade_id for stamp in self._stored.values() if stamp.flagged}
        self.stamps = {stamp.id: stamp for stamp in (*self._of_grades(), *self._of_comments())}

    def cell_of(self, stamp: Stamp) -> str:
        return (self.comments if stamp.is_comment else self.grades)[stamp.id].cell_id

    def is_outdated(self, stamp: Stamp) -> bool:
        return stamp.work_changed or self.has_other_maximum(stamp)

    def has_other_maximum(self, stamp: Stamp) -> bool:
        return not stamp.is_comment and stamp.points != self.points[self.grades[stamp.id].cell_id]

    def needs_marking(self, grade: Any, outdated: bool) -> bool:
        if grade.id not in self._flagged:
            return outdated or grade.needs_manual_grade
        return outdated or grade.manual_score is None and grade.auto_score is None

    def save(self) -> None:
        """Flag each grade that has an outdated entry, and lift our flag from the others."""
        outdated = {stamp.grade_id for stamp in self.stamps.values() if self.is_outdated(stamp)}
        for grade in (self.grades[key] for key in (outdated | self._flagged) & self.grades.keys()):
            flag = self.needs_marking(grade, grade.id in outdated)
            if flag != grade.needs_manual_grade:
                change = update(GRADES).filter_by(id=grade.id).values(needs_manual_grade=flag)
                self._session.execute(change)

        stamps = {
            replace(stamp, flagged=stamp.grade_id in outdated) for stamp in self.stamps.values()
        }
        stored = set(self._stored.values())
        if gone := [{"key": stamp.id} for stamp in stored - stamps]:
            self._session.execute(delete(STAMPS).where(STAMPS.c.id == bindparam("key")), gone)
        if new := [asdict(stamp) for stamp in stamps - stored]:
            self._session.execute(insert(STAMPS), new)

    def reread_scores(self) -> None:
        """Call it between a change to automatic scores or maximums, and `save`."""
        self.grades = {row.id: row for row in self._rows(GRADES)}
        self.points = self._read_points()

    def _rows(self, table: Table) -> Iterator[Any]:
        query = select(table).where(table.c.notebook_id.in_(self.notebooks))
        if table is not STAMPS:
            # nbgrader's index begins with the cell, so without one the whole table is scanned.
            query = query.where(table.c.cell_id.in_(self._cells))
        return iter(self._session.connection().execute(query))

    def _read_points(self) -> dict[str, float]:
        tables = api.GradeCell.__table__, api.TaskCell.__table__
        query = union_all(*(select(table.c.id, table.c.max_score) for table in tables))
        return {cell.id: cell.max_score for cell in self._session.connection().execute(query)}

    def _of_grades(self) -> Iterator[Stamp]:
        for grade in self.grades.values():
            if grade.manual_score is None and not grade.extra_credit:
                continue
            content = repr((grade.manual_score, grade.extra_credit or 0))
            points, stored = self.points[grade.cell_id], self._stored.get(grade.id)
            new = Stamp(grade.id, grade.notebook_id, grade.id, content, points, grade.auto_score)
            if stored and stored.flagged:
                yield replace(stored, content=content) if grade.needs_manual_grade else new
            elif grade.needs_manual_grade and grade.manual_score is not None:
                # Another program's regrade set the flag, and kept no note of the older work.
                yield replace(new, work="", work_changed=True)
            elif stored and stored.content == content:
                yield stored
            else:
                yield replace(new, points=None) if (grade.manual_score or 0) > points else new

    def _of_comments(self) -> Iterator[Stamp]:
        for comment in self.comments.values():
            if not comment.manual_comment:
                continue
            content, stored = digest([comment.manual_comment]), self._stored.get(comment.id)
            if stored and stored.content == content and not self._was_confirmed(stored):
                yield stored
            else:
                yield Stamp(comment.id, comment.notebook_id, None, content)

    def _was_confirmed(self, stamp: Stamp) -> bool:
        grade = self.grades.get(stamp.grade_id)
        return bool(stamp.flagged and grade and not grade.needs_manual_grade)


def notebooks_of(assignment: str, student: str | None = None) -> Query[Any]:
    query = (
        select(api.SubmittedNotebook.id)
        .join(api.SubmittedNotebook.assignment)
        .join(api.SubmittedAssignment.assignment)
        .join(api.SubmittedNotebook.notebook)
        .where(api.Assignment.name == assignment, api.Notebook.assignment_id == api.Assignment.id)
    )
    return query if student is None else query.where(api.SubmittedAssignment.student_id == student)
