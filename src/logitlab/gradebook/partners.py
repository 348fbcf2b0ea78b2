"""Who worked together on an assignment, and so may rightly hand in the same."""

from collections.abc import Iterable, Mapping

from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.people import People, Person
from logitlab.course.receipt import receipt_or_empty
from logitlab.gradebook.connection import read, transact
from logitlab.gradebook.students import read_students
from logitlab.gradebook.tables import PARTNERS, put, rows


def save_partners(course: Course, assignment: str, groups: Mapping[str, Iterable[Person]]) -> None:
    """Replace the saved groups. Members who handed nothing in are passed over."""
    known = read_students(course)
    people = People(
        receipt_or_empty(course.submitted(student, assignment)).person(
            known.get(student, Person(student))
        )
        for student in course.students(assignment)
    )
    teams = {
        found.id: team
        for team, members in groups.items()
        for member in members
        if (found := people.identify(member))
    }

    def save(session: Session) -> None:
        session.execute(PARTNERS.delete().filter_by(assignment=assignment))
        new = ({"assignment": assignment, "student": s, "team": team} for s, team in teams.items())
        put(session, PARTNERS, *new)

    transact(course, save)


def read_partners(course: Course, assignment: str) -> dict[str, str]:
    """Return each student's group, where they have one."""
    found = read(course, lambda session: rows(session, PARTNERS, assignment=assignment))
    return {row.student: row.team for row in found}
