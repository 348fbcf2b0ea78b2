"""Filling in the column of marks on a sheet that the instructor downloaded."""

import math
import re
from dataclasses import dataclass, field

from logitlab.course.people import CANVAS, MOODLE
from logitlab.lms.export.entries import Recipient
from logitlab.lms.export.table import number
from logitlab.lms.roster import moodle
from logitlab.lms.roster.read import Roster, points_possible_row
from logitlab.support.errors import CourseError
from logitlab.support.sheet import Row, Sheet, squash

CANVAS_TITLE = re.compile(r"(.*) \((\d+)\)")
NOT_TO_BE_MARKED = {"EX": "excused", "N/A": "not assigned this work, or marked anonymously"}


@dataclass
class Filled:
    content: bytes = b""
    written: int = 0
    blank: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def fill(
    roster: Roster, entries: list[Recipient], assignment: str, heading: str | None, scale: bool
) -> Filled:
    sheet = roster.sheet
    column = _column(roster, assignment, heading)
    locked, maximum = sheet.column("Grade can be changed"), _maximum(roster, column)
    modified = sheet.column(moodle.MODIFIED)
    result, values = Filled(), {}
    for entry in entries:
        row, marks = entry.person.row, entry.marks
        assert row
        old = row[column]
        if old.upper() in NOT_TO_BE_MARKED or row[locked] == "No":
            why = NOT_TO_BE_MARKED.get(old.upper(), "the grade is locked in Moodle")
            result.blank.append(f"{entry.person}: {why}, so the cell is as it was")
        elif not entry.submissions:
            result.blank.append(f"{entry.person}: {entry.why_blank}{old and f'; its {old} stays'}")
        elif marks is None or _changed_in_moodle(entry, row[modified]):
            why = entry.why_blank or "Moodle has newer work; download and collect it"
            values[row] = ""
            cleared = old and f"; its earlier {old} is cleared"
            result.blank.append(f"{entry.person}: {why}{cleared}")
        else:
            mark = number(marks.total * _factor(sheet, maximum, marks.points, scale))
            values[row] = mark.replace(".", ",") if "," in maximum else mark
            result.written += 1
            if old and _value(old) != float(mark):
                result.notes.append(f"{entry.person}: {mark} replaces the sheet's {old}.")
            if roster.system == MOODLE and marks.total > marks.points:
                result.notes.append(f"{entry.person}: {mark} is above Moodle's maximum grade.")
    result.notes += [
        f"Line {row.line} came with a cell that a spreadsheet would run as a formula. "
        "Upload the file without opening it in one."
        for row in sheet.rows
        if _has_formula(row)
    ]
    result.content = sheet.filled(column, {r: v for r, v in values.items() if v != r[column]})
    return result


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
    titles = {
        column: match.groups()
        for column, cell in enumerate(sheet.header.cells)
        if (match := CANVAS_TITLE.fullmatch(cell.strip()))
        and not re.search(r"(Current|Final|Override) (Score|Points|Grade)", cell)
    }
    if heading:
        exact = sheet.column(heading)
        named = [
            column for column, names in titles.items() if squash(heading) in map(squash, names)
        ]
        found = named if exact is None else [exact]
    else:
        word = re.compile(rf"(?<![^\W_]){re.escape(assignment)}(?![^\W_])", re.IGNORECASE)
        found = [column for column, (title, _) in titles.items() if word.search(title)]
    if len(found) != 1:
        offered = [sheet.header[each] for each in found or titles] or sheet.header.cells
        raise CourseError(
            f"{sheet.path} has {len(found) or 'no'} columns for {heading or assignment!r}. "
            f"Choose with --column from: {'; '.join(offered)}."
        )
    if roster.system == CANVAS and found[0] not in titles:
        raise CourseError(f"{sheet.path}: {sheet.header[found[0]]} is not an assignment's column.")
    return found[0]


def _maximum(roster: Roster, column: int) -> str:
    """What the sheet says the work is out of, as written, or nothing if it doesn't say."""
    sheet = roster.sheet
    if roster.system == MOODLE and (columns := moodle.find_columns(sheet)):
        if sheet.column("Scale") is not None:
            raise CourseError(f"{sheet.path} is graded on a scale. Set Moodle to grade in points.")
        return sheet.rows[0][columns.maximum]
    points = points_possible_row(sheet)
    return points[column] if points else ""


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


def _has_formula(row: Row) -> bool:
    return any(
        re.match(r'\s*(=(?!"[^"]*"$)|[+@-][^\d\s.,]|[+-][\d.]+[^\d.,])', c) for c in row.cells
    )
