"""Filling in the column of marks on a sheet that the instructor downloaded."""

import math
import re
from dataclasses import dataclass, field

from logitlab.course.people import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, PLAIN, Person
from logitlab.lms import moodle
from logitlab.lms.export.entries import Recipient
from logitlab.lms.roster import END_OF_LINE, Roster, mark_columns, points_possible_row
from logitlab.support.errors import CourseError
from logitlab.support.sheet import Sheet, number, squash

NOT_TO_BE_MARKED = {
    "EX": "excused",
    "EXEMPT": "excused",
    "N/A": "not assigned this work, or marked anonymously",
}
KEPT_COLUMNS = {
    CANVAS: (
        *("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID"),
        *("Integration ID", "Root Account", "Section"),
    ),
    BRIGHTSPACE: ("OrgDefinedId", "Username", END_OF_LINE),
    BLACKBOARD: ("Last Name", "First Name", "Username", "Student ID"),
}
"""These LMSs import every column, and may take a blank for an erasure. So they get only these
columns, that of the marks, and the students who have a mark."""
# What Blackboard has in the cell of work that nobody has marked.
UNMARKED = ("needs grading", "needs marking", "in progress")
NOT_POINTS = ("percentage", "letter", "text", "complete/incomplete")
FORMULA = re.compile(r'\s*(=(?!"[^"]*"$)|[+@-][^\d\s.,]|[+-][\d.]+[^\d.,])')


@dataclass
class Filled:
    content: bytes = b""
    written: int = 0
    blank: list[tuple[Recipient, str]] = field(default_factory=list)
    """Those who get no mark, and why."""
    notes: list[str] = field(default_factory=list)
    zeros: list[Person] = field(default_factory=list)
    """Those whose mark is 0, where the sheet doesn't have that yet."""


def fill(
    roster: Roster, entries: list[Recipient], assignment: str, heading: str | None, scale: bool
) -> Filled:
    """Return the sheet to upload. `heading` picks the column, and `scale` fits its maximum."""
    sheet = roster.sheet
    column = _column(roster, assignment, heading)
    maximum = _maximum(roster, column)
    result, given = Filled(), {}
    for entry in entries:
        row, marks = entry.person.row, entry.marks
        assert row
        old = row[column]
        if why := _why_left_alone(entry, sheet, old):
            result.blank.append((entry, why + (old and f"; its earlier {old} stays")))
        elif marks:
            mark = number(marks.total * _factor(sheet, maximum, marks.points, scale))
            given[row] = mark.replace(".", ",") if "," in maximum else mark
            if float(mark) == 0 != _value(old):
                result.zeros.append(entry.person)
            if old and _value(old) != float(mark) and not old.lower().startswith(UNMARKED):
                result.notes.append(f"{entry.person}: {mark} replaces the sheet's {old}.")
            if roster.system == MOODLE and marks.total > marks.points:
                result.notes.append(f"{entry.person}: {mark} is above Moodle's maximum grade.")
    result.written = len(given)

    # A mark that came with the download may have been changed in the LMS since, so none goes back.
    rows, kept = sheet.rows, list(range(len(sheet.header.cells)))
    if roster.system in KEPT_COLUMNS:
        students = {person.row for person in roster.people.all}
        rows = [row for row in rows if row in given or row not in students]
        identity = [c for c in map(sheet.column, KEPT_COLUMNS[roster.system]) if c is not None]
        values = {row: given.get(row, row[column]) for row in rows}
        result.content, kept = sheet.extract(identity, column, values), identity
    elif roster.system == MOODLE:
        result.content = sheet.filled(column, {row: given.get(row, "") for row in rows})
    else:
        result.content = sheet.filled(column, given)
    result.notes += [
        f"Line {row.line} of the download has a cell that a spreadsheet would run as a formula. "
        "Upload the file without opening it in one."
        for row in rows
        if any(FORMULA.match(cell) for position, cell in enumerate(row.cells) if position in kept)
    ]
    return result


def _why_left_alone(entry: Recipient, sheet: Sheet, old: str) -> str:
    row = entry.person.row
    assert row
    if old.upper() in NOT_TO_BE_MARKED:
        return NOT_TO_BE_MARKED[old.upper()]
    if row[sheet.column("Grade can be changed")] == "No":
        return "the grade is locked in Moodle"
    if entry.marks and _changed_in_moodle(entry, row[sheet.column(moodle.MODIFIED)]):
        return "Moodle has newer work; download and collect it"
    return entry.why_blank


def _changed_in_moodle(entry: Recipient, modified: str) -> bool:
    latest = moodle.read_time(modified)
    collected = max(each.receipt.modified for each in entry.submissions)
    return bool(latest and collected and latest.isoformat() > collected)


def _column(roster: Roster, assignment: str, heading: str | None) -> int:
    sheet = roster.sheet
    if roster.system == MOODLE and not heading:
        columns = moodle.find_columns(sheet)
        assert columns and columns.grade is not None
        return columns.grade
    titles = mark_columns(sheet, roster.system)
    if heading:
        exact = sheet.column(heading)
        named = [
            column
            for column, parts in titles.items()
            if squash(heading) in (squash(parts["title"]), parts.get("id"))
        ]
        found = named if exact is None else [exact]
    else:
        word = re.compile(rf"(?<![^\W_]){re.escape(assignment)}(?![^\W_])", re.IGNORECASE)
        # A class list doesn't say which of its columns are for marks.
        headings = {column: parts["title"] for column, parts in titles.items()}
        found = [
            c
            for c, text in (headings or dict(enumerate(sheet.header.cells))).items()
            if word.search(text)
        ]
    if len(found) != 1:
        offered = [sheet.header[each] for each in found or titles] or sheet.header.cells
        raise CourseError(
            f"{sheet.path} has {len(found) or 'no'} columns for {heading or assignment!r}. "
            f"Choose with --column from: {'; '.join(offered)}."
        )
    if roster.system not in (MOODLE, PLAIN) and found[0] not in titles:
        raise CourseError(f"{sheet.path}: {sheet.header[found[0]]} is not an assignment's column.")
    return found[0]


def _maximum(roster: Roster, column: int) -> str:
    """Return what the sheet says the work is out of, as written, or nothing."""
    sheet = roster.sheet
    if roster.system == MOODLE and (columns := moodle.find_columns(sheet)):
        if sheet.column("Scale") is not None:
            raise CourseError(f"{sheet.path} is graded on a scale. Set Moodle to grade in points.")
        return sheet.rows[0][columns.maximum]
    heading = mark_columns(sheet, roster.system).get(column, {})
    if (shown_as := heading.get("shown_as", "")).lower() in NOT_POINTS:
        raise CourseError(
            f"{sheet.path} has that column as {shown_as}, so points would be misread. Have the LMS "
            "display it as a score, and download the sheet again."
        )
    points = points_possible_row(sheet)
    return points[column] if points else heading.get("points", "")


def _value(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None


def _factor(sheet: Sheet, maximum: str, points: float, scale: bool) -> float:
    if not maximum and not scale:
        return 1
    out_of = _value(maximum)
    if out_of is None or (scale and not points):
        raise CourseError(f"{sheet.path} gives {maximum!r} as the most points, which is no number.")
    if not scale and abs(out_of - points) > 0.005:
        raise CourseError(
            f"{sheet.path} is out of {maximum}, but the assignment is out of {number(points)}. "
            "Change it in the LMS and download the sheet again, or add --scale."
        )
    return out_of / points if scale else 1
