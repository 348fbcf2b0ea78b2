"""Evidence as it comes from a student's process, where nothing can be taken on trust.

Even a fresh process could pass on a reference, or a hidden input that was left in a file.
"""

import builtins
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitlab.checks.crashes import EXPLANATIONS, UNREADABLE
from logitlab.checks.diagnosis import FACTS, SYNTAX_ERROR, Evidence
from logitlab.checks.slips.edit import Slip
from logitlab.checks.slips.program import Line, whole_cell
from logitlab.checks.slips.search import MOST_EDITS, MOST_FIXES, Fix, Pointer

LONGEST_TEXT = 600
MOST_LINES = 12
STOCK_SENTENCES = (*EXPLANATIONS.values(), *UNREADABLE.values(), *FACTS, SYNTAX_ERROR)


@dataclass
class StudentCode:
    """What the student wrote, as plain Python."""

    answer: str
    cells: list[str]
    """All of their cells above the test."""

    def retyped(self, changes: dict[str, str]) -> "StudentCode":
        return StudentCode(changes.get(self.answer, self.answer), [*self.cells, *changes.values()])

    def line(self, reported: Any) -> Line | None:
        """Return a reported line if it is the student's own. IPython tidies blank lines."""
        match reported:
            case (str(text), int(number)):
                for cell in (self.answer, *self.cells):
                    own = number + _blank_lines(cell) - _blank_lines(text)
                    if cell.split() == text.split() != [] and 0 < own <= cell.count("\n") + 1:
                        return Line(cell, own)
        return None


def vetted_evidence(report: Any, earlier: Any, code: StudentCode, public: str) -> Evidence:
    """Return a report without free text that is new since the `earlier` one.

    That one was read before any test ran. What stands in the `public` text is no secret either.
    """

    def field(name: str, kind: type, otherwise: Any, source: Any = report) -> Any:
        is_there = isinstance(source, dict) and type(source.get(name)) is kind
        return source[name] if is_there else otherwise

    def sentence(name: str) -> str:
        text = field(name, str, "")
        is_old = text == field(name, str, "", earlier) or text in public
        return (
            text[:LONGEST_TEXT]
            if is_old or _is_stock_sentence(text, [code.answer, *code.cells, public])
            else ""
        )

    error = field("error", str, "")
    if error and error not in {*vars(builtins), *vars(np.linalg)}:
        error = "an error"
    return Evidence(
        field("example", int, None),
        sentence("complaint"),
        field("label", str, ""),
        error,
        sentence("crash"),
        code.line(field("crash_line", tuple, None)),
        field("mistake", str, ""),
        sentence("fact"),
        [fix for each in field("fixes", list, [])[:MOST_FIXES] if (fix := _fix(each, code))],
    )


def _is_stock_sentence(sentence: str, sources: list[str]) -> bool:
    """Return whether it is one of ours, filled in with sizes, types and words of the sources."""
    for template in STOCK_SENTENCES:
        pattern = re.sub(r"\\\{\d\\\}", "(.{1,30})", re.escape(template))
        if filled := re.fullmatch(pattern, sentence):
            own = re.findall(r"\w+", " ".join(sources))
            known = {*own, *dir(builtins), *dir(np), "numpy"}
            words = re.findall(r"\w+", " ".join(filled.groups()))
            return all(word in known or re.fullmatch(r"\d{1,3}", word) for word in words)
    return False


def _fix(reported: Any, code: StudentCode) -> Fix | None:
    match reported:
        case (str(source), list(pointers), bool(is_whole)):
            vetted = [pointer for each in pointers if (pointer := _pointer(each, code))]
            if 0 < len(vetted) == len(pointers) <= MOST_EDITS:
                return Fix(source, vetted, is_whole)
    return None


def _pointer(reported: Any, code: StudentCode) -> Pointer | None:
    match reported:
        case (str(slip), tuple(lines), str(part)) if slip in Slip.__members__:
            own = tuple(filter(None, map(code.line, lines[:MOST_LINES])))
            is_own = own and (part in own[0].cell or part in whole_cell(own[0].cell).code)
            return Pointer(Slip[slip], own, part if is_own else "")
    return None


def _blank_lines(source: str) -> int:
    return source[: len(source) - len(source.lstrip())].count("\n")
