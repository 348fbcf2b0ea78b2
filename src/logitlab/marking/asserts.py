"""Ordinary nbgrader tests, which run beside the student's code and are judged by their outputs."""

import ast
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from logitlab.marking.student import Criterion
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import Cell, Output, as_dict, as_text
from logitlab.notebook.master import Test
from logitlab.notebook.outputs import ANSI_COLOUR, cleaned

if TYPE_CHECKING:
    from logitlab.course.assignment import Assignment

WRAPPED_NUMBER = re.compile(r"(?:np\.\w+|array|tensor)\(([^(),]+)\)")
READS_HISTORY = re.compile(r"\b(?:_+|_i+|_ih|_oh)\b(?! +in\b|,| *=[^=])|\b(?:In|Out)\[")
FALSE = re.compile(r"False|np\.False_|(?:\[1\] )?FALSE|false")


@dataclass
class Asserted(Verdict):
    told: str = ""
    """Why points were lost, in words that give away nothing of a hidden part."""
    strict_score: float = 0
    nbgraders_score: float = 0
    """nbgrader gives full marks for a last value that it can't read, such as False."""


def parts(assignment: "Assignment", notebook: str, cell: Cell) -> list[str]:
    """What to run for a test, until one raises. Only the first part's outputs are shown."""
    master, whole = assignment.masters[notebook], assignment.whole_tests[notebook][cell.grade_id]
    if whole.split() == cell.source.split():
        return [whole]
    hidden = master.hidden_part.search(whole)
    start = whole.rfind("\n", 0, hidden.start()) + 1 if hidden else 0
    visible, rest = whole[:start], whole[start:]
    try:
        # The hidden part may lie inside a block, or another language may need the cell whole.
        is_separable = master.is_python and not READS_HISTORY.search(rest)
        if is_separable and ast.parse(visible).body and ast.parse(rest).body:
            return [visible, rest]
    except SyntaxError:
        pass
    return ["", whole]


def verdict(
    test: Test, outputs_of_each_part: Sequence[list[Output]], stopped: str
) -> tuple[Verdict, list[Output]]:
    """The verdict, and the outputs that the student may see."""
    shown = cleaned(outputs_of_each_part[0] if outputs_of_each_part else [])
    score, lenient, told, details = 0.0, 0.0, f"Your code {stopped} in this test.", [stopped]
    failed = [(n, e) for n, outputs in enumerate(outputs_of_each_part) if (e := error_in(outputs))]
    if failed:
        told, details = _failure(failed[0][1], hidden=failed[0][0] > 0), [_traceback(failed[0][1])]
    elif not stopped:
        value = _last_value(outputs_of_each_part[-1])
        score, lenient = _score(value, test.points), _nbgraders_score(value, test.points)
        told = f"The test ran to its end, and gave {score:g} of its {test.points:g} points."
        details = [f"its last value is {value}"]
    result = Asserted(test.answer, stopped=stopped, strict_score=score, nbgraders_score=lenient)
    _award(result, score, test.points, ran=not (failed or stopped))
    if not result.passed:
        result.told, result.details = told, details
    return result, shown


def excuse_last_value(result: Verdict, reference: Verdict, points: float) -> None:
    """Where the reference too ends on False or the like, that value isn't meant as a score."""
    if isinstance(result, Asserted) and isinstance(reference, Asserted):
        incidental = reference.strict_score < reference.nbgraders_score == points
        if incidental and result.nbgraders_score > result.score:
            _award(result, result.nbgraders_score, points, ran=True)


def error_in(outputs: list[Output]) -> Output | None:
    return next((each for each in outputs if each.get("output_type") == "error"), None)


def _award(result: Verdict, score: float, points: float, *, ran: bool) -> None:
    result.criteria = [Criterion("Passes the test", score, met=True)]
    result.passed = ran and score >= points


def _last_value(outputs: list[Output]) -> str:
    results = [each for each in outputs if each.get("output_type") == "execute_result"]
    return as_text(as_dict(results[0].get("data")).get("text/plain")).strip() if results else ""


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _score(value: str, points: float) -> float:
    if wrapped := WRAPPED_NUMBER.fullmatch(value):
        value = wrapped[1]
    if (number := 0 if FALSE.fullmatch(value) else _number(value)) is None:
        return points
    return 0 if math.isnan(number) else max(0, min(number, points))


def _nbgraders_score(value: str, points: float) -> float:
    number = _number(value)
    return min(number, points) if number is not None and number >= 0 else points


def _traceback(error: Output) -> str:
    lines = error.get("traceback")
    lines = [as_text(line) for line in lines[-3:]] if isinstance(lines, list) else []
    return ANSI_COLOUR.sub("", "\n".join(lines))[-600:] or as_text(error.get("ename"))


def _failure(error: Output, *, hidden: bool) -> str:
    kind = as_text(error.get("ename"))[:100]
    if kind == "NotImplementedError":
        return "The test uses an answer that isn't written yet: it raised NotImplementedError."
    if not hidden:
        advice = as_text(error.get("advice"))[:500]
        return f"The test that you can see failed. {advice}".strip() + f"\n{_traceback(error)}"
    if kind == "AssertionError" or not kind.isidentifier():
        return "A hidden test got a wrong result. Try other inputs, and the edge cases in the text."
    return f"A hidden test ended with {kind}. Try other inputs, and the edge cases in the text."
