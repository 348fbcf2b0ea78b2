"""A question's rubric, the score that its items give, and what students are shown of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Row
from sqlalchemy.orm import Session
from traitlets import Bool
from traitlets.config import Configurable

from logitlab.course.folder import Course
from logitlab.gradebook.connection import transact
from logitlab.gradebook.marks import CellKey, Marks
from logitlab.gradebook.tables import RUBRICS, TICKS, about, put, rows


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


@dataclass(frozen=True)
class Rubric:
    items: list[Item]
    scheme: str
    """A digest of the scheme that it began as."""
    out_of: float


def scaled(items: list[Item], old: float, new: float) -> list[Item]:
    """For a question whose points have changed."""
    ratio = new / old if old else 1
    return [replace(item, points=item.points * ratio) for item in items]


def read_rubric(session: Session, assignment: str, key: CellKey) -> Rubric | None:
    """None until marking begins."""
    for row in rows(session, RUBRICS, **about(assignment, key)):
        return Rubric([Item(**item) for item in row.rubric], row.scheme, row.out_of)
    return None


def save_rubric(session: Session, assignment: str, key: CellKey, rubric: Rubric) -> None:
    items = [asdict(item) for item in rubric.items]
    values = {"scheme": rubric.scheme, "rubric": items, "out_of": rubric.out_of}
    put(session, RUBRICS, about(assignment, key) | values)


def _rubrics(session: Session, assignment: str) -> dict[CellKey, list[Item]]:
    return {
        (row.notebook, row.cell): [Item(**item) for item in row.rubric]
        for row in rows(session, RUBRICS, assignment=assignment)
    }


def read_checklists(
    course: Course, assignment: str, marks: Mapping[str, Marks]
) -> dict[str, dict[CellKey, Checklist]]:
    """By student, the items behind each current mark. A deduction is listed only if it applies."""

    def read(session: Session) -> dict[str, dict[CellKey, Checklist]]:
        rubrics = _rubrics(session, assignment)
        checklists: dict[str, dict[CellKey, Checklist]] = defaultdict(dict)
        for row in rows(session, TICKS, assignment=assignment):
            key = row.notebook, row.cell
            if row.points is None and _stands(row, marks):
                checklists[row.student][key] = [
                    (item.text, round(item.points, 2), item.id in row.ticked)
                    for item in rubrics.get(key, [])
                    if not item.removed and (item.points > 0 or item.id in row.ticked)
                ]
        return dict(checklists)

    return transact(course, read)


def read_markers(
    course: Course, assignment: str, marks: Mapping[str, Marks]
) -> dict[tuple[str, CellKey], str]:
    """Who gave each current mark, by student and cell."""
    found = transact(course, lambda session: rows(session, TICKS, assignment=assignment))
    return {
        (row.student, (row.notebook, row.cell)): row.marker for row in found if _stands(row, marks)
    }


def _stands(row: Row[Any], marks: Mapping[str, Marks]) -> bool:
    """Whether the gradebook's mark is still the one that these ticks gave."""
    own = marks.get(row.student)
    mark = own and own.cells.get((row.notebook, row.cell))
    return bool(
        mark and not mark.needs_marking and row.score is not None and mark.manual == row.score
    )


def checklists_for_feedback(
    course: Course, assignment: str, marks: Mapping[str, Marks]
) -> dict[str, dict[CellKey, Checklist]]:
    shown = course.settings(Marking).show_rubric
    return read_checklists(course, assignment, marks) if shown else {}
