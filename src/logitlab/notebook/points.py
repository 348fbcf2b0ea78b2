"""Writing the points in a notebook's text from its cells, so that they exist once.

`{{points}}` is a section's points in a heading or a row of the table of points, and the next
graded cell's anywhere else. `{{total}}` and `{{assignment_total}}` are what they say.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from nbformat import NotebookNode

PLACEHOLDER = r"\{\{ *points *\}\}"
NUMBER = r"\d+(?:\.\d+)?"
TYPED = rf"{NUMBER}(?: \+ {NUMBER})*"
HEADING = re.compile(r"(#{1,6}) +(?:(\d+)\. +)?(.*?)(?: *\([^()]* points?\))? *$")
TABLE_HEADER = re.compile(r"\|.*\| *Points *\| *$")
# A share of a section's points, which no longer holds once the section is worth another total.
TYPED_SHARES = {
    r"\b(Two|Three|Four|Five|Six)(?= of the points)": "Some",
    rf"\bearns {NUMBER} points": "earns its share of the points",
}
CODE_NAME = re.compile(r"`(\w+)`")
ROW_START = re.compile(r"\| *((?:\d+(?: to |, | and |[–-])?)*)\.? *([^|]*?) *\|")


@dataclass(eq=False)
class Section:
    level: int
    number: int
    """-1 where the heading has none."""
    title: str
    points: list[float] = field(default_factory=list)
    answers: str = ""
    """The code in its answer cells."""


def points_of(cell: NotebookNode) -> list[float]:
    """Return a graded cell's points as a list of one, and an empty list for any other."""
    settings = cell.metadata.get("nbgrader", {})
    graded = settings.get("grade") or settings.get("task")
    return [float(settings.get("points") or 0)] if graded else []


def total_points(notebook: NotebookNode) -> float:
    return sum(sum(points_of(cell)) for cell in notebook.cells)


def write_points(notebook: NotebookNode, assignment_total: float, *, correct: bool) -> None:
    """Fill in the placeholders. With `correct`, figures that were typed are put right too."""
    figure = f"{PLACEHOLDER}|{TYPED}" if correct else PLACEHOLDER
    sections, total = _sections(notebook), total_points(notebook)
    rescaled = False
    for index, cell in enumerate(notebook.cells):
        if cell.cell_type != "markdown":
            continue
        lines = cell.source.split("\n")
        following = next(filter(None, map(points_of, notebook.cells[index:])), [])
        # Several bold labels with points are the parts of one question.
        label = re.compile(rf"\*\*[^*]*\({TYPED} points?\)")
        lone_label = sum(bool(label.match(line)) for line in lines) == 1
        for number, line in _prose(cell):
            if section := sections.get((index, number)):
                lines[number] = _in_brackets(line, figure, section.points)
                rescaled = lines[number] != line and not re.search(PLACEHOLDER, line)
            elif lone_label and label.match(line):
                lines[number] = _in_brackets(line, figure, following)
            elif rescaled:
                for share, wording in TYPED_SHARES.items():
                    lines[number] = re.sub(share, wording, lines[number])
        text = "\n".join(_with_table(lines, figure, list(sections.values()), total))
        if correct:
            shares = rf"(?<=carries ){NUMBER}( of its\s){NUMBER}(?= points)"
            text = re.sub(shares, r"{{total}}\1{{assignment_total}}", text)
        values = {"points": sum(following), "total": total, "assignment_total": assignment_total}
        for name, value in values.items():
            text = re.sub(rf"\{{\{{ *{name} *\}}\}}", f"{value:g}", text)
        cell.source = text if text == cell.source else text.replace("(1 points)", "(1 point)")


def _prose(cell: NotebookNode) -> Iterator[tuple[int, str]]:
    """Numbered lines of a given Markdown cell, outside its code blocks."""
    is_given = not cell.metadata.get("nbgrader", {}).get("solution")
    fenced = False
    for number, line in enumerate(cell.source.split("\n")):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if cell.cell_type == "markdown" and is_given and not fenced:
            yield number, line


def _sections(notebook: NotebookNode) -> dict[tuple[int, int], Section]:
    """Return the sections, by the cell and the line of their headings."""
    sections = {}
    current: list[Section] = []
    for index, cell in enumerate(notebook.cells):
        for number, line in _prose(cell):
            if heading := HEADING.match(line):
                section = Section(len(heading[1]), int(heading[2] or -1), heading[3])
                current = [*(each for each in current if each.level < section.level), section]
                sections[index, number] = section
        for section in current:
            section.points += points_of(cell)
            if cell.cell_type == "code" and cell.metadata.get("nbgrader", {}).get("solution"):
                section.answers += f"{cell.source}\n"
    return sections


