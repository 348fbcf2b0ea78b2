"""The rules for entering a mark or changing a rubric, on the live page and from a marker's file."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from logitlab.answers.questions import Question
from logitlab.gradebook.rubrics import Item, Rubric, read_rubric, save_rubric, scaled
from logitlab.gradebook.ticks import HandMark, QuestionMarks
from logitlab.support.errors import CourseError

MAX_TEXT = 20_000


class Conflict(CourseError):
    """Someone else has changed it since it was shown, and their change stands."""


class QuestionEditor:
    """One question's rubric and marks, within a transaction."""

    def __init__(self, session: Session, assignment: str, question: Question) -> None:
        self.session, self.assignment, self.question = session, assignment, question
        self.marks = QuestionMarks(session, assignment, question.key, question.answer)
        self._stored = read_rubric(session, assignment, question.key)
        most = question.points
        first = self._stored or Rubric(question.scheme.items, question.scheme.digest, most)
        self.rubric = Rubric(scaled(first.items, first.out_of, most), first.scheme, most)

    def keep_rubric(self) -> None:
        """Store the rubric, so that an edit to the master can't change what a tick meant."""
        if self.rubric != self._stored:
            save_rubric(self.session, self.assignment, self.question.key, self.rubric)
            self._stored = self.rubric

    def score(self, mark: HandMark) -> float | None:
        return mark.score(self.rubric.items, self.question.points)

    def replace_mark(
        self, seen: Mapping[str, str], was: HandMark, mark: HandMark, marker: str
    ) -> bool:
        """Replace `was` with `mark`, and return whether any work is newer than `seen` says."""
        rows = self.marks.read(seen)
        if rows.keys() != seen.keys():
            raise Conflict("That work is no longer in the gradebook.")
        for student, row in rows.items():
            if row.mark not in (was, mark) and row.work != seen[student]:
                raise Conflict("This work was regraded as you marked it. Please read it again.")
            if row.mark not in (was, mark):
                who = row.marker or "Someone"
                raise Conflict(f"{who} changed this mark meanwhile, so theirs was kept.")
            if mark.comment and not row.takes_comment:
                raise CourseError(f"{self.question.title} has no answer cell to hold a comment.")
        self.write(seen, mark, marker)
        return any(row.work != seen[student] for student, row in rows.items())

    def write(self, seen: Mapping[str, str], mark: HandMark, marker: str) -> None:
        """Give each student the mark. `seen` has the digest of the work that it was given on."""
        most = self.question.points
        if set(mark.ticked) - {item.id for item in self.rubric.items}:
            raise Conflict("The scheme has changed since this was shown.")
        if not mark.outdated and not 0 <= (mark.points or 0) <= most:
            raise CourseError(f"A score here is from 0 to {most:g}, and this is {mark.points:g}.")
        self.keep_rubric()
        self.marks.write(seen, mark, self.rubric.items, most, marker)

    def item(self, name: str) -> Item | None:
        return next((item for item in self.rubric.items if item.id == name), None)

    def change_item(self, was: Item | None, item: Item) -> dict[str, tuple[float, float]]:
        """Add, edit or remove an item. Return the old and new scores that this moved."""
        current = self.item(item.id)
        if current not in (was, item):
            raise Conflict(f"Someone changed the item “{item.text}” meanwhile, so it was kept.")
        items = [item if each is current else each for each in self.rubric.items]
        self.rubric = replace(self.rubric, items=items if current else [*items, item])
        self.keep_rubric()
        return self.marks.rescore(self.rubric.items, self.question.points)


def mark_from(sent: Any) -> HandMark:
    """Read a mark from JSON that a browser made."""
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
