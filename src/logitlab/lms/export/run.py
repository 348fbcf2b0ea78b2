"""Exporting one assignment's marks, and recording what went out."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.history import ExportedMark, ExportLog, Snapshot, describe_change
from logitlab.gradebook.partners import save_partners
from logitlab.gradebook.status import read_statuses, save_lateness
from logitlab.gradebook.students import read_students
from logitlab.lms.export.entries import Recipient, allocate, class_list, group_members, has_teams
from logitlab.lms.export.feedback import FeedbackPack
from logitlab.lms.export.fill import Filled, fill
from logitlab.lms.export.steps import upload_steps
from logitlab.lms.export.table import marks_table
from logitlab.lms.roster import Roster, read_roster
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.listing import section
from logitlab.support.overwriting import check_output
from logitlab.support.sheet import count, number


@dataclass(frozen=True)
class Request:
    into: Path | None = None
    output: Path | None = None
    column: str | None = None
    scale: bool = False
    groups: Path | None = None
    feedback: bool = False
    changed: bool = False
    questions: bool = False


def export(course: Course, assignment: str, request: Request) -> list[str]:
    """Write the files, and return the lines to print."""
    course.require(assignment)
    if not request.into and (request.column or request.scale):
        raise CourseError("--column and --scale apply to a sheet. Name it with --into.")
    if request.into and request.questions:
        raise CourseError("--questions is for the plain file. An LMS's sheet takes only the total.")
    sheet = read_roster(request.into) if request.into else None
    groups = read_roster(request.groups) if request.groups else None

    with course.exclusively():
        work = Assignment(course, assignment)
        by_student, warnings = read_statuses(work)
        if not (statuses := list(by_student.values())):
            raise CourseError(f"{assignment} has no submissions. Run `logitlab collect` first.")
        if sheet and not groups and has_teams(sheet, statuses):
            groups = sheet
        people = sheet.people if sheet else class_list(read_students(course), statuses, groups)
        allocated = allocate(statuses, people, groups)
        if sheet and not any(entry.submissions for entry in allocated.entries):
            raise CourseError(
                f"Nobody on {request.into} has work in {assignment}. Is it this assignment's "
                f"sheet? The first work that doesn't fit is {allocated.unmatched[0]}."
            )
        pack = FeedbackPack(work, statuses, sheet or groups) if request.feedback else None
        result, closing = _write(work, allocated.entries, request, sheet, pack)
        if groups:
            save_partners(course, assignment, group_members(groups))
        save_lateness(course, assignment, statuses)

    flags = [f"{each.student}: {work.describe(flag)}" for each in statuses for flag in each.flags]
    return [
        *section("To check", [*flags, *warnings, *result.notes]),
        *section("No mark written", [f"{entry.person}: {why}" for entry, why in result.blank]),
        *section("Not matched to anyone", allocated.unmatched),
        *closing,
    ]


def _write(
    assignment: Assignment,
    everyone: list[Recipient],
    request: Request,
    sheet: Roster | None,
    pack: FeedbackPack | None,
) -> tuple[Filled, list[str]]:
    """Write the marks and any feedback, and log them. Return the file, and the closing lines."""
    course, name = assignment.course, assignment.name
    output, log = _output(course, name, request, sheet), ExportLog(course, name)
    last = log.latest(in_sheet=bool(sheet))
    lines = section(
        "Changed since it was exported", _changed(assignment, everyone, log.latest() | last)
    )
    if any(work.is_submitted and not work.marks for each in everyone for work in each.submissions):
        lines.append(f"Some work is due for grading. Run `logitlab grade {name}`.")
        if output.exists() and not any(entry.marks for entry in everyone):
            raise CourseError(f"No mark is final, so {output} was left as it is. {lines[-1]}")

    entries = [entry for entry in everyone if not request.changed or _is_news(entry, last)]
    if sheet:
        result = fill(sheet, entries, name, request.column, request.scale)
    else:
        blank = [(entry, entry.why_blank) for entry in entries if not entry.marks]
        listed = [entry for entry in entries if entry.marks or not request.changed]
        table = marks_table(assignment, listed, request.questions)
        result = Filled(table, len(entries) - len(blank), blank)
    if request.changed and not result.written:
        return result, [*lines, "No final mark is new or changed, so nothing was written."]

    left_out = {entry.person for entry, _ in result.blank}
    sent = {
        entry.key: (entry.submissions[0].student.id, Snapshot.of(entry.marks))
        for entry in entries
        if entry.marks and entry.person not in left_out
    }
    lines += write_export(course, output, result.content)
    log.add(sent, in_sheet=bool(sheet))
    zip_file = output.with_name(f"{name}-feedback.zip") if pack else None
    if pack and zip_file:
        unchanged = [e for e in everyone if request.changed and not _is_news(e, last)]
        write_atomically(zip_file, pack.zipped([*unchanged, *(e for e, _ in result.blank)]))
        lines += section("Feedback to see to", pack.notes)
        lines.append(f"Packed feedback for {count(pack.packed, 'student')} in {zip_file}.")
    lines.append(
        f"Wrote marks for {result.written} of {count(len(everyone), 'student')} to {output}."
    )
    return result, [*lines, *(upload_steps(sheet, result, output, zip_file) if sheet else [])]


def _is_news(entry: Recipient, last: dict[str, ExportedMark]) -> bool:
    """Return whether they have work, and its present mark hasn't gone out."""
    if not (entry.marks and entry.key in last):
        return bool(entry.submissions)
    return last[entry.key].marks.differs(Snapshot.of(entry.marks))


def _changed(
    assignment: Assignment, entries: list[Recipient], last: dict[str, ExportedMark]
) -> list[str]:
    """Return a line for each mark that differs from the one that went out."""
    lines = []
    for entry in entries:
        if _is_news(entry, last) and (sent := last.get(entry.key)):
            change = f"{number(sent.marks.total)} → no final mark"
            if entry.marks:
                change = describe_change(assignment, sent.marks, Snapshot.of(entry.marks))
            lines.append(f"{entry.person}: {change}")
    return lines


def write_export(course: Course, output: Path, content: bytes) -> list[str]:
    """Write a file of marks. One that it replaces may have been uploaded, so that is kept."""
    lines = []
    if output.is_file() and (old := output.read_bytes()) != content:
        time = datetime.fromtimestamp(output.stat().st_mtime)
        kept = course.exports / "earlier" / f"{output.stem}-{time:%Y-%m-%d-%H%M%S}.csv"
        while kept.exists():
            kept = kept.with_stem(f"{kept.stem}-later")
        write_atomically(kept, old)
        lines.append(f"The earlier {output.name} is now {kept}.")
    write_atomically(output, content)
    return lines


def _output(course: Course, assignment: str, request: Request, sheet: Roster | None) -> Path:
    if request.output:
        check_output(request.output, ".csv")
        return request.output
    kind = sheet.system.lower() if sheet else "marks"
    output = course.exports / f"{assignment}-{kind}.csv"
    if output.resolve() in [given.resolve() for given in (request.into, request.groups) if given]:
        raise CourseError(f"{output} is the file that you gave. Say where to write with -o.")
    return output
