"""Edits of a cell that Python can't read."""

import re
from collections.abc import Iterator

from ..crashes import refused_character
from .edit import Change, Edit, Slip
from .program import syntax_error

# A pattern, and what to put in the place of one of its matches.
REWRITES = (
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
    (r"(?<=[\w)\]])(?=[ ,)\]])", [")", "]"]),
    (r"(?<=[ (-])(?=[\w(-])", ["("]),
)
LINES_ABOVE = 2
PASTED = {
    **dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad", ""),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("−–—‐‑", "-"),
    "∗": "*",
}
CLOSING = {"“": "”", "„": "“", "‘": "’"}


def syntax_edits(source: str, error: SyntaxError) -> Iterator[Edit]:
    """Yield edits of the line at which Python noticed the slip, and of the lines just above."""
    if (typed := retyped(source)) != source:
        yield Edit(0, Slip.SYNTAX, (error.lineno or 1,), (Change(0, len(source.encode()), typed),))
    lines = source.split("\n")
    last = min(error.lineno or 1, len(lines))
    depths = dict.fromkeys(_depth(line) + more for more in (0, 4) for line in lines)
    numbers = [n for n in range(last, 0, -1) if lines[n - 1].partition("#")[0].strip()][
        : LINES_ABOVE + 1
    ]
    numbers += range(last + 1, min(error.end_lineno or 0, len(lines)) + 1)
    for distance, number in enumerate(numbers):
        line, start = lines[number - 1], sum(len(each.encode()) + 1 for each in lines[: number - 1])
        versions = [" " * depth + line.lstrip() for depth in depths]
        for pattern, replacements in REWRITES:
            for found in re.finditer(pattern, line):
                versions += [
                    line[: found.start()] + new + line[found.end() :] for new in replacements
                ]
        for version in versions:
            change = Change(start, start + len(line.encode()), version)
            yield Edit(distance, Slip.SYNTAX, (number,), (change,))


def retyped(source: str) -> str:
    """Return a cell with plain characters for those pasted ones that Python refuses.

    Texts and comments keep theirs, as Python itself says which characters are in its way.
    """
    if source.isascii():
        return source
    lines = source.split("\n")
    while (error := syntax_error("\n".join(lines))) and (odd := refused_character(error)) in PASTED:
        line = lines[(error.lineno or 1) - 1]
        at = line.find(odd, max(0, (error.offset or 1) - 1))
        if at < 0:
            break
        # An opening quote's partner would otherwise become part of the text.
        rest = line[at + 1 :].replace(CLOSING.get(odd, odd), PASTED[odd], 1)
        lines[(error.lineno or 1) - 1] = line[:at] + PASTED[odd] + rest
    return "\n".join(lines)


def pasted_character(source: str) -> str:
    """Return the first character of a cell that Python refuses, if that is what stops it."""
    error = syntax_error(source)
    return refused_character(error) if error else ""


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
