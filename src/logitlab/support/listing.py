"""Lists of students for the terminal."""

import re
from collections.abc import Sequence


def printable(text: str) -> str:
    """Blank out control characters, with which a student's text could command a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def section(title: str, entries: Sequence[object], count: int | None = None) -> list[str]:
    """Return a heading and its entries as lines, or none if there are no entries."""
    count = len(entries) if count is None else count
    lines = [f"  {printable(str(entry))}" for entry in entries]
    return [f"{title} ({count}):", *lines] if count else []


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the rows as lines, with the first column to the left and the others to the right."""
    # Laid out by hand: Rich takes over a second for a few hundred rows.
    cells = [list(map(printable, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in cells
    ]
