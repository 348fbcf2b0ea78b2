"""A question's rubric, the score that its items give, and what students are shown of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy.orm import Session
from traitlets import Bool
from traitlets.config import Configurable

from logitlab.course.folder import Course
from logitlab.gradebook.connection import transact
from logitlab.gradebook.marks import CellKey, Marks
from logitlab.gradebook.tables import RUBRICS, TICKS, rows


class Marking(Configurable):
    show_rubric = Bool(True, help="Whether feedback lists the items met and missed.").tag(
        config=True
    )


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    points: float
    """Negative for a deduction."""
    removed: bool = False
    """A removed item is kept, so that undoing the removal brings its ticks back."""


Checklist = list[tuple[str, float, bool]]
"""Each item's text, its points and whether it was ticked."""


def score_of(items: Iterable[Item], ticked: Collection[str], most: float) -> float:
    total = sum(item.points for item in items if item.id in ticked and not item.removed)
    return round(min(max(total, 0), most), 6)


def stored_rubrics(session: Session, assignment: str) -> dict[CellKey, list[Item]]:
    return {
        (row.notebook, row.cell): [Item(**item) for item in row.rubric]
        for row in rows(session, RUBRICS, assignment=assignment)
    }


def read_checklists(
    course: Course, assignment: str, marks: Mapping[str, Marks]
) -> dict[str, dict[CellKey, Checklist]]:
    """By student, the items behind each current mark. A deduction is listed only if it applies."""

    def read(session: Session) -> dict[str, dict[CellKey, Checklist]]:
        rubrics = stored_rubrics(session, assignment)
        checklists: dict[str, dict[CellKey, Checklist]] = defaultdict(dict)
        for row in rows(session, TICKS, assignment=assignment):
            key = row.notebook, row.cell
            mark = marks[row.student].cells.get(key) if row.student in marks else None
            is_current = mark and not mark.needs_marking and mark.manual == row.score
            if is_current and row.points is None and row.score is not None:
                checklists[row.student][key] = [
                    (item.text, item.points, item.id in row.ticked)
                    for item in rubrics.get(key, [])
                    if not item.removed and (item.points > 0 or item.id in row.ticked)
                ]
        return dict(checklists)

    return transact(course, read)


def checklists_for_feedback(
    course: Course, assignment: str, marks: Mapping[str, Marks]
) -> dict[str, dict[CellKey, Checklist]]:
    shown = course.settings(Marking).show_rubric
    return read_checklists(course, assignment, marks) if shown else {}
