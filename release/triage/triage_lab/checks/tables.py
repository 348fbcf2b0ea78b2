"""Reading a data table, also after a spreadsheet has saved it."""

import contextlib
import csv
import io
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

SEPARATORS = ",;\t|"


class DataError(ValueError):
    """A data file can't be used. The message names the file and the cause."""

    def _render_traceback_(self) -> list[str]:
        return [f"✗ {self}"]


def read_table(path: str | Path, columns: Mapping[str, type]) -> "pd.DataFrame":
    """Read the named columns of a CSV file, each as `float`, `str` or `bool` (0 or 1, as ints)."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise DataError(f"{path} is missing. Keep the data folder beside the notebook.") from None
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path} can't be read as UTF-8 text: {error}") from None
    if not text.strip():
        raise DataError(f"{path} is empty.")
    return _parsed(path, text, tuple(columns.items())).copy()


@lru_cache(maxsize=8)
def _parsed(path: str | Path, text: str, columns: tuple[tuple[str, type], ...]) -> "pd.DataFrame":
    import pandas as pd  # Slow to load, and most commands never need it.

    lines = io.StringIO(text).readlines()
    start, separator, header = _find_header(path, lines, [name for name, _ in columns])
    reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            line = start + 1 + reader.line_num
            if not "".join(row).strip():
                continue
            if any(row[len(header) :]) or any(header[len(row) :]):
                raise DataError(
                    f"{path}, line {line}: {len(row)} values, but the header has {len(header)}."
                )
            rows[line] = row
    except csv.Error as error:
        raise DataError(f"{path}, line {start + 1 + reader.line_num}: {error}.") from None
    if not rows:
        raise DataError(f"{path} has a header but no rows.")

    table: dict[str, object] = {}
    for name, kind in columns:
        position = header.index(_plain(name))
        cells = [row[position].strip() for row in rows.values()]
        if not any(cells):
            raise DataError(f"{path} has nothing in the column {name}.")
        if kind is str:
            table[name] = cells
            continue
        numbers = _numbers(cells)
        usable = (numbers == 0) | (numbers == 1) if kind is bool else np.isfinite(numbers)
        if not usable.all():
            line, cell = list(zip(rows, cells, strict=True))[usable.argmin()]
            wanted = "0 or 1" if kind is bool else "a plain number"
            raise DataError(f"{path}, line {line}: {name} is {cell!r}, but must be {wanted}.")
        table[name] = numbers.astype(int if kind is bool else float)
    return pd.DataFrame(table)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


def _find_header(
    path: str | Path, lines: list[str], names: list[str]
) -> tuple[int, str, list[str]]:
    missing = names
    for number, line in enumerate(lines[:20]):
        for separator in SEPARATORS:
            header = [_plain(heading) for heading in line.split(separator)]
            absent = [name for name in names if _plain(name) not in header]
            if not absent:
                if twice := [name for name in names if header.count(_plain(name)) > 1]:
                    raise DataError(f"{path} has two columns headed {twice[0]}.")
                return number, separator, header
            missing = min(missing, absent, key=len)
    raise DataError(f"{path} has no column headed {', '.join(missing)}.")


def _numbers(cells: list[str]) -> np.ndarray:
    """NaN for a cell that holds no number."""
    with contextlib.suppress(ValueError):
        return np.array(cells, dtype=float)
    # A comma is a decimal mark only in a column where it can't be separating thousands.
    commas = [cell for cell in cells if "," in cell]
    decimal_comma = not all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", c) for c in commas)
    numbers = np.full(len(cells), np.nan)
    for index, cell in enumerate(cells):
        with contextlib.suppress(ValueError):
            numbers[index] = float(cell.replace(",", ".") if decimal_comma else cell)
    return numbers
