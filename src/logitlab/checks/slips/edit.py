"""One small change to a piece of code, and the kind of slip that it would undo."""

import ast
from collections.abc import Iterable
from enum import Enum
from itertools import accumulate
from typing import Any, NamedTuple


class Slip(Enum):
    """A kind of slip: its name in the class report, and what the student is told to look at.

    The advice never says what to write. `{}` stands for the part of the line that was edited.
    """

    ARGUMENTS = "a call's arguments", "Look at what the call is given, and in which order."
    AXIS = "the wrong axis", "Look at the axis along which it works."
    BRACKETS = "misplaced brackets", "Look at what its brackets enclose, and what is done first."
    COMPARISON = "a wrong condition", "Look at the condition: exactly when is it true?"
    CONSTANT = "a wrong constant", "Look at the fixed value {}."
    CONVERSION = "a wrong type or shape", "Look at the type and the shape of {}."
    DISCARDED = "a result that isn't kept", "It works out a result, and nothing keeps that result."
    ENTRIES = "one choice for a whole array", "Look at how to make this choice for each entry."
    EXTRA = "a step too many", "It does something that isn't wanted there."
    FIXED = "a constant for a variable", "It uses {} where the value should be able to vary."
    GUARD = "extreme values", "Look at what it does with extreme values, such as 0 or a huge one."
    INDENTATION = "indentation", "Look at its indentation: which loop or `if` should it be under?"
    IN_PLACE = (
        "an array changed in place",
        "Look at whether it changes an array in place, or shares one with another name.",
    )
    LOOP = "inside or outside a loop", "Look at how often it should run: once, or in every turn?"
    MISNAMED = (
        "the wrong name",
        "Look at the name that it gives: the exercise asks for an exact one.",
    )
    MISSING = "a step left out", "A step of the calculation is missing from it."
    NAME = "the wrong variable", "Look at {}: is that the variable that is meant here?"
    NOTEBOOK = (
        "a notebook variable for an argument",
        "It uses the notebook's {}, which isn't what the function was given.",
    )
    OPERATOR = "a wrong operator", "Compare its operators with those of the formula."
    ORDER = "values in the wrong order", "Look at the order of its values."
    POSITIONS = "a range or slice", "Look at where its range or slice starts and ends."
    RETURN = (
        "no return",
        "The function ends here, and hands nothing back. Printing isn't returning.",
    )
    ROUTINE = "the wrong function", "Look up what {} does: is that what is needed here?"
    SEQUENCE = (
        "lines in the wrong order",
        "Look at when it runs, compared with the lines around it.",
    )
    SIGN = "a wrong sign", "Look at its signs."
    SIZE = "a wrong size or count", "Print {}: is that the size or count that is meant?"
    STORED = (
        "a result stored wrongly",
        "Look at where its result is stored, and what that replaces.",
    )
    STUB = "the stub's raise left in", "This is the stub's own line, and it stops your code."
    SYNTAX = "a syntax error", "Look at its punctuation and its indentation."
    TRANSPOSE = "rows for columns", "Look at which way round its rows and columns are."
    UNUSED = (
        "something made and not used",
        "Something was made for it above, and it doesn't use that.",
    )
    UPDATE = "a best value never updated", "What it compares with never changes."

    def __init__(self, cause: str, advice: str) -> None:
        self.cause, self.advice = cause, advice


class Change(NamedTuple):
    """Text to put between two byte offsets."""

    start: int
    end: int
    text: str


class Edit(NamedTuple):
    rank: float
    """Lower for an edit that is likelier to help."""
    slip: Slip
    lines: tuple[int, ...]
    changes: tuple[Change, ...]

    def applied_to(self, source: str) -> str:
        return changed(source, self.changes)


def changed(source: str, changes: Iterable[Change]) -> str:
    content = source.encode()
    for start, end, text in sorted(changes, reverse=True):
        content = content[:start] + text.encode() + content[end:]
    return content.decode()


class Text:
    """Source code, addressed by the nodes of its syntax tree."""

    def __init__(self, source: str) -> None:
        self.source, self._content = source, source.encode()
        self._lines = self._content.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self._lines))]

    def __call__(self, node: ast.AST) -> str:
        start, end, _ = self.replace(node, "")
        return self._content[start:end].decode()

    def line(self, number: int) -> str:
        return self._lines[number - 1].decode()

    def whole(self, node: ast.AST) -> str:
        """Return its text in brackets, fit to be an operand."""
        return f"({self(node)})"

    def replace(self, node: Any, text: str) -> Change:
        start = self._starts[node.lineno - 1] + node.col_offset
        return Change(start, self._starts[node.end_lineno - 1] + node.end_col_offset, text)

    def remove(self, statement: ast.stmt) -> Change:
        return self.replace(statement, "pass" + "\n" * self(statement).count("\n"))

    def shift(self, lines: Iterable[int], columns: int) -> Iterable[Change]:
        for number in lines:
            line, start = self._lines[number - 1], self._starts[number - 1]
            depth = len(line) - len(line.lstrip(b" \t"))
            filler = "\t" if line.startswith(b"\t") else " "
            yield Change(start, start + depth, filler * max(0, depth + columns))


def lines_of(*nodes: Any) -> tuple[int, ...]:
    return tuple(n for node in nodes for n in range(node.lineno, node.end_lineno + 1))
