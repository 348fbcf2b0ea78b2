"""Titles for exercises: the heading above each, and its function where that isn't enough."""

import re
from collections import Counter
from collections.abc import Mapping

from logitlab.notebook.cells import Cell

FENCED = re.compile(r"^(```+).*?^\1", re.DOTALL | re.MULTILINE)
HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
TRIMMINGS = re.compile(
    r"^\d+\. +| *[(\[][^()]*(?:points?|pts?|marks?)\b[^()]*[)\]]|[`*]|</?\w[^<>]*>| +#+$", re.I
)
# Such as the ids that nbgrader's toolbar makes up.
RANDOM_ID = re.compile(r"^cell-|[0-9a-f]{8}")
FUNCTION = re.compile(r"^(?:async def|def|class) +(\w+)", re.MULTILINE)
VARIABLE = re.compile(r"^([A-Za-z][\w.]*) *(?:=|<-)", re.MULTILINE)


def titles_in(cells: list[Cell], answer_of: Mapping[str, str]) -> dict[str, str]:
    """Return a distinct title for each grade id. `answer_of` gives the answer that a test marks."""
    headings, heading, titled = {}, "", []
    for cell in cells:
        if cell.kind == "markdown" and not cell.is_answer:
            found = HEADING.findall(FENCED.sub("", cell.source))
            heading = TRIMMINGS.sub("", found[-1]).strip() if found else heading
        if cell.is_answer or cell.is_manual or cell.is_test and not answer_of.get(cell.grade_id):
            headings[cell.grade_id] = heading
            titled.append(cell)
    alike = Counter((headings[cell.grade_id], cell.is_manual) for cell in titled)
    titles = {}
    for cell in titled:
        heading = headings[cell.grade_id]
        if alike[heading, cell.is_manual] > 1 or not heading:
            tests = [each.source for each in cells if answer_of.get(each.grade_id) == cell.grade_id]
            detail = _name(cell, set(re.findall(r"\w+", " ".join(tests))))
        else:
            detail = "the question" if cell.is_manual and alike[heading, False] else ""
        titles[cell.grade_id] = ": ".join(filter(None, (heading, detail)))
    titles = _numbered(titles, "{} ({})")

    tests_of = Counter(answer_of.values())
    own = {}
    for test, answer in answer_of.items():
        if answer:
            is_named = tests_of[answer] > 1 and not RANDOM_ID.search(test)
            own[test] = f"{titles[answer]} ({test})" if is_named else titles[answer]
    return titles | _numbered(own, "{} (test {})")


def _name(cell: Cell, tested: set[str]) -> str:
    """Name a cell by its function, else its author's id, else a variable that is tested."""
    functions = FUNCTION.findall(cell.source) if cell.is_code and cell.is_answer else []
    if cell.grade_id in functions:
        return cell.grade_id
    names = sorted(functions, key=lambda name: name not in tested)
    if not RANDOM_ID.search(cell.grade_id):
        names.append(cell.grade_id)
    names += [name for name in VARIABLE.findall(cell.source) if name in tested]
    return names[0] if names else "question" if cell.is_manual else "exercise"


def _numbered(titles: dict[str, str], form: str) -> dict[str, str]:
    """Number the titles that occur more than once."""
    counts, seen = Counter(titles.values()), Counter[str]()
    numbered = {}
    for name, title in titles.items():
        seen[title] += 1
        numbered[name] = form.format(title, seen[title]) if counts[title] > 1 else title
    return numbered
