"""Exporting one assignment's marks."""

from dataclasses import dataclass
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.people import People, Person
from logitlab.gradebook.standing import Standing, read_standings
from logitlab.gradebook.students import is_temporary, read_students
from logitlab.lms.export.entries import allot, group_members
from logitlab.lms.export.feedback import pack_feedback
from logitlab.lms.export.fill import Filled, fill
from logitlab.lms.export.table import marks_table
from logitlab.lms.roster.read import Roster, read_roster
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.listing import section
from logitlab.support.overwriting import check_output


@dataclass(frozen=True)
class Request:
    into: Path | None = None
    output: Path | None = None
    column: str | None = None
    scale: bool = False
    groups: Path | None = None
    feedback: bool = False


def export(course: Course, assignment: str, request: Request) -> list[str]:
    """Write the files, and return the lines to print."""
    course.require(assignment)
    if not request.into and (request.column or request.scale):
        raise CourseError("--column and --scale apply to a sheet. Name it with --into.")
    sheet = read_roster(request.into) if request.into else None
    groups = read_roster(request.groups) if request.groups else None
    output = _output(course, assignment, request, sheet)

    with course.exclusively():
        students = read_students(course)
        by_student, warnings = read_standings(course, assignment, students)
        standings = list(by_student.values())
        if not standings:
            raise CourseError(f"{assignment} has no submissions. Run `logitlab collect` first.")
        people = sheet.people if sheet else _class_list(students, by_student, groups)
        allotted = allot(standings, people, groups)
        entries = allotted.entries
        if sheet and not any(entry.submissions for entry in entries):
            raise CourseError(
                f"Nobody on {request.into} has work in {assignment}. Is it this assignment's "
                f"sheet? The first work that doesn't fit is {allotted.unmatched[0]}."
            )
        if sheet:
            result = fill(sheet, entries, assignment, request.column, request.scale)
        else:
            blank = [f"{entry.person}: {entry.why_blank}" for entry in entries if not entry.marks]
            result = Filled(marks_table(entries), len(entries) - len(blank), blank)
        write_atomically(output, result.content)
        closing = _feedback(course, assignment, standings, output) if request.feedback else []

    flags = [f"{each.student}: {note}" for each in standings for note in each.flags]
    if not all(each.marks for each in standings):
        closing.insert(0, f"Some work is due for grading. Run `logitlab grade {assignment}`.")
    return [
        *section("To check", [*flags, *warnings, *result.notes]),
        *section("No mark written", result.blank),
        *section("Not matched to anyone", allotted.unmatched),
        *closing,
        f"Wrote marks for {result.written} of {_students(len(entries))} to {output}.",
    ]


def _output(course: Course, assignment: str, request: Request, sheet: Roster | None) -> Path:
    if request.output:
        check_output(request.output, ".csv")
        return request.output
    kind = sheet.system.lower() if sheet else "marks"
    output = course.exports / f"{assignment}-{kind}.csv"
    if output.resolve() in [given.resolve() for given in (request.into, request.groups) if given]:
        raise CourseError(f"{output} is the file that you gave. Say where to write with -o.")
    return output


def _class_list(
    students: dict[str, Person], standings: dict[str, Standing], groups: Roster | None
) -> People:
    """Everyone with work, everyone else whom the gradebook knows, and their partners."""
    listed = {student: person for student, person in students.items() if not is_temporary(student)}
    listed |= {student: standing.student for student, standing in standings.items()}
    people = People(listed[student] for student in sorted(listed))
    for partners in group_members(groups).values() if groups else []:
        for partner in partners:
            if partner.id and not people.candidates(partner):
                people.append(Person(partner.id, partner.name, partner.email, partner.canvas_id))
    return people


def _feedback(
    course: Course, assignment: str, standings: list[Standing], beside: Path
) -> list[str]:
    content, packed, left_out = pack_feedback(course, assignment, standings)
    path = beside.with_name(f"{assignment}-feedback.zip")
    write_atomically(path, content)
    closing = f"Packed feedback for {_students(packed)} in {path}."
    return [*section("No feedback", left_out), closing]


def _students(count: int) -> str:
    return f"{count} student{'' if count == 1 else 's'}"
