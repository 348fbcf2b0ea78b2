"""late/<assignment>.csv, where an instructor gives times, extensions and waivers."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.people import ID_COLUMNS, Person
from logitlab.course.receipt import Receipt
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically
from logitlab.support.sheet import Row, Sheet, csv_file, squash

OVERRIDE_COLUMNS = {
    "submitted": ("submitted at", "submission time", "time submitted", "handed in", "timestamp"),
    "days_late": ("late days",),
    "extension": ("extended to", "extension until", "new due date", "new deadline", "due date"),
    "waive": ("waived", "waiver", "waive penalty"),
}
"""The columns that say something, each with its other headings."""
EXTENSION_IN_DAYS = ("extension days", "extra days")
HEADINGS = ("student", "name", *OVERRIDE_COLUMNS, "note", "version")


@dataclass(frozen=True)
class LateRow:
    where: str
    ids: list[str]
    cells: dict[str, str]
    """By our own headings."""


class LateSheet:
    def __init__(self, course: Course, assignment: str) -> None:
        self.name = f"late/{assignment}.csv"
        self.path = course.root / self.name

    def rows(self) -> list[LateRow]:
        return read_late_rows(self.path) if self.path.exists() else []

    def ask_about(self, students: list[tuple[Person, Receipt]]) -> None:
        if students:
            self.add(
                {"student": person.id, "name": person.name, "version": receipt.version}
                for person, receipt in students
            )

    def add(self, new: Iterable[dict[str, str]]) -> None:
        """Put rows below those that are there, and keep any columns of the instructor's own."""
        headings, rows, separator = [], [], ","
        positions: dict[str, int | None] = dict.fromkeys(HEADINGS)
        if self.path.exists():
            sheet = Sheet(self.path, _header_score)
            headings, separator, positions = sheet.header.cells[:], sheet.separator, _columns(sheet)
            rows = [row.cells for row in sheet.rows]
        missing = [heading for heading, column in positions.items() if column is None]
        columns = positions | {each: len(headings) + step for step, each in enumerate(missing)}
        ours = {column: heading for heading, column in columns.items()}
        headings += missing
        rows += [[cells.get(ours.get(n, ""), "") for n in range(len(headings))] for cells in new]
        write_atomically(self.path, csv_file([headings, *rows], separator))
        write_atomically(self.path.with_name(".gitignore"), b"# These files name students.\n*\n")


def read_late_rows(path: Path) -> list[LateRow]:
    sheet = Sheet(path, _header_score)
    if not _header_score([sheet.header]):
        raise CourseError(
            f"{path} needs a column headed student, id, login or email, "
            f"and at least one of: {', '.join(OVERRIDE_COLUMNS)}."
        )
    columns, in_days = _columns(sheet), sheet.column(*EXTENSION_IN_DAYS)
    id_columns = [sheet.column(heading) for heading in ID_COLUMNS]
    rows = []
    for row in sheet.rows:
        cells = {heading: row[column] for heading, column in columns.items()}
        if row[in_days]:
            cells["extension"] = f"{row[in_days].replace(',', '.')} days"
        ids = [row[column] for column in id_columns if row[column]]
        if ids:
            rows.append(LateRow(f"{path}, line {row.line}", ids, cells))
        elif any(cells[heading] for heading in OVERRIDE_COLUMNS):
            raise sheet.error(row, "this row has no id.")
    return rows


def _columns(sheet: Sheet) -> dict[str, int | None]:
    return {
        heading: sheet.column(heading, *OVERRIDE_COLUMNS.get(heading, ())) for heading in HEADINGS
    }


def _header_score(rows: list[Row]) -> int:
    headings = set(map(squash, rows[0].cells))
    others = (heading for spellings in OVERRIDE_COLUMNS.values() for heading in spellings)
    overrides = headings.intersection(map(squash, (*OVERRIDE_COLUMNS, *others, *EXTENSION_IN_DAYS)))
    return len(overrides) if headings.intersection(map(squash, ID_COLUMNS)) else 0
