"""What people call an exercise: the heading above it, without its number and points."""

import re
from collections import Counter
from collections.abc import Mapping

from logitlab.notebook.cells import Cell

FENCED = re.compile(r"^(```+).*?^\1", re.DOTALL | re.MULTILINE)
HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
TRIMMINGS = re.compile(
    r"^\d+\. +| *[(\[][^()]*(?:points?|pts?|marks?)\b[^()]*[)\]]|[`*]| +#+$", re.I
)


def titles_in(cells: list[Cell], answer_of: Mapping[str, str]) -> dict[str, str]:
    """`answer_of` holds the answer that each test marks, whose title the test shares."""
    headings, heading = {}, ""
    for cell in cells:
        if cell.kind == "markdown" and not cell.is_answer:
            found = HEADING.findall(FENCED.sub("", cell.source))
            heading = TRIMMINGS.sub("", found[-1]).strip() if found else heading
        if cell.is_answer or cell.is_manual or cell.is_test and not answer_of.get(cell.grade_id):
            headings[cell.grade_id] = heading
    questions = {cell.grade_id for cell in cells if cell.is_manual}
    titles = {}
    for name, heading in headings.items():
        beside = {other for other, its in headings.items() if its == heading} - {name}
        alike = {other for other in beside if (other in questions) == (name in questions)}
        if alike or not heading:
            titles[name] = f"{heading}: {name}" if heading else name
        else:
            titles[name] = f"{heading}: the question" if beside and name in questions else heading
    tests = Counter(answer_of.values())
    for test, answer in answer_of.items():
        if answer:
            titles[test] = titles[answer] + (f" ({test})" if tests[answer] > 1 else "")
    return titles
