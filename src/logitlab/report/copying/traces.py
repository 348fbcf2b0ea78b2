"""What only the instructor's version of a notebook holds, found in a submission."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from logitlab.answers.questions import Question, scheme_region
from logitlab.course.assignment import Assignment
from logitlab.course.submission import read_submission
from logitlab.notebook.cells import Cell, NotANotebook, parse_cells

SHORTEST_LINE, FEWEST_TEST_LINES = 30, 4


@dataclass(frozen=True)
class Trace:
    what: str
    lines: frozenset[str]
    needed: int
    """How many of the lines must stand in one cell. A student could write a short test alike."""
    master: str


def traces_of(assignment: Assignment, questions: list[Question]) -> list[Trace]:
    released = "\n".join(c.source for cells in assignment.released.values() for c in cells)
    traces = []

    def add(what: str, lines: list[str], needed: int, cell: Cell) -> None:
        secret = frozenset(line.strip() for line in lines if line.strip() not in released)
        if len(secret) >= needed:
            traces.append(
                Trace(what, secret, max(needed, len(secret) // 2 * (needed > 1)), cell.source)
            )

    schemes = {question.key: question.scheme for question in questions}
    for name, master in assignment.masters.items():
        regions = {
            "solution delimiters": master.solution,
            "hidden tests": master.hidden_part,
            "mark schemes": scheme_region(assignment),
        }
        for cell in master.cells:
            for what, region in regions.items():
                if found := region.search(cell.source):
                    add(what, found[0].splitlines()[:1], 1, cell)
            hidden = "\n".join(master.hidden_part.findall(cell.source))
            add("hidden tests", _long(hidden.splitlines()), FEWEST_TEST_LINES, cell)
            if scheme := schemes.get((name, cell.grade_id)):
                add("mark schemes", _long([item.text for item in scheme.items]), 2, cell)
    return traces


def found_in(
    assignment: Assignment, student: str, traces: list[Trace]
) -> dict[str, tuple[str, Trace]]:
    """Return, for each kind of trace, the first of the student's cells that has it."""
    found: dict[str, tuple[str, Trace]] = {}
    sources = [cell.source for cell in _cells(assignment, student)]
    whole = "\n".join(sources)
    for trace in traces:
        if trace.what not in found and _holds(whole, trace):
            for source in (source for source in sources if _holds(source, trace)):
                found.setdefault(trace.what, (source, trace))
    return found


def pieces(text: str, trace: Trace) -> list[tuple[str, bool]]:
    parts = re.split(f"({'|'.join(map(re.escape, sorted(trace.lines)))})", text)
    return [(part, part in trace.lines) for part in parts]


def _holds(text: str, trace: Trace) -> bool:
    return sum(line in text for line in trace.lines) >= trace.needed


def _long(lines: list[str]) -> list[str]:
    return [line for line in lines if len(line.strip()) >= SHORTEST_LINE]


def _cells(assignment: Assignment, student: str) -> Iterator[Cell]:
    """Yield the cells as they were handed in, since grading puts the given ones back."""
    for name, content in read_submission(assignment, student).files.items():
        if name.lower().endswith(".ipynb"):
            with contextlib.suppress(NotANotebook):
                yield from parse_cells(content)
