"""Where an answer's intermediate values part from those of the reference.

The build stores only a checksum of each value that the reference works out on the examples.
"""

import ast
import inspect
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from ..names import bound_by
from .scope import variable_name

NOTE = "__note__"
TURNS_NOTED = 4
"""Of each loop."""
VALUES = (
    *(ast.BinOp, ast.UnaryOp, ast.Call, ast.Subscript, ast.Attribute, ast.Name),
    *(ast.Compare, ast.IfExp, ast.ListComp),
)
DRAWS = re.compile(r"rand|rng|normal|uniform|permutation|choice")


class Checksums:
    """Collects those of every expression in the reference."""

    def __init__(self) -> None:
        self.found: set[int] = set()
        self._turns: Counter[int] = Counter()

    def instrument(self, tree: ast.Module) -> None:
        number = 0
        for parent in reversed(list(ast.walk(tree))):
            if isinstance(parent, ast.pattern):
                continue
            for name, children in ast.iter_fields(parent):
                noted = children if isinstance(children, list) else [children]
                for index, child in enumerate(noted):
                    if isinstance(child, VALUES) and _is_read(child):
                        noted[index] = _noting(number := number + 1, child)
                if noted is not children:
                    setattr(parent, name, noted[0])

    def __call__(self, number: int, value: Any) -> Any:
        self._turns[number] += 1
        if self._turns[number] <= 2 * TURNS_NOTED:
            self.found.update(checksum for checksum, _ in _checksums(value))
        return value


class Trail:
    """Follows a student's statements. A value that the reference never has makes its line a
    suspect, unless it only passes on another's, or later leads to a value that the reference has.
    """

    def __init__(self, right: Collection[int], notebook: dict[str, Any]) -> None:
        self._right, self._notebook = set(right), notebook
        self._statements: list[tuple[ast.stmt, set[str], set[str]]] = []
        self._turns: Counter[int] = Counter()
        self._origins: dict[str, set[int]] = {}
        self._strays: list[ast.stmt] = []
        self._unproven: dict[str, ast.stmt] = {}
        """By variable, the statement that gave it a value which says nothing either way."""
        self._accomplices: dict[int, list[ast.stmt]] = {}
        self._cleared: set[int] = set()
        self._agreeing: set[ast.stmt] = set()
        self._differing: set[ast.stmt] = set()

    @property
    def suspects(self) -> list[ast.stmt]:
        """In the order in which they strayed."""
        strays = (
            statement
            for index, stray in enumerate(self._strays)
            if index not in self._cleared
            and not (_is_free_choice(stray) or self._calls_a_draw(stray))
            for statement in (*self._accomplices[index], stray)
        )
        return [
            s for s in dict.fromkeys(strays) if not (_is_free_choice(s) or self._calls_a_draw(s))
        ]

    @property
    def sound(self) -> list[ast.stmt]:
        return list(self._agreeing - self._differing)

    def _calls_a_draw(self, statement: ast.stmt) -> bool:
        """An earlier answer can be right, and still draw other numbers than the reference's."""
        used = (self._notebook.get(n.id) for n in ast.walk(statement) if isinstance(n, ast.Name))
        return any(
            DRAWS.search(" ".join(each.__code__.co_names))
            for each in used
            if inspect.isfunction(each)
        )

    def instrument(self, tree: ast.Module) -> None:
        for parent in list(ast.walk(tree)):
            for block in (getattr(parent, name, None) for name in ("body", "orelse")):
                if isinstance(block, list):
                    block[:] = [new for each in block for new in self._instrumented(each)]

    def _instrumented(self, statement: ast.stmt) -> list[ast.stmt]:
        def noting(value: ast.expr, *targets: ast.expr) -> ast.expr:
            reads = {name for node in ast.walk(value) if (name := variable_name(node))}
            writes = {name for target in targets for name in _written(target)}
            self._statements.append((statement, reads, writes))
            return _noting(len(self._statements) - 1, value)

        match statement:
            case ast.Assign(targets, value):
                statement.value = noting(value, *targets)
            case ast.Return(ast.expr() as value):
                statement.value = noting(value)
            case ast.For(target, values):
                statement.iter = noting(values, target)
            case ast.Expr(ast.Call(ast.Attribute(owner, "append"), [value]) as call):
                call.args = [noting(value, owner)]
            case ast.AugAssign(ast.Name(name) as target, _, value):
                result = noting(ast.copy_location(ast.Name(name, ast.Load()), target), target)
                self._statements[-1][1].update(filter(None, map(variable_name, ast.walk(value))))
                return [statement, ast.copy_location(ast.Expr(result), statement)]
        return [statement]

    def __call__(self, number: int, value: Any) -> Any:
        self._turns[number] += 1
        if self._turns[number] <= TURNS_NOTED:
            self._follow(*self._statements[number], list(_checksums(value)))
        return value

    def _follow(
        self, statement: ast.stmt, reads: set[str], writes: set[str], parts: list[tuple[int, bool]]
    ) -> None:
        origins = set().union(*(self._origins.get(name, ()) for name in reads)) - self._cleared
        if any(checksum not in self._right for checksum, _ in parts):
            self._differing.add(statement)
            if not origins:
                origins = {len(self._strays)}
                inputs = sorted(reads & self._unproven.keys())
                self._accomplices[len(self._strays)] = [self._unproven[name] for name in inputs]
                self._strays.append(statement)
        elif any(is_telling for _, is_telling in parts):
            self._agreeing.add(statement)
            self._cleared |= origins
        self._origins |= dict.fromkeys(writes, origins)
        for name in writes:
            self._unproven.pop(name, None)
            if not any(is_telling for _, is_telling in parts) and not isinstance(
                statement, ast.For
            ):
                self._unproven[name] = statement


