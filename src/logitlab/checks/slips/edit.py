"""One small change to a piece of code, and the kind of slip that it would undo."""

import ast
from collections.abc import Iterable
from enum import Enum
from itertools import accumulate
from typing import Any, NamedTuple


class Slip(Enum):
    """What a student is told to look at. It never says what to write."""

    ARGUMENTS = "Look at what the call is given, and in which order."
    AXIS = "Look at the axis along which it works."
    BRACKETS = "Look at what the brackets enclose, and so at the order of the operations."
    BRANCH = "This runs in the example that fails, and not in one that passes."
    COMPARISON = "Look at the condition: exactly when is it true?"
    CONSTANT = "Look at the fixed values in it."
    CONVERSION = "Look at the type and the shape of the value that it gives."
    DISCARDED = "It works out a result, and nothing keeps that result."
    ENTRIES = "Look at how to make this choice for each entry of the array."
    EXTRA = "It does something that isn't wanted there."
    FIXED = "It uses a fixed value where the value should be able to vary."
    GUARD = "Look at what it does with extreme values, such as 0, 1 or a huge number."
    IGNORED = "It is given {}, and the result never depends on that."
    INDENTATION = "Look at its indentation: which loop or `if` should it belong to?"
    IN_PLACE = "Look at whether it changes an array in place, or shares one with another name."
    MISNAMED = "Look at the name that it gives: the exercise asks for an exact one."
    MISSING = "A step of the calculation is missing from it."
    NAME = "Look at which variables it uses."
    NOTEBOOK = "It uses a variable of the notebook's, which isn't what the function was given."
    OPERATOR = "Look at its operators."
    ORDER = "Look at the order of its values."
    PARTLY = "A change here puts some of its results right. There may be more to find."
    POSITIONS = "Look at where its range or slice starts and ends."
    RESULT = "This is where the wrong result is made. Work back from here."
    RETURN = "Look at what the function hands back. Printing a value doesn't return it."
    ROUTINE = "Look at which functions it calls, and at exactly what each one does."
    SEQUENCE = "Look at when it runs, compared with the lines around it."
    SIGN = "Look at its signs."
    SIZE = "Look at which size or count it uses."
    STRAYS = (
        "Here its values stop agreeing with those of a right answer. Look at this first, and "
        "then at the lines that use its result."
    )
    STORED = "Look at where its result is stored, and at what that replaces."
    SYNTAX = "Look at its punctuation and its indentation."
    TRANSPOSE = "Look at which way round its rows and columns are."
    UNUSED = "Something was made for it further up, and it doesn't use that."
    UPDATE = "What it compares with never changes."


Pointer = tuple[Slip, tuple[int, ...]]
"""A kind of slip, and the lines on which it is."""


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
        self._content = source.encode()
        self._lines = self._content.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self._lines))]

    def __call__(self, node: ast.AST) -> str:
        start, end, _ = self.replace(node, "")
        return self._content[start:end].decode()

    def line(self, number: int) -> str:
        return self._lines[number - 1].decode()

    def whole(self, node: ast.AST) -> str:
        """Its text, fit to be an operand."""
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
