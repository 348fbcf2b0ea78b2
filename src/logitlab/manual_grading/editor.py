"""The rules for entering a mark or changing a rubric, on the live page and from a marker's file."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from logitlab.answers.questions import Question
from logitlab.gradebook.rubrics import Item, Rubric, read_rubric, save_rubric, scaled
from logitlab.gradebook.ticks import GradeRow, HandMark, QuestionMarks
from logitlab.manual_grading.cache import AnswerCache
from logitlab.support.errors import CourseError

MAX_TEXT = 20_000


class Conflict(CourseError):
    """Someone else has changed it since it was shown, and their change stands."""


class QuestionEditor:
    """One question's rubric and marks, within a transaction."""

    def __init__(self, session: Session, cache: AnswerCache, question: Question) -> None:
        self.session, self._cache, self.question = session, cache, question
        self.marks = QuestionMarks(session, cache.name, question.key, question.answer)
        self._stored = read_rubric(session, cache.name, question.key)
        most = question.points
        first = self._stored or Rubric(question.scheme.items, question.scheme.digest, most)
        self.rubric = Rubric(scaled(first.items, first.out_of, most), first.scheme, most)

    def keep_rubric(self) -> None:
        """From now on, an edit to the master's scheme can't change what a tick meant."""
        if self.rubric != self._stored:
            save_rubric(self.session, self._cache.name, self.question.key, self.rubric)
            self._stored = self.rubric

    def changed_work(self, seen: Mapping[str, str]) -> list[str]:
        """Those whose work is no longer the version that the marker saw."""
        self._cache.refresh(seen)
        return [s for s in seen if seen[s] != self._cache.version_of(s, self.question)]

    def enter(self, seen: Mapping[str, str], was: HandMark, mark: HandMark, marker: str) -> bool:
        """Replace `was` with `mark`. True if the work has changed, so it needs a second look."""
        places = self.marks.read(seen)
        if places.keys() != seen.keys():
            raise Conflict("That work is no longer in the gradebook.")
        for place in places.values():
            if place.mark not in (was, mark):
                raise Conflict(f"{who_marked(place)} changed this mark meanwhile, so it was kept.")
        self.write(seen, places, mark, marker)
        return bool(self.changed_work(seen))

    def write(
        self, seen: Mapping[str, str], places: dict[str, GradeRow], mark: HandMark, marker: str
    ) -> None:
        most = self.question.points
        if set(mark.ticked) - {item.id for item in self.rubric.items}:
            raise Conflict("The scheme has changed since this was shown.")
        if not mark.outdated and not 0 <= (mark.points or 0) <= most:
            raise CourseError(f"A score here is from 0 to {most:g}, and this is {mark.points:g}.")
        if mark.comment and not all(place.takes_comment for place in places.values()):
            raise CourseError(f"{self.question.title} has no answer cell to hold a comment.")
        self.keep_rubric()
        self.marks.write(seen, mark, mark.score(self.rubric.items, most), marker)

    def item(self, name: str) -> Item | None:
        return next((item for item in self.rubric.items if item.id == name), None)

    def change_item(self, was: Item | None, item: Item) -> None:
        """Add, edit or remove an item. Every mark that has it follows."""
        current = self.item(item.id)
        if current not in (was, item):
            raise Conflict(f"Someone changed the item “{item.text}” meanwhile, so it was kept.")
        items = [item if each is current else each for each in self.rubric.items]
        self.rubric = replace(self.rubric, items=items if current else [*items, item])
        self.keep_rubric()
        self.marks.rescore(self.rubric.items, self.question.points)


def who_marked(place: GradeRow) -> str:
    return place.marker or "Someone, or a regrade,"


def mark_from(sent: Any) -> HandMark:
    """From JSON that a browser made."""
    match sent:
        case {
            "ticked": [*ticked],
            "points": None | int() | float() as points,
            "comment": str(comment),
            "finished": bool(finished),
            "outdated": bool(outdated),
        } if _are_text([*ticked, comment]):
            return HandMark(tuple(sorted(set(ticked))), points, comment, finished, outdated)
    raise CourseError(f"That is not a mark, or its comment is over {MAX_TEXT:,} characters.")


def item_from(sent: Any) -> Item:
    match sent:
        case {
            "id": str(name),
            "text": str(text),
            "points": int() | float() as points,
            "removed": bool(removed),
        } if text.strip() and _are_text([name, text]) and math.isfinite(points):
            return Item(name, text, points, removed)
    raise CourseError("A rubric item needs some words and a number of points.")


def _are_text(values: Collection[Any]) -> bool:
    return all(isinstance(value, str) and len(value) <= MAX_TEXT for value in values)
