"""The gradebook's table of students."""

from collections.abc import Iterable

from nbgrader import api
from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.people import Person
from logitlab.gradebook.connection import transact

STUDENT = api.Student
COLUMNS = (STUDENT.id, STUDENT.last_name, STUDENT.first_name, STUDENT.email, STUDENT.lms_user_id)


def temporary_id(assignment: str, kind: str, number: str) -> str:
    """An id for someone whom the download identifies within this assignment only."""
    return f"{assignment}-{kind}-{number}"


def is_temporary(student: str) -> bool:
    return "-participant-" in student or "-anonymous-" in student


def read_students(course: Course) -> dict[str, Person]:
    rows = transact(course, lambda session: session.execute(select(*COLUMNS)).all())
    return {
        student: Person(student, ", ".join(filter(None, (last, first))), email or "", lms_id or "")
        for student, last, first, email, lms_id in rows
    }


def save_students(course: Course, people: Iterable[Person]) -> None:
    """Add the new and update the known. What a person lacks is left as it was."""
    by_id = {person.id: person for person in people}

    def save(session: Session) -> None:
        stored = {row.id: row._asdict() for row in session.execute(select(*COLUMNS))}
        new, changed = [], []
        for student, person in by_id.items():
            old = stored.get(student) or dict.fromkeys(column.key for column in COLUMNS)
            row = old | {"id": student} | _values(person, old)
            if student not in stored:
                new.append(row)
            elif row != old:
                changed.append(row)
        for statement, rows in ((insert(STUDENT), new), (update(STUDENT), changed)):
            if rows:
                session.execute(statement, rows)

    transact(course, save)


def _values(person: Person, old: dict[str, str | None]) -> dict[str, str]:
    values = {"email": person.email, "lms_user_id": person.canvas_id}
    values = {column: value for column, value in values.items() if value}
    # A name with no comma stays whole: nothing says which part is the family name.
    last, _, first = person.name.rpartition(", ")
    if last:
        values |= {"last_name": last, "first_name": first}
    elif person.name and not old["first_name"]:
        values |= {"last_name": person.name, "first_name": ""}
    return values
