"""Reading the students from a sheet, whichever system it came from."""

import re
from dataclasses import dataclass
from pathlib import Path

from logitlab.course.people import (
    BLACKBOARD,
    BRIGHTSPACE,
    CANVAS,
    CANVAS_IDS,
    EMAILS,
    ID_COLUMNS,
    MOODLE,
    OTHER_IDS,
    OWN_IDS,
    PLAIN,
    People,
    Person,
)
from logitlab.lms import moodle
from logitlab.support.errors import CourseError
from logitlab.support.sheet import Row, Sheet, squash

NAMES = ("name", "full name", "student name")
LAST_NAMES = ("last name", "surname", "family name", "Nachname")
FIRST_NAMES = ("first name", "given name", "Vorname")
GROUPS = ("group", "group name", "team")
ID_HEADINGS = set(map(squash, ID_COLUMNS))
HEADINGS = ID_HEADINGS | set(map(squash, (*NAMES, *LAST_NAMES, *FIRST_NAMES, *GROUPS)))
ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
END_OF_LINE = "End-of-Line Indicator"
MARK_HEADINGS = {
    CANVAS: r"(?!.*(?:Current|Final|Override) (?:Score|Points|Grade))(?P<title>.*) \((?P<id>\d+)\)",
    BRIGHTSPACE: r"(?P<title>.*) Points Grade(?: <\D*(?P<points>[\d.,]+).*>)?",
    BLACKBOARD: r"(?P<title>.*) \[[^:]*: *(?P<points>[\d.,]+) *(?P<shown_as>.*)\] *\| *(?P<id>\d+)",
}
"""How each LMS heads a column of marks. A sheet is recognised by these."""


@dataclass(frozen=True)
class Roster:
    system: str
    sheet: Sheet
    people: People


def read_roster(path: Path) -> Roster:
    sheet = Sheet(path, _header_score)
    if columns := moodle.find_columns(sheet):
        roster = Roster(MOODLE, sheet, _moodle_people(sheet, columns))
    elif _is_canvas(sheet):
        roster = Roster(CANVAS, sheet, People(_distinct(sheet, _canvas_people(sheet))))
    elif _header_score([sheet.header]):
        system = next((s for s in (BRIGHTSPACE, BLACKBOARD) if mark_columns(sheet, s)), PLAIN)
        system = system if sheet.column(END_OF_LINE) is None else BRIGHTSPACE
        roster = Roster(system, sheet, People(_distinct(sheet, _listed_people(sheet, system))))
    else:
        raise CourseError(
            f"{path} is no LMS's sheet of marks, and has no column headed id, student, username "
            "or email."
        )
    section = sheet.column("Section", *GROUPS)
    for person in roster.people.all:
        person.section = person.row[section] if person.row else ""
    if not roster.people.all:
        raise CourseError(f"{path} has a header but no students.")
    return roster


def _header_score(rows: list[Row]) -> int:
    headings = set(map(squash, rows[0].cells))
    known = len(headings & HEADINGS) if headings & ID_HEADINGS else 0
    return known + bool(moodle.columns_by_shape(rows))


def mark_columns(sheet: Sheet, system: str) -> dict[int, dict[str, str]]:
    """Return, by position, the parts of each heading that is one of that LMS's for marks."""
    pattern = re.compile(MARK_HEADINGS.get(system, MARK_HEADINGS[CANVAS]), re.IGNORECASE)
    headings = (" ".join(cell.split()) for cell in sheet.header.cells)
    found = enumerate(map(pattern.fullmatch, headings))
    return {column: match.groupdict("") for column, match in found if match}


def points_possible_row(sheet: Sheet) -> Row | None:
    rows = (row for row in sheet.rows[:5] if "pointspossible" in map(squash, row.cells))
    return next(rows, None)


def _is_canvas(sheet: Sheet) -> bool:
    own_columns = sheet.column("ID") is not None and sheet.column("Student", "LastName") is not None
    return own_columns and bool(points_possible_row(sheet) or mark_columns(sheet, CANVAS))


def _names(sheet: Sheet, *whole: str) -> list[str]:
    last, first, full = (sheet.column(*each) for each in (LAST_NAMES, FIRST_NAMES, whole))
    return [row[full] or ", ".join(filter(None, (row[last], row[first]))) for row in sheet.rows]


def _other_ids(sheet: Sheet) -> list[tuple[str, ...]]:
    columns = [column for column in map(sheet.column, OTHER_IDS) if column is not None]
    return [tuple(row[column] for column in columns if row[column]) for row in sheet.rows]


def _canvas_people(sheet: Sheet) -> list[Person]:
    column, group = sheet.column("ID"), sheet.column(*GROUPS)
    points = points_possible_row(sheet)
    people = []
    for row, name, ids in zip(sheet.rows, _names(sheet, "Student"), _other_ids(sheet), strict=True):
        if row is points or not row[column]:
            continue
        number = _whole_number(sheet, row, row[column])
        people.append(Person(number, name, "", number, other_ids=ids, group=row[group], row=row))
    return people


def _whole_number(sheet: Sheet, row: Row, cell: str) -> str:
    # A spreadsheet may add .0, but 1.000 could be a thousand.
    number = re.fullmatch(r"0*(\d+)(?:[.,]00?)?", cell)
    if not number:
        raise sheet.error(row, f"the Canvas id {cell!r} is no whole number. Download it again.")
    return number[1]


def _moodle_people(sheet: Sheet, columns: moodle.Columns) -> People:
    group = sheet.column(*GROUPS)
    people, label = [], ""
    for row, ids in zip(sheet.rows, _other_ids(sheet), strict=True):
        identifier = moodle.IDENTIFIER.fullmatch(row[columns.identifier])
        if not identifier:
            raise sheet.error(row, f"{row[columns.identifier]!r} is not like 'Participant 123'.")
        label, number = identifier.groups()
        email = row[columns.email].lower()
        stable = email or next(iter(ids), "")
        people.append(Person(stable, row[columns.name], email, "", number, ids, row[group], row))
    return People(_distinct(sheet, people), label)


def _listed_people(sheet: Sheet, system: str) -> list[Person]:
    own, canvas, email, group = (
        sheet.column(*headings) for headings in (OWN_IDS, CANVAS_IDS, EMAILS, GROUPS)
    )
    # Beside an id column, "student" holds the name.
    whole = NAMES if own == sheet.column("student") else (*NAMES, "student")
    people = []
    for row, name, ids in zip(sheet.rows, _names(sheet, *whole), _other_ids(sheet), strict=True):
        if system == BRIGHTSPACE:
            ids = tuple(filter(None, (each.removeprefix("#") for each in ids)))
        number = row[canvas] and _whole_number(sheet, row, row[canvas])
        student = row[own] or number or next(iter(ids), "") or row[email].lower()
        if not student:
            raise sheet.error(row, "this row has no id.")
        if ROUNDED.fullmatch(student):
            raise sheet.error(
                row, f"a spreadsheet has rounded the id to {student}. Keep that column as text."
            )
        people.append(Person(student, name, row[email].lower(), number, "", ids, row[group], row))
    return people


def _distinct(sheet: Sheet, people: list[Person]) -> list[Person]:
    seen: dict[str, Row] = {}
    for person in people:
        assert person.row
        first = seen.setdefault(person.participant or person.id.casefold(), person.row)
        if first is not person.row:
            raise sheet.error(person.row, f"{person} is also on line {first.line}.")
    return people