def _is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def _noting(number: int, value: ast.expr) -> ast.expr:
    name, index = (
        ast.copy_location(n, value) for n in (ast.Name(NOTE, ast.Load()), ast.Constant(number))
    )
    return ast.copy_location(ast.Call(name, [index, value], []), value)


def _written(target: ast.expr) -> set[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return set().union(*map(_written, target.elts))
    while isinstance(target, ast.Subscript):
        target = target.value
    return {name} if (name := variable_name(target)) else bound_by(target)


def _is_free_choice(statement: ast.stmt) -> bool:
    """Right answers differ in their random draws, their constants and their starting values."""
    code = ast.unparse(statement)
    names = {
        node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and _is_read(node)
    }
    is_start = re.search(r"\b(?:zeros|empty|zeros_like|empty_like|range|arange)\(", code)
    return bool(DRAWS.search(code) or is_start or names <= {NOTE, "np", "float"})


def _checksums(value: Any) -> Iterator[tuple[int, bool]]:
    """One for each array or number in a value, and whether a match would be more than chance."""
    if isinstance(value, dict):
        value = tuple(value.values())
    if hasattr(type(value), "toarray") and np.prod(value.shape) < 10_000:
        value = type(value).toarray(value)
    is_flat = isinstance(value, list) and all(map(np.isscalar, value))
    if isinstance(value, list | tuple) and not is_flat:
        for item in value[:12]:
            yield from _checksums(item)
    elif is_flat and value or isinstance(value, np.ndarray | np.number | int | float):
        array = np.asarray(value)
        if array.dtype.kind == "U":
            yield zlib.crc32(array.tobytes()), True
        elif array.dtype.kind in "biuf":
            numbers = array.astype(float).ravel()
            with np.errstate(all="ignore"):
                weighted = numbers * (2 + np.cos(np.arange(numbers.size)))
                size = np.abs(weighted).sum()
                summary = f"{is_flat}{array.shape}{size:.5g} {weighted.sum() / size:.4f}"
                # Counts, labels and simple fractions often agree by chance.
                is_simple = np.allclose(numbers * 840, np.round(numbers * 840), 0, 1e-6)
            distinct = set(numbers[:50].tolist())
            is_telling = not is_simple or len(distinct) > 1 and not distinct <= {0, 1}
            yield zlib.crc32(summary.encode()), is_telling
