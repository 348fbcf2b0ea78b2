"""Entering a mark, extra credit or a comment, as the formgrader does, for a known version."""

from dataclasses import replace
from typing import TypedDict, Unpack

from sqlalchemy import update
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.record import Record, read_record
from logitlab.gradebook.entries import COMMENTS, GRADES, Entries, notebooks_of
from logitlab.gradebook.marks import CellKey, keys_of
from logitlab.gradebook.recording import result_for
from logitlab.support.errors import CourseError


class Entered(TypedDict, total=False):
    """What is left out stays as it is, and None clears."""

    score: float | None
    extra: float | None
    comment: str | None


def enter_mark(
    session: Session,
    course: Course,
    assignment: str,
    student: str,
    key: CellKey,
    work: str | None = None,
    **entered: Unpack[Entered],
) -> bool:
    """Save what a marker entered, and confirm whatever else is entered there.

    `work` is the `CellResult.work` that the marker saw. If the work has changed since, the entry
    is kept for a second look, and the result is False.
    """
    notebooks = list(session.scalars(notebooks_of(assignment, student)))
    entries, keys = Entries(session, notebooks), keys_of(session, assignment)
    record = read_record(course, student, assignment) or Record("")
    result = result_for(record, key)
    grade = next((row for row in entries.grades.values() if keys[row.cell_id] == key), None)
    if grade is None:
        raise CourseError(f"{student} has nothing to mark at {key[1]} in {key[0]}.ipynb.")
    # A test has no comment of its own, so it uses its answer's.
    commented = key, (result.notebook, result.answer)
    comment = next(
        (row for row in entries.comments.values() if keys[row.cell_id] in commented), None
    )

    score, extra = (
        entered.get("score", grade.manual_score),
        entered.get("extra", grade.extra_credit),
    )
    points = entries.points[grade.cell_id]
    if not 0 <= (score or 0) <= points:
        raise CourseError(f"A mark for {key[1]} is from 0 to {points:g}, and this is {score:g}.")
    if not 0 <= (extra or 0) < float("inf"):
        raise CourseError(f"Extra credit is a number from 0 up, and this is {extra:g}.")
    if entered.get("comment") and comment is None:
        raise CourseError(f"{key[1]} has no answer cell to hold a comment.")

    unmarked = score is None and grade.auto_score is None
    values = {"manual_score": score, "extra_credit": extra, "needs_manual_grade": unmarked}
    session.execute(update(GRADES).filter_by(id=grade.id).values(values))
    if comment and "comment" in entered:
        text = entered["comment"] or None
        session.execute(update(COMMENTS).filter_by(id=comment.id).values(manual_comment=text))

    # While a submission is being regraded, its record has no inputs and tells of the older work.
    is_current = work is None or work == result.work and bool(record.inputs or not work)
    entries = Entries(session, notebooks)
    for row in filter(None, (grade, comment)):
        if stamp := entries.stamps.get(row.id):
            stamp = replace(stamp, grade_id=grade.id, auto=grade.auto_score, files=None)
            seen = work if row is grade or not result.answer else ""
            entries.stamps[row.id] = replace(
                stamp, work=None if is_current else seen, work_changed=not is_current
            )
    entries.save()
    return is_current
