"""Edits of a cell that Python can't read."""

import re
from collections.abc import Iterator

from .edit import Change, Edit, Slip

# A pattern, and what to put in the place of one of its matches.
REPAIRS = (
    (r"(?<=\S)(?=\s*(#.*)?$)", [":", ")", ",", "]", "}", "))", '"', "'", "):"]),
    (r"(?<![=<>!])=(?!=)", ["==", ":"]),
    (r"=<", ["<="]),
    (r"=>", [">="]),
    (r"\+\+", [" += 1"]),
    (r"&&", ["and"]),
    (r"\|\|", ["or"]),
    (r"else if", ["elif"]),
    (r"[()\[\]{},:;.]", [""]),
    (r"[)\]}]", [")", "]", "}"]),
    (r"(?<=[\w)\]]) +(?=[\w(\"'])|(?<=\d)(?=[A-Za-z])|(?<=\))(?=\w)", [", ", " * "]),
    (r"[−–]", ["-"]),
    (r"[“”]", ['"']),
    (r"(?<=[\w)\]])(?=[ ,)\]])", [")", "]"]),
    (r"(?<=[ (-])(?=[\w(-])", ["("]),
)
LINES_ABOVE = 2


def syntax_edits(source: str, error: SyntaxError) -> Iterator[Edit]:
    """Python notices such a slip on its own line, or just below it."""
    lines = source.split("\n")
    last = min(error.lineno or 1, len(lines))
    depths = dict.fromkeys(_depth(line) + more for more in (0, 4) for line in lines)
    numbers = [n for n in range(last, 0, -1) if lines[n - 1].strip()][: LINES_ABOVE + 1]
    numbers += range(last + 1, min(error.end_lineno or 0, len(lines)) + 1)
    for distance, number in enumerate(numbers):
        line, start = lines[number - 1], sum(len(each.encode()) + 1 for each in lines[: number - 1])
        versions = [" " * depth + line.lstrip() for depth in depths]
        for pattern, replacements in REPAIRS:
            for found in re.finditer(pattern, line):
                versions += [
                    line[: found.start()] + new + line[found.end() :] for new in replacements
                ]
        for version in versions:
            change = Change(start, start + len(line.encode()), version)
            yield Edit(distance, Slip.SYNTAX, (number,), (change,))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
