"""Writing the sheet of late work, and taking in an instructor's own."""

from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.people import People, Person
from logitlab.gradebook.late.deadlines import due_date, settled_marks
from logitlab.gradebook.late.overrides import read_ruling
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.late.sheet import LateSheet, read_late_rows
from logitlab.gradebook.students import read_students
from logitlab.support.listing import section
from logitlab.support.sheet import count, number


def update_late_sheet(course: Course, assignment: str, given: Path | None) -> list[str]:
    """Returns the lines to print."""
    course.require(assignment)
    sheet = LateSheet(course, assignment)
    with course.exclusively():
        students = read_students(course)
        is_other = given and given.resolve() != sheet.path
        rows = read_late_rows(given) if given and is_other else []
        settings, due = Deadlines.of(course), due_date(course, assignment)
        for row in rows:
            read_ruling(row, settings.timezone, due)  # Nothing is taken from a sheet with a slip.
        people = People(students.values())
        if rows or not sheet.path.exists():
            sheet.add(row.cells | {"student": _best_id(row.ids, people)} for row in rows)
        marks, lateness = settled_marks(course, assignment)
    penalties = [
        f"{students[student]}: {count(lateness[student].days, 'day')}, {number(own.taken_off)} off"
        for student, own in marks.items()
        if lateness[student].days
    ]
    notes = [
        f"{students.get(who, who)}: {each.note}" for who, each in lateness.items() if each.note
    ]
    return [
        *section("Late", penalties),
        *section("To check", notes),
        f"Times, extensions and waivers go in {sheet.path}.",
    ]


def _best_id(ids: list[str], people: People) -> str:
    return next((typed for typed in ids if people.identify(Person(typed))), ids[0])
