"""A CSV file as an LMS or a spreadsheet saved it, with single cells changed and nothing else."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from logitlab.support.errors import CourseError

MAX_MEGABYTES = 50
SEPARATORS = ",;\t|"
ROWS_SEARCHED = 30
BOM = "\ufeff"
TEXT_GUARD = re.compile(r"""^="(.*)"$|^'(?=[\d=+@-])""")
# How a zip (which .xlsx and .ods are) and an .xls file begin.
NOT_TEXT = (b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0")
FORMULA_STARTS = ("=", "+", "-", "@")


def squash(text: str) -> str:
    """Return only the letters and digits, for comparing headings and names."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).casefold()


def as_text_cell(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def number(value: float) -> str:
    """Format a mark to two decimal places, with halves rounded up."""
    return f"{value + 1e-9:.2f}".rstrip("0").rstrip(".")


def count(many: int, thing: str) -> str:
    return f"{many} {thing}{'' if many == 1 else 's'}"


def csv_file(rows: Iterable[Iterable[str]], separator: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(as_text_cell, row) for row in rows)
    # Without the byte-order mark, Excel misreads names that aren't ASCII.
    return text.getvalue().encode("utf-8-sig", errors="replace")


@dataclass(frozen=True, eq=False)
class Row:
    line: int
    cells: list[str]
    raw: str

    def __getitem__(self, column: int | None) -> str:
        """Return a cell's text, without the ="…" or ' that keeps it text in a spreadsheet."""
        if column is None or column >= len(self.cells):
            return ""
        cell = self.cells[column].replace("\N{NO-BREAK SPACE}", " ").strip()
        return TEXT_GUARD.sub(r"\1", cell)


class Sheet:
    def __init__(self, path: Path, header_score: Callable[[list[Row]], int]) -> None:
        """Read a sheet. `header_score` rates the first of some rows as their header."""
        self.path = path
        text = _read(path)
        self._bom = BOM if text.startswith(BOM) else ""
        lines = io.StringIO(text.removeprefix(BOM), newline="").readlines()
        self.separator, start = _find_header(lines, header_score)
        self._records: list[Row] = []
        try:
            self._records.extend(_rows(lines, self.separator, strict=True))
        except csv.Error as error:
            line = sum(len(row.raw.splitlines()) for row in self._records) + 1
            raise CourseError(f"{path}, line {line}: {error}. Check its quotation marks.") from None
        self.header, *rows = (row for row in self._records[start:] if _has_text(row))
        self.rows = [row for row in rows if row.cells != self.header.cells]
        self._headings = [squash(heading) for heading in self.header.cells]
        width = max(number for number, cell in enumerate(self.header.cells, 1) if cell.strip())
        for row in self.rows:
            if "".join(row.cells[max(width, len(self._headings)) :]).strip():
                raise self.error(
                    row,
                    f"{len(row.cells)} cells, but the header has {width}. "
                    f"A cell that holds {self.separator!r} needs quotation marks.",
                )

    def error(self, row: Row, cause: str) -> CourseError:
        return CourseError(f"{self.path}, line {row.line}: {cause}")

    def column(self, *headings: str) -> int | None:
        """Return the position of the first of these headings that the sheet has."""
        for heading in headings:
            if self._headings.count(squash(heading)) > 1:
                raise self.error(self.header, f"two columns are headed {heading}.")
            if squash(heading) in self._headings:
                return self._headings.index(squash(heading))
        return None

    def filled(self, column: int, values: Mapping[Row, str]) -> bytes:
        """Return the file with these rows' cells in `column` replaced."""
        records = (
            self._written(row, {column: values[row]}) if row in values else row.raw
            for row in self._records
        )
        return (self._bom + "".join(records)).encode()

    def extract(self, kept: Collection[int], column: int, values: Mapping[Row, str]) -> bytes:
        """Return the header and these rows alone, with only the `kept` columns and `column`."""
        columns = sorted({*kept, column})
        records = [self._written(self.header, {}, columns)]
        records += [self._written(row, {column: value}, columns) for row, value in values.items()]
        return (self._bom + "".join(records)).encode()

    def _written(self, row: Row, values: dict[int, str], columns: list[int] | None = None) -> str:
        body = row.raw.rstrip("\r\n")
        separator = re.escape(self.separator)
        cells = re.findall(rf'( *"(?:[^"]|"")*"|[^{separator}]*){separator}', body + self.separator)
        cells += [""] * (max(columns or values) + 1 - len(cells))
        for column, value in values.items():
            if value != row[column]:
                cells[column] = f'"{value}"' if self.separator in value else value
        chosen = [cells[column] for column in columns] if columns else cells
        return self.separator.join(chosen) + row.raw[len(body) :]


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_MEGABYTES << 20:
        raise CourseError(f"{path} is over {MAX_MEGABYTES} MB, the limit for a sheet.")
    content = path.read_bytes()
    if content.startswith(NOT_TEXT):
        raise CourseError(
            f"{path} is a zip or a spreadsheet, not a CSV file. "
            'Give the sheet as the LMS exports it, or save it as "CSV UTF-8".'
        )
    try:
        text = content.decode()
    except UnicodeDecodeError:
        raise CourseError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    if not squash(text[:10_000]):
        raise CourseError(f"{path} is empty.")
    return text


def _has_text(row: Row) -> bool:
    return any(map(str.isalnum, "".join(row.cells)))


def _rows(lines: list[str], separator: str, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = 0
    for cells in reader:
        yield Row(start + 1, cells, "".join(lines[start : reader.line_num]))
        start = reader.line_num


def _find_header(lines: list[str], score: Callable[[list[Row]], int]) -> tuple[str, int]:
    best, found = 0, (SEPARATORS[0], 0)
    for separator in SEPARATORS:
        rows: list[Row] = []
        with suppress(csv.Error):
            rows.extend(islice(_rows(lines, separator), ROWS_SEARCHED))
        for start, row in enumerate(rows):
            if _has_text(row) and (points := score(list(filter(_has_text, rows[start:])))) > best:
                best, found = points, (separator, start)
    return found
