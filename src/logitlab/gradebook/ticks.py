"""One question's marks across the class, as the marking page reads and enters them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy.orm import Session

from logitlab.gradebook.entries import UNKNOWN, CellKey, State, WorkVersion
from logitlab.gradebook.rubrics import Item, score_of
from logitlab.gradebook.store import MarkStore, StoredMark
from logitlab.support.errors import CourseError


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
class GradeRow:
    """One student's mark for the question."""

    mark: HandMark
    marker: str
    auto: float | None
    manual: float | None
    extra: float | None
    waiting: bool
    work: str
    """`CellResult.work` of the version that the gradebook has."""
    takes_comment: bool


class QuestionMarks:
    def __init__(
        self, session: Session, assignment: str, key: CellKey, commented: str = ""
    ) -> None:
        """Open a question. `commented` is the cell with its comments: a test uses its answer's."""
        self._session, self._assignment, self._key = session, assignment, key
        self._comment_key = key[0], commented or key[1]

    def read(self, students: Collection[str] | None = None) -> dict[str, GradeRow]:
        rows = {}
        for student, (own, commented) in self._load(students)[1].items():
            entry, state = own.entry, own.state
            mark = HandMark(
                entry.ticked,
                entry.typed,
                commented.entry.comment,
                entry.finished,
                state.is_outdated,
            )
            scores = own.auto, entry.score, entry.extra
            waiting, takes_comment = state is not State.FINAL, bool(commented.comment_id)
            rows[student] = GradeRow(
                mark, entry.marker, *scores, waiting, own.graded.work, takes_comment
            )
        return rows

    def write(
        self, seen: Mapping[str, str], mark: HandMark, items: list[Item], most: float, marker: str
    ) -> None:
        """Give each student the mark. `seen` has the `CellResult.work` that the marker saw."""
        store, cells = self._load(seen, most)
        for student, (own, commented) in cells.items():
            if mark.outdated:  # Undoing a confirmation sends it back for a second look.
                is_known = not own.entry.scored_on.is_same_work(own.graded)
                scored_on = commented_on = own.entry.scored_on if is_known else UNKNOWN
            elif seen[student] == own.graded.work:
                scored_on, commented_on = own.graded, commented.graded
            else:
                scored_on = commented_on = WorkVersion(seen[student] or UNKNOWN.work)
            own.entry = replace(
                own.entry,
                score=mark.score(items, most),
                ticked=mark.ticked,
                typed=mark.points,
                finished=mark.finished,
                marker=marker,
                scored_on=scored_on,
                out_of=own.points,
                auto=own.auto,
            )
            if commented.comment_id:
                entry = commented.entry
                commented.entry = replace(entry, comment=mark.comment, commented_on=commented_on)
        store.save()

    def rescore(self, items: list[Item], most: float) -> dict[str, tuple[float, float]]:
        """Make marks from ticks follow a changed rubric. Return the old and new ones that moved."""
        (store, cells), moved = self._load(None, most), {}
        for student, (own, _) in cells.items():
            entry = own.entry
            score = score_of(items, entry.ticked, most)
            if entry.typed is None and entry.score is not None and entry.score != score:
                moved[student] = entry.score, score
                out_of = entry.out_of if entry.out_of == most else None
                own.entry = replace(entry, score=score, out_of=out_of)
        store.save()
        return moved

    def _load(
        self, students: Collection[str] | None, most: float | None = None
    ) -> tuple[MarkStore, dict[str, tuple[StoredMark, StoredMark]]]:
        """Return the store, and each student's graded cell with the one that holds its comment."""
        store = MarkStore(self._session, self._assignment, students, {self._key, self._comment_key})
        cells = {
            student: (mark, store.submissions[student].cells.get(self._comment_key, mark))
            for student, key, mark in store
            if key == self._key and mark.grade_id
        }
        if most is not None and any(mark.points != most for mark, _ in cells.values()):
            raise CourseError(
                f"The points for {self._key[1]} have changed in source/. "
                f"Run `logitlab grade {self._assignment}` before marking it."
            )
        return store, cells
