"""Flags that a person has dealt with. A flag comes back if the work changes."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy.orm import Session

from logitlab.course.flags import Flag
from logitlab.course.folder import Course
from logitlab.course.record import Record
from logitlab.gradebook.connection import transact
from logitlab.gradebook.tables import CLEARED_FLAGS, put, rows
from logitlab.support.files import digest


@dataclass(frozen=True)
class ClearedFlags:
    by_student: dict[str, set[str]]

    def remaining(self, student: str, record: Record | None, flags: Iterable[Flag]) -> list[Flag]:
        cleared = self.by_student.get(student)
        return [flag for flag in flags if not cleared or flag_key(record, flag) not in cleared]


def flag_key(record: Record | None, flag: Flag) -> str:
    """Names one flag on one version of the work."""
    return digest([str(flag), *(result.work for result in (record.results if record else ()))])


def read_cleared_flags(course: Course, assignment: str) -> ClearedFlags:
    by_student: dict[str, set[str]] = {}
    for row in transact(course, lambda s: rows(s, CLEARED_FLAGS, assignment=assignment)):
        by_student.setdefault(row.student, set()).add(row.flag)
    return ClearedFlags(by_student)


def set_flag_cleared(
    course: Course, assignment: str, student: str, key: str, marker: str, *, cleared: bool
) -> None:
    which = {"assignment": assignment, "student": student, "flag": key}

    def save(session: Session) -> None:
        if cleared:
            put(session, CLEARED_FLAGS, which | {"marker": marker})
        else:
            session.execute(CLEARED_FLAGS.delete().filter_by(**which))

    transact(course, save)