def _figure(written: str, points: list[float]) -> str:
    return " + ".join(f"{part:g}" for part in (points if "+" in written else [sum(points)]))


def _in_brackets(line: str, figure: str, points: list[float]) -> str:
    def rewrite(match: re.Match[str]) -> str:
        text = _figure(match[2], points)
        return f"{match[1]}({text} point{'' if text == '1' else 's'})" if points else ""

    line = re.sub(rf"( *)\(({figure}) points?\)", rewrite, line, count=1)
    return re.sub(PLACEHOLDER, f"{sum(points):g}", line)


def _with_table(lines: list[str], figure: str, sections: list[Section], total: float) -> list[str]:
    """Return the lines, with one row in the table for each section that has points."""
    header = next((number for number, line in enumerate(lines) if TABLE_HEADER.match(line)), None)
    if header is None:
        return lines
    end = next((n for n in range(header, len(lines)) if not lines[n].startswith("|")), len(lines))
    last_column = re.compile(rf"(\| *\**)({figure})(\** *\| *)$")
    rows = dict(enumerate(lines[header + 2 : end]))
    figures = {key: match for key, row in rows.items() if (match := last_column.search(row))}
    claims = _claims({key: rows[key] for key in figures}, sections)
    if not claims:
        return lines
    # Each row is sorted by its first section. One that stands for none follows the row above it.
    body: list[tuple[float, str]] = []
    place: float = -1
    for key, row in rows.items():
        match, claim = figures.get(key), claims.get(key, [])
        is_total = not claim and re.search(r"\bTotal\b", row)
        place = math.inf if is_total else sections.index(claim[0]) if claim else place
        if not match:
            body.append((place, row))
            continue
        start, points = row[: match.start(2)], [p for each in claim for p in each.points]
        if len(claim) == 1 and claim[0].number >= 0:
            start = re.sub(r"(?<=^\| )\d+(?=\.| \|)", str(claim[0].number), start)
        if is_total:
            body.append((place, f"{start}{total:g}{match[3]}"))
        elif points:
            body.append((place, f"{start}{_figure(match[2], points)}{match[3]}"))
        elif key not in claims and not re.match(r"\| *\d", row) and "{" not in match[2]:
            # It stands for no section, such as points for style, so its figure is the only one.
            body.append((place, row))
    claimed = [section for claim in claims.values() for section in claim]
    blanks = " |" * (lines[header].count("|") - 3)
    for index, section in enumerate(sections):
        if section.level == claimed[0].level and section.points and section not in claimed:
            name = f"{section.number}. {section.title}" if section.number >= 0 else section.title
            body.append((index, f"| {name} |{blanks} {sum(section.points):g} |"))
    body.sort(key=lambda entry: entry[0])
    return [*lines[: header + 2], *(row for _, row in body), *lines[end:]]


def _claims(rows: dict[int, str], sections: list[Section]) -> dict[int, list[Section]]:
    """Return each row's sections. Numbers are tried last, as sections get renumbered."""
    starts = {key: match for key, row in rows.items() if (match := ROW_START.match(row))}
    claims: dict[int, list[Section]] = {}
    free = list(sections)
    for fits in (_by_title, _by_function, _by_number):
        for key, start in starts.items():
            if key not in claims and (found := fits(start, free)):
                claims[key] = found
                free = [each for each in free if each not in found]
    return claims


def _by_title(row: re.Match[str], sections: list[Section]) -> list[Section]:
    titled = [each for each in sections if each.title == row[2]]
    return titled[:1] if len(_numbers(row[1])) < 2 else []


def _by_function(row: re.Match[str], sections: list[Section]) -> list[Section]:
    defined = [rf"(def|class) {name}\b" for name in CODE_NAME.findall(row.string)]
    holders = [s for s in sections if any(re.search(each, s.answers) for each in defined)]
    numbered = [each for each in holders if each.number >= 0]
    return numbered[:1] if len(_numbers(row[1])) == 1 else []


def _by_number(row: re.Match[str], sections: list[Section]) -> list[Section]:
    numbered = [each for each in sections if each.number in _numbers(row[1])]
    names = CODE_NAME.findall(row.string)
    if names:
        is_there = any(name in each.answers for name in names for each in numbered)
    else:
        # Another section may have taken the number of the one that the row was written for.
        words = set(re.findall(r"\w{4,}", row[2].lower()))
        titles = set(re.findall(r"\w{4,}", " ".join(each.title.lower() for each in numbered)))
        is_there = len(_numbers(row[1])) > 1 or not words or not words.isdisjoint(titles)
    return numbered if is_there else []


def _numbers(text: str) -> set[int]:
    spans = re.findall(r"(\d+)(?:(?: to |[–-])(\d+))?", text)
    return {number for first, last in spans for number in range(int(first), int(last or first) + 1)}
