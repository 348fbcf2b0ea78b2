"""A question's rubric, the score that its items give, and what students are shown of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace

from sqlalchemy.orm import Session
from traitlets import Bool
from traitlets.config import Configurable

from logitlab.course.folder import Course
from logitlab.gradebook.connection import read
from logitlab.gradebook.entries import CellKey, Entry
from logitlab.gradebook.marks import Marks
from logitlab.gradebook.tables import RUBRICS, about, put, rows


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
    """Return the items scaled from a maximum of `old` points to `new`."""
    ratio = new / old if old else 1
    return [replace(item, points=item.points * ratio) for item in items]


def read_rubric(session: Session, assignment: str, key: CellKey) -> Rubric | None:
    """Return the stored rubric, or None until marking begins."""
    for row in rows(session, RUBRICS, **about(assignment, key)):
        return Rubric([Item(**item) for item in row.rubric], row.scheme, row.out_of)
    return None


def save_rubric(session: Session, assignment: str, key: CellKey, rubric: Rubric) -> None:
    items = [asdict(item) for item in rubric.items]
    values = {"scheme": rubric.scheme, "rubric": items, "out_of": rubric.out_of}
    put(session, RUBRICS, about(assignment, key) | values)


def read_checklists(
    course: Course, assignment: str, marks: Mapping[str, Marks]
) -> dict[str, dict[CellKey, Checklist]]:
    """Return the items behind each final mark. A deduction is listed only if it applies."""
    stored = read(course, lambda session: rows(session, RUBRICS, assignment=assignment))
    rubrics = {(row.notebook, row.cell): [Item(**item) for item in row.rubric] for row in stored}
    checklists: dict[str, dict[CellKey, Checklist]] = defaultdict(dict)
    for student, key, entry in _final_entries(marks):
        if entry.typed is None:
            checklists[student][key] = [
                (item.text, round(item.points, 2), item.id in entry.ticked)
                for item in rubrics.get(key, [])
                if not item.removed and (item.points > 0 or item.id in entry.ticked)
            ]
    return dict(checklists)


def _final_entries(marks: Mapping[str, Marks]) -> Iterator[tuple[str, CellKey, Entry]]:
    for student, own in marks.items():
        for key, mark in own.cells.items():
            if mark.manual is not None and not mark.needs_marking:
                yield student, key, mark.entry


def checklists_for_feedback(
    course: Course, assignment: str, marks: Mapping[str, Marks]
) -> dict[str, dict[CellKey, Checklist]]:
    shown = course.settings(Marking).show_rubric
    return read_checklists(course, assignment, marks) if shown else {}
