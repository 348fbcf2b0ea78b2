"""One question's marks across the class: the items ticked, and the scores that follow."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from nbgrader import api
from sqlalchemy import ColumnElement, and_, bindparam, select
from sqlalchemy.orm import Session

from logitlab.gradebook.entries import COMMENTS, GRADES
from logitlab.gradebook.marks import CellKey, keys_of
from logitlab.gradebook.rubrics import Item, score_of
from logitlab.gradebook.tables import TICKS, about, put


class HandMark(NamedTuple):
    ticked: tuple[str, ...] = ()
    points: float | None = None
    """A score that was typed, here or in the formgrader. It stands whatever the rubric says."""
    comment: str = ""
    finished: bool = False
    outdated: bool = False
    """It was given for an older version of the work, or out of another maximum."""

    def score(self, items: list[Item], most: float) -> float | None:
        if self.points is None and (self.ticked or self.finished):
            return score_of(items, self.ticked, most)
        return self.points


@dataclass(slots=True)
class Place:
    """Where one student's mark for the question is kept, and what is there."""

    grade_id: str
    comment_id: str | None
    mark: HandMark
    marker: str
    auto: float | None
    manual: float | None
    extra: float | None
    waiting: bool


class QuestionMarks:
    def __init__(
        self, session: Session, assignment: str, key: CellKey, commented: str = ""
    ) -> None:
        """`commented` is the cell that holds its comments: a test uses its answer's."""
        self._session, self._about = session, about(assignment, key)
        ids = keys_of(session, assignment)
        self._cells = [cell for cell in ids if ids[cell] == key]
        self._comment_cells = [cell for cell in ids if ids[cell] == (key[0], commented or key[1])]

    def read(self, students: Collection[str] | None = None) -> dict[str, Place]:
        notebook, handed_in = api.SubmittedNotebook.__table__, api.SubmittedAssignment.__table__
        student, grade, ticks = handed_in.c.student_id, GRADES.c, TICKS.c
        its_comment = COMMENTS.c.cell_id.in_(self._comment_cells)
        query = (
            select(student, grade.id, grade.auto_score, grade.manual_score, grade.extra_credit)
            .add_columns(grade.needs_manual_grade, COMMENTS.c.id, COMMENTS.c.manual_comment)
            .add_columns(ticks.ticked, ticks.points, ticks.finished, ticks.marker, ticks.score)
            .select_from(GRADES)
            .join(notebook, notebook.c.id == grade.notebook_id)
            .join(handed_in, handed_in.c.id == notebook.c.assignment_id)
            .outerjoin(COMMENTS, and_(COMMENTS.c.notebook_id == grade.notebook_id, its_comment))
            .outerjoin(TICKS, and_(ticks.student == student, self._its_ticks))
            .where(grade.cell_id.in_(self._cells))
        )
        query = query if students is None else query.where(student.in_(students))
        return {row[0]: _place(*row[1:]) for row in self._session.connection().execute(query).all()}

    def write(
        self, places: dict[str, Place], mark: HandMark, score: float | None, marker: str
    ) -> None:
        """As the formgrader would, so the mark belongs to the work that is in autograded/."""
        grades = [
            {"row": place.grade_id, "needs_manual_grade": score is None and place.auto is None}
            for place in places.values()
        ]
        self._update(GRADES, grades, manual_score=score)
        comments = [{"row": place.comment_id} for place in places.values()]
        self._update(COMMENTS, comments, manual_comment=mark.comment or None)
        values = {"ticked": mark.ticked, "points": mark.points, "finished": mark.finished}
        shared = self._about | values | {"marker": marker, "score": score}
        put(self._session, TICKS, *(shared | {"student": student} for student in places))

    def rescore(self, items: list[Item], most: float) -> None:
        """Make every mark that comes from ticks follow a changed rubric."""
        grades, ticks = [], []
        for student, place in self.read().items():
            if place.mark.points is None and place.manual is not None:
                score = place.mark.score(items, most)
                grades.append({"row": place.grade_id, "manual_score": score})
                ticks.append({"whose": student, "score": score})
            elif not place.marker:
                # Ticks that the formgrader overruled must not come back by a chance equal score.
                ticks.append({"whose": student, "score": -1})
        self._update(GRADES, grades)
        if ticks:
            whose = TICKS.update().where(self._its_ticks, TICKS.c.student == bindparam("whose"))
            self._session.execute(whose, ticks)

    @property
    def _its_ticks(self) -> ColumnElement[bool]:
        return and_(*(TICKS.c[name] == value for name, value in self._about.items()))

    def _update(self, table: Any, changes: list[dict[str, Any]], **shared: Any) -> None:
        if changes:
            statement = table.update().where(table.c.id == bindparam("row"))
            self._session.execute(statement, [change | shared for change in changes])


def _place(
    grade_id: str,
    auto: float | None,
    manual: float | None,
    extra: float | None,
    flagged: bool,
    comment_id: str | None,
    comment: str | None,
    ticked: list[str] | None,
    points: float | None,
    finished: bool | None,
    marker: str | None,
    score: float | None,
) -> Place:
    if ticked is None or score != manual:
        ticked, points, finished, marker = [], manual, manual is not None, ""
    has_score = manual is not None
    mark = HandMark(tuple(ticked), points, comment or "", bool(finished), flagged and has_score)
    waiting = flagged or has_score and not finished
    return Place(grade_id, comment_id, mark, marker or "", auto, manual, extra, waiting)
