"""Writing the sheet of late work, and taking in an instructor's own."""

from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.people import People, Person
from logitlab.gradebook.connection import read
from logitlab.gradebook.late.deadlines import due_date
from logitlab.gradebook.late.overrides import read_override
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.late.sheet import LateSheet, read_late_rows
from logitlab.gradebook.status import read_statuses, save_lateness
from logitlab.gradebook.students import read_students
from logitlab.support.listing import section
from logitlab.support.sheet import count, number


def update_late_sheet(course: Course, assignment: str, given: Path | None) -> list[str]:
    """Add the given rows and any that are needed, and return the lines to print."""
    work, sheet = Assignment(course, assignment), LateSheet(course, assignment)
    with course.exclusively():
        is_other = given and given.resolve() != sheet.path
        rows = read_late_rows(given) if given and is_other else []
        due = read(course, lambda session: due_date(session, course, assignment))
        for row in rows:
            # Nothing is taken from a sheet with a slip.
            read_override(row, Deadlines.of(course).timezone, due)
        people = People(read_students(course).values())
        if rows or not sheet.path.exists():
            sheet.add(row.cells | {"student": _best_id(row.ids, people)} for row in rows)
        statuses, warnings = read_statuses(work)
        save_lateness(course, assignment, statuses.values())
    penalties = [
        f"{each.student}: {count(each.lateness.days, 'day')}, {number(marks.taken_off)} off"
        for each in statuses.values()
        if each.lateness.days and (marks := each.last_marks)
    ]
    notes = [f"{s.student}: {s.lateness.note}" for s in statuses.values() if s.lateness.note]
    return [
        *section("Late", penalties),
        *section("To check", [*warnings, *notes]),
        f"Times, extensions and waivers go in {sheet.path}.",
    ]


def _best_id(ids: list[str], people: People) -> str:
    return next((typed for typed in ids if people.identify(Person(typed))), ids[0])
