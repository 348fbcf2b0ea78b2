"""Noting the values in a test's asserts as they are worked out, so that none is run twice."""

import ast
import builtins
import contextlib
import traceback
from types import ModuleType
from typing import Any

NAME = "@asserts"
"""The recorder's name among the built-ins, which no notebook can write."""
RECORDED = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.ListComp)
MOST_VALUES, LONGEST_VALUE = 4, 600


class AssertRecorder(ast.NodeTransformer):
    def __init__(self) -> None:
        setattr(builtins, NAME, self)
        self._asserts: list[tuple[range, list[str]]] = []
        """Each one's lines, and the text of its parts from the outside in."""
        self._values: dict[tuple[int, int], Any] = {}
        self._failed: int | None = None

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        # A decorator may compile the function or send it elsewhere.
        return node if node.decorator_list else self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        self._asserts.append((range(node.lineno, (node.end_lineno or 0) + 1), []))
        node.test = self._call("conclude", self._with_parts_recorded(node.test))
        return node

    def record(self, number: int, part: int, value: Any) -> Any:
        self._values[number, part] = value
        return value

    def conclude(self, number: int, outcome: Any) -> bool:
        if outcome:
            self._values = {key: each for key, each in self._values.items() if key[0] != number}
            return True
        self._failed = number
        return False

    def values_behind(self, error: BaseException | None) -> list[tuple[str, str]]:
        """Return the text and value of each part of the assert that raised this, if one did."""
        if type(error) is not AssertionError or self._failed is None:
            return []
        (lines, texts), shown = self._asserts[self._failed], {}
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        for part, text in enumerate(texts):
            value = self._values.get((self._failed, part), builtins)
            if not (isinstance(value, ModuleType) or callable(value)):
                with contextlib.suppress(Exception):
                    shown[text] = repr(value)[:LONGEST_VALUE]
        is_own = line in lines and NAME in frame.f_code.co_names
        return [each for each in shown.items() if is_own and each[0] != each[1]][:MOST_VALUES]

    def forget(self) -> None:
        self._values, self._failed = {}, None

    def _with_parts_recorded(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Compare():
                node.left, *node.comparators = map(self._recorded, [node.left, *node.comparators])
            case ast.BoolOp():
                node.values = list(map(self._recorded, node.values))
            case ast.BinOp():
                node.left, node.right = map(self._recorded, [node.left, node.right])
            case ast.UnaryOp():
                node.operand = self._recorded(node.operand)
            case ast.Call():
                if isinstance(node.func, ast.Attribute):
                    node.func.value = self._recorded(node.func.value)
                node.args = list(map(self._recorded, node.args))
        return node

    def _recorded(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, RECORDED):
            return self._with_parts_recorded(node)
        texts = self._asserts[-1][1]
        texts.append(ast.unparse(node))
        return self._call("record", ast.Constant(len(texts) - 1), self._with_parts_recorded(node))

    def _call(self, method: str, *arguments: ast.expr) -> ast.expr:
        function = ast.Attribute(ast.Name(NAME, ast.Load()), method, ast.Load())
        call = ast.Call(function, [ast.Constant(len(self._asserts) - 1), *arguments], [])
        return ast.copy_location(call, arguments[-1])
