"""Reading Moodle's grading worksheet, whose headings are in the site's language."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from logitlab.course.receipt import Receipt
from logitlab.support.sheet import Row, Sheet
from logitlab.support.times import to_utc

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
    """Return a worksheet's columns, or None if the sheet is no worksheet."""
    identifier, grade = sheet.column("Identifier"), sheet.column("Grade")
    if identifier is not None and grade is not None:
        name, email = sheet.column("Full name"), sheet.column("Email address")
        return Columns(identifier, name, email, grade, sheet.column("Maximum Grade"))
    return columns_by_shape([sheet.header, *sheet.rows])


def columns_by_shape(rows: list[Row]) -> Columns | None:
    """Find the columns in any language: the identifier is first, the grade before its maximum."""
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
    """Read a time as Moodle writes it in English, such as 'Monday, 5 January 2026, 9:03 AM'."""
    for pattern in ENGLISH_TIMES if text else ():
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", " ").strip(), pattern)
    return None


def read_timing(sheet: Sheet, row: Row, zone: str, receipt: Receipt) -> datetime | None:
    """Return when the work was handed in, and put what the status says on the receipt."""

    def time(text: str) -> datetime | None:
        local = read_time(text)
        try:
            return to_utc(local, zone) if local and zone else None
        except ValueError as error:
            receipt.notes.append(f"Moodle's time {text!r} {error}.")
            return None

    modified = row[sheet.column(MODIFIED)]
    if local := read_time(modified):
        receipt.modified = local.isoformat()
    status = row[sheet.column("Status")]
    if status.startswith("Draft"):
        receipt.notes.append("Moodle has this as a draft that was not submitted.")
    if status.startswith("Submitted"):
        receipt.late = bool(re.search(r"\d \w+ late\b", status))
    granted = re.search(r"Extension granted until:?(.*?)(?: - |$)", status)
    own_dates = row[sheet.column("Due date")].strip("- "), granted[1] if granted else ""
    due, until = times = [time(text) for text in own_dates]
    receipt.due, receipt.extension = (each.isoformat() if each else "" for each in times)
    if own_dates[1] and not until or own_dates[0] and not (due or until):
        return None  # The time alone would make work that met its own deadline look late.
    return time(modified)
