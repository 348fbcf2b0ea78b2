"""The columns of Moodle's grading worksheet, whose headings are in the site's language."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from logitlab.support.sheet import Row, Sheet

IDENTIFIER = re.compile(r"(\D+?)\s*(\d+)")
NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
MODIFIED = "Last modified (submission)"
FEWEST_COLUMNS = 7
ENGLISH_TIMES = [
    f"%A {day} %Y {clock}" for day in ("%d %B", "%B %d") for clock in ("%I:%M %p", "%H:%M")
]


@dataclass(frozen=True)
class Columns:
    identifier: int
    name: int | None
    email: int | None
    grade: int | None
    maximum: int | None


def find_columns(sheet: Sheet) -> Columns | None:
    """None where the sheet is no worksheet."""
    identifier, grade = sheet.column("Identifier"), sheet.column("Grade")
    if identifier is not None and grade is not None:
        name, email = sheet.column("Full name"), sheet.column("Email address")
        return Columns(identifier, name, email, grade, sheet.column("Maximum Grade"))
    return columns_by_shape([sheet.header, *sheet.rows])


def columns_by_shape(rows: list[Row]) -> Columns | None:
    """In any language, the identifier comes first and the grade just before its maximum."""
    header, *body = rows
    width = len(header.cells)
    if width < FEWEST_COLUMNS or not body or not header[0] or IDENTIFIER.fullmatch(header[0]):
        return None
    labels = {match and match[1] for match in (IDENTIFIER.fullmatch(row[0]) for row in body)}
    if len(labels) > 1 or None in labels:
        return None
    values = [{row[column] for row in body} for column in range(width)]
    maxima = [
        column
        for column in range(3, width - 2)
        if len(values[column]) == 1
        and all(NUMBER.fullmatch(cell) for cell in values[column])
        and all(NUMBER.fullmatch(cell) for cell in values[column - 1] if cell)
        and all(cell and not NUMBER.fullmatch(cell) for cell in values[column + 1])
    ]
    if len(maxima) != 1:
        return None
    emails = (column for column in range(width) if all("@" in cell for cell in values[column]))
    named = maxima[0] > 3
    return Columns(0, 1 if named else None, next(emails, None), maxima[0] - 1, maxima[0])


def read_time(text: str) -> datetime | None:
    """A time as Moodle writes it in English, such as 'Monday, 5 January 2026, 9:03 AM'."""
    for pattern in ENGLISH_TIMES if text else ():
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", " ").strip(), pattern)
    return None
