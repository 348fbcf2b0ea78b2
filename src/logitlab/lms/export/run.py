"""Exporting one assignment's marks."""

from dataclasses import dataclass
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.partners import save_partners
from logitlab.gradebook.standing import standings_in
from logitlab.gradebook.students import read_students
from logitlab.lms.export.entries import allot, class_list, group_members, has_teams
from logitlab.lms.export.feedback import FeedbackPack
from logitlab.lms.export.fill import Filled, fill
from logitlab.lms.export.steps import upload_steps
from logitlab.lms.export.table import marks_table
from logitlab.lms.roster import Roster, read_roster
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.listing import section
from logitlab.support.overwriting import check_output
from logitlab.support.sheet import count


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
        students, work = read_students(course), Assignment(course, assignment)
        by_student, warnings = standings_in(work, students)
        standings = list(by_student.values())
        if not standings:
            raise CourseError(f"{assignment} has no submissions. Run `logitlab collect` first.")
        if sheet and not groups and has_teams(sheet, standings):
            groups = sheet
        people = sheet.people if sheet else class_list(students, standings, groups)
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
            blank = [(entry, entry.why_blank) for entry in entries if not entry.marks]
            result = Filled(marks_table(work, entries), len(entries) - len(blank), blank)
        write_atomically(output, result.content)
        if groups:
            save_partners(course, assignment, group_members(groups))
        closing = []
        if request.feedback:
            closing = _feedback(FeedbackPack(work, standings, sheet or groups), result, output)

    feedback_zip = output.with_name(f"{assignment}-feedback.zip") if request.feedback else None
    flags = [f"{each.student}: {work.describe(flag)}" for each in standings for flag in each.flags]
    if not all(each.marks for each in standings):
        closing.insert(0, f"Some work is due for grading. Run `logitlab grade {assignment}`.")
    return [
        *section("To check", [*flags, *warnings, *result.notes]),
        *section("No mark written", [f"{entry.person}: {why}" for entry, why in result.blank]),
        *section("Not matched to anyone", allotted.unmatched),
        *closing,
        f"Wrote marks for {result.written} of {count(len(entries), 'student')} to {output}.",
        *(upload_steps(sheet, result, output, feedback_zip) if sheet else []),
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


def _feedback(pack: FeedbackPack, result: Filled, beside: Path) -> list[str]:
    path = beside.with_name(f"{pack.assignment.name}-feedback.zip")
    write_atomically(path, pack.zipped([entry for entry, _ in result.blank]))
    closing = f"Packed feedback for {count(pack.packed, 'student')} in {path}."
    return [*section("Feedback to see to", pack.notes), closing]
