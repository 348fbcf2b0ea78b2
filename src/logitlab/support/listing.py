"""Lists of students for the terminal."""

import re
from collections.abc import Sequence


def printable(text: str) -> str:
    """Names come from students, and must not send commands to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def section(title: str, entries: Sequence[object], count: int | None = None) -> list[str]:
    """A heading and its entries, or nothing."""
    count = len(entries) if count is None else count
    lines = [f"  {printable(str(entry))}" for entry in entries]
    return [f"{title} ({count}):", *lines] if count else []
