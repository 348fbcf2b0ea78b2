"""Converting a gradebook of logitlab 0.1.1 or 0.2.0, which left the graded version to result.json.

0.2.0 kept a stamp for each entry in `logitlab_entry`, and ticks in `logitlab_ticks`. A stamp with
no `work` stood for the version in autograded/. 0.1.1 had no tables of its own.
"""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from nbgrader import api
from sqlalchemy import MetaData, Table, select
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.receipt import receipt_or_empty
from logitlab.course.result import RESULT_FILE, SubmissionResult, read_result
from logitlab.gradebook.entries import UNKNOWN, WorkVersion
from logitlab.gradebook.store import MarkStore, StoredMark
from logitlab.gradebook.tables import CLEARED_FLAGS, put, remove, rows
from logitlab.support.files import digest

LAST_FORMAT = 2


def convert_stamps(course: Course, session: Session, tables: Collection[str]) -> None:
    stamps = {row.id: row for row in _take_table(session, "logitlab_entry", tables)}
    ticks = {row[:4]: row for row in _take_table(session, "logitlab_ticks", tables)}
    for name in session.scalars(select(api.Assignment.name)).all():
        store, results = MarkStore(session, name), {}
        for student, submission in store.submissions.items():
            result = _older_result(course, student, name)
            scores = {key: mark.auto for key, mark in submission.cells.items() if mark.grade_id}
            # After a backup was restored, result.json may be for other work than the scores.
            if result and all(result.of_cell(key).score == score for key, score in scores.items()):
                results[student] = result
                store.set_result(student, result)
        for student, key, mark in store:
            marked_on = results[student].of_cell(key).marked_on if student in results else ""
            is_ours = student in results or not _has_result(course, student, name)
            _convert(mark, stamps, mark.graded if is_ours else UNKNOWN, marked_on)
            if (row := ticks.get((name, *key, student))) and row.score == mark.entry.score:
                ticked = {"ticked": tuple(row.ticked), "typed": row.points, "marker": row.marker}
                mark.entry = replace(mark.entry, finished=row.finished, **ticked)
        store.save()
        _convert_cleared_flags(course, session, name, results)


def _take_table(session: Session, name: str, tables: Collection[str]) -> list[Any]:
    """Drop a table, and return its rows."""
    if name not in tables:
        return []
    table = Table(name, MetaData(), autoload_with=session.connection())
    found = rows(session, table)
    table.drop(session.connection())
    return found


def _has_result(course: Course, student: str, assignment: str) -> bool:
    return (course.autograded(student, assignment) / RESULT_FILE).is_file()


def _older_result(course: Course, student: str, assignment: str) -> SubmissionResult | None:
    """Return result.json unless a later version wrote it, after this gradebook was backed up."""
    result = read_result(course, student, assignment)
    path = course.autograded(student, assignment) / RESULT_FILE
    return result if result and json.loads(path.read_bytes())["format"] <= LAST_FORMAT else None


def _convert(mark: StoredMark, stamps: dict[str, Any], shown: WorkVersion, marked_on: str) -> None:
    """Tie an entry to its version. `shown` is the one that autograded/ held."""
    entry, waiting = mark.entry, mark.saved_values.needs_manual_grade

    def version_of(stamp: Any) -> WorkVersion:
        if stamp.work_changed:
            return WorkVersion(stamp.work or marked_on or UNKNOWN.work)
        return shown if shown.files else WorkVersion(stamp.work or shown.work)

    stamp, content = stamps.get(mark.grade_id or ""), repr((entry.score, entry.extra or 0))
    if stamp and stamp.flagged == waiting and (waiting or stamp.content == content):
        entry = replace(entry, scored_on=version_of(stamp), out_of=stamp.points, auto=stamp.auto)
    elif waiting and entry.score is not None:
        entry = replace(entry, scored_on=WorkVersion(marked_on or UNKNOWN.work), out_of=mark.points)
    else:
        entry = replace(entry, scored_on=shown, out_of=mark.points)

    stamp = stamps.get(mark.comment_id or "")
    if stamp and stamp.content == digest([entry.comment]):
        mark.entry = replace(entry, commented_on=version_of(stamp))
    else:
        mark.entry = replace(
            entry, commented_on=entry.scored_on if marked_on and waiting else shown
        )


def _convert_cleared_flags(
    course: Course, session: Session, assignment: str, results: dict[str, SubmissionResult]
) -> None:
    """Key each cleared flag by its sentence and the files, in place of every cell's work."""
    for row in rows(session, CLEARED_FLAGS, assignment=assignment):
        remove(session, CLEARED_FLAGS, row._asdict())
        if result := results.get(row.student):
            work = [each.work for each in result.results]
            notes = receipt_or_empty(course.submitted(row.student, assignment)).notes
            for sentence in (*map(str, result.flags), *notes):
                if digest([sentence, *work]) == row.flag:
                    key = digest([sentence, result.files])
                    put(session, CLEARED_FLAGS, row._asdict() | {"flag": key})
