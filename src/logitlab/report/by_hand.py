"""What the marking by hand says: the rubric items missed, and how each marker scores."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from logitlab.course.folder import Course
from logitlab.gradebook.marks import CellKey, Marks
from logitlab.gradebook.rubrics import read_checklists, read_markers


@dataclass(frozen=True)
class MissedItem:
    question: CellKey
    text: str
    missed: int
    marked: int


@dataclass(frozen=True)
class HandMarking:
    missed: list[MissedItem]
    """The most missed comes first. A deduction counts as missed where it was made."""
    scores: dict[CellKey, dict[str, list[float]]]
    """By question and marker."""

    @property
    def markers(self) -> list[str]:
        return sorted({marker for by_marker in self.scores.values() for marker in by_marker})


def hand_marking(
    course: Course, assignment: str, marks: Mapping[str, Marks], questions: set[CellKey]
) -> HandMarking:
    marked: Counter[CellKey] = Counter()
    missed: Counter[tuple[CellKey, str]] = Counter()
    for checklists in read_checklists(course, assignment, marks).values():
        for key, items in checklists.items():
            marked[key] += 1
            missed.update({(key, text) for text, points, ticked in items if ticked != (points > 0)})
    found = [MissedItem(key, text, count, marked[key]) for (key, text), count in missed.items()]

    scores: dict[CellKey, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (student, key), marker in read_markers(course, assignment, marks).items():
        if key in questions:
            scores[key][marker].append(marks[student].cells[key].manual or 0)
    return HandMarking(sorted(found, key=lambda each: (-each.missed, each.text)), dict(scores))
