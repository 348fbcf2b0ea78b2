"""Ordinary nbgrader tests, which run beside the student's code and are judged by their outputs."""

import ast
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import Cell, Output, as_dict, as_text
from logitlab.notebook.master import Test
from logitlab.notebook.outputs import ANSI_COLOUR

if TYPE_CHECKING:
    from logitlab.course.assignment import Assignment

WRAPPED_NUMBER = re.compile(r"(?:np\.\w+|array|tensor)\(([^(),]+)\)")
READS_HISTORY = re.compile(r"\b(?:_+|_i+|_ih|_oh)\b(?! +in\b|,| *=[^=])|\b(?:In|Out)\[")
FALSE = re.compile(r"False|np\.False_|(?:\[1\] )?FALSE|false")


def parts(assignment: "Assignment", notebook: str, cell: Cell) -> list[str]:
    """Return a test's visible and hidden code. Only the first part's outputs are shown."""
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
    test: Test, outputs_of_each_part: Sequence[list[Output]], stopped: str, lenient: bool
) -> Verdict:
    """Judge an assert test by its outputs. One that raised is left without a reason.

    A `lenient` test is one whose reference ends on False or the like, which is then no score.
    """
    result = Verdict(test.answer, stopped=stopped)
    for outputs in outputs_of_each_part:
        if error := error_in(outputs):
            result.error = as_text(error.get("ename"))[:100] or "an error"
            result.details = [_traceback(error)]
            return result
    if stopped:
        result.reason, result.details = f"Your code {stopped} in this test.", [stopped]
        return result
    value = _last_value(outputs_of_each_part[-1])
    score = _score(value, test.points)
    result.last_value_ignored = lenient and _nbgraders_score(value, test.points) > score
    result.asserted = test.points if result.last_value_ignored else score
    result.passed = result.asserted >= test.points
    if not result.passed:
        result.reason = (
            f"The test ran to its end, and gave {score:g} of its {test.points:g} points."
        )
        result.details = [f"its last value is {value}"]
    return result


def error_in(outputs: list[Output]) -> Output | None:
    return next((each for each in outputs if each.get("output_type") == "error"), None)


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
    """Return nbgrader's score, which is full marks for a value that it can't read."""
    number = _number(value)
    return min(number, points) if number is not None and number >= 0 else points


def _traceback(error: Output) -> str:
    lines = error.get("traceback")
    lines = [as_text(line) for line in lines[-3:]] if isinstance(lines, list) else []
    return ANSI_COLOUR.sub("", "\n".join(lines))[-600:] or as_text(error.get("ename"))
