"""The marks of a class, as they stand in the gradebook."""

from collections import defaultdict
from dataclasses import dataclass, field

from nbgrader import api
from sqlalchemy import select
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import Entries, notebooks_of
from logitlab.support.sheet import number

CellKey = tuple[str, str]
"""A notebook's name and a cell's grade id."""
OLDER_WORK, OTHER_MAXIMUM = "on an older version", "out of another maximum"


@dataclass(frozen=True, slots=True)
class CellMark:
    points: float
    auto: float | None
    manual: float | None
    extra: float | None
    needs_marking: bool
    second_look: str = ""
    """Why something entered here by hand no longer counts as final, if it doesn't."""
    overtaken: bool = False
    """The tests have risen above a mark that was set by hand, on the same work."""

    @property
    def score(self) -> float | None:
        base = self.auto if self.manual is None else self.manual
        return None if base is None else base + (self.extra or 0)

    @property
    def outdated(self) -> bool:
        return bool(self.second_look)


@dataclass
class Marks:
    cells: dict[CellKey, CellMark] = field(default_factory=dict)
    comments: dict[CellKey, str] = field(default_factory=dict)
    penalty: float = 0
    outdated_comments: set[CellKey] = field(default_factory=set)
    """Those written on an older version of the work."""

    @property
    def points(self) -> float:
        return sum(cell.points for cell in self.cells.values())

    @property
    def earned(self) -> float:
        return sum(cell.score or 0 for cell in self.cells.values())

    @property
    def by_notebook(self) -> dict[str, float]:
        earned: dict[str, float] = defaultdict(float)
        for (notebook, _), cell in self.cells.items():
            earned[notebook] += cell.score or 0
        return earned

    @property
    def total(self) -> float:
        return max(0, self.earned - self.penalty)

    @property
    def taken_off(self) -> float:
        """The penalty as the difference of the rounded figures, so that what is shown adds up."""
        return float(number(self.earned)) - float(number(self.total))

    @property
    def to_mark(self) -> int:
        return sum(cell.needs_marking for cell in self.cells.values())


def read_marks(course: Course, assignment: str) -> dict[str, Marks]:
    """Marks by student id, for everyone who has a submission in the gradebook."""
    return transact(course, lambda session: marks_in(session, assignment))


def marks_in(session: Session, assignment: str, student: str | None = None) -> dict[str, Marks]:
    return marks_from(session, assignment, Entries(session, notebooks_of(assignment, student)))


def marks_from(session: Session, assignment: str, entries: Entries) -> dict[str, Marks]:
    # nbgrader's own totals scan the whole grade table once for each student.
    marks: dict[str, Marks] = {}
    owners: dict[str, Marks] = {}
    table = api.SubmittedNotebook
    notebooks = (
        select(table.id, api.SubmittedAssignment.student_id, table.late_submission_penalty)
        .join(table.assignment)
        .where(table.id.in_(entries.notebooks))
    )
    for notebook_id, student, penalty in session.execute(notebooks):
        owners[notebook_id] = marks.setdefault(student, Marks())
        owners[notebook_id].penalty += penalty or 0

    keys = keys_of(session, assignment)
    reasons = {
        stamp.grade_id: OLDER_WORK if stamp.work_changed else OTHER_MAXIMUM
        for stamp in filter(entries.is_outdated, entries.stamps.values())
    }
    for grade in entries.grades.values():
        auto, manual, stamp = grade.auto_score, grade.manual_score, entries.stamps.get(grade.id)
        owners[grade.notebook_id].cells[keys[grade.cell_id]] = CellMark(
            entries.points[grade.cell_id],
            auto,
            manual,
            grade.extra_credit,
            entries.needs_marking(grade, grade.id in reasons),
            reasons.get(grade.id, ""),
            bool(stamp and manual is not None and (auto or 0) > max(manual, stamp.auto or 0)),
        )
    for row in entries.comments.values():
        owner, key = owners[row.notebook_id], keys[row.cell_id]
        if comment := row.manual_comment or row.auto_comment:
            owner.comments[key] = comment
        if row.id in entries.stamps and entries.stamps[row.id].work_changed:
            owner.outdated_comments.add(key)
    return dict(sorted(marks.items()))


def graded_assignments(course: Course) -> dict[str, float]:
    """The maximum of each assignment that has submissions in the gradebook."""
    table = api.Assignment
    query = select(table.name, table.max_score).where(table.submissions.any())
    return transact(course, lambda session: {row[0]: row[1] for row in session.execute(query)})


def keys_of(session: Session, assignment: str) -> dict[str, CellKey]:
    """By the id that the gradebook has for each cell."""
    query = (
        select(api.BaseCell.id, api.Notebook.name, api.BaseCell.name)
        .join(api.BaseCell.notebook)
        .join(api.Notebook.assignment)
        .where(api.Assignment.name == assignment)
    )
    return {cell: (notebook, name) for cell, notebook, name in session.execute(query)}


def cells_of(session: Session, assignment: str) -> list[api.BaseCell]:
    query = select(api.BaseCell).join(api.BaseCell.notebook).join(api.Notebook.assignment)
    return list(session.scalars(query.where(api.Assignment.name == assignment)))
