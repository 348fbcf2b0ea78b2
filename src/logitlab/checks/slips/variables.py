"""Edits of which variable, size or position is used."""

import ast
import builtins
import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import combinations, pairwise, permutations

import numpy as np

from .arithmetic import Rewrites
from .calls import swapped
from .edit import Edit, Slip
from .scope import MOST_VARIABLES, Place, Scope, routine_name, variable_name


@lru_cache(maxsize=4096)
def unlikeness(first: str, second: str) -> float:
    return 1 - SequenceMatcher(None, first.lower(), second.lower()).ratio()


def names(place: Place, scope: Scope) -> Rewrites:
    node, parent, _ = place
    name = variable_name(node)
    if isinstance(node, ast.Constant):
        for other in scope.variables(place):
            if other in scope.unused and scope.kind(other) != "array":
                is_alike = type(scope.value(other)) is type(node.value)
                yield 0.8 if is_alike else 2.4, Slip.FIXED, other
            elif scope.kind(other) == "number" and type(node.value) in (int, float):
                yield 3.5 if node.value in (0, 1) else 2.8, Slip.FIXED, other
            elif isinstance(parent, ast.Assign) and f" in {other}[1:]" in scope.text.source:
                yield 1, Slip.FIXED, f"{other}[0]"  # The entry that the loop skips.
    elif isinstance(node, ast.Attribute) and node.attr.isupper() and len(node.attr) > 1:
        yield from ((0.8, Slip.FIXED, other) for other in scope.unused)
    elif name and isinstance(getattr(node, "ctx", None), ast.Store):
        yield from _targets(name, place, scope)
    elif name in scope.assigned:
        yield from _others(name, place, scope)
        if scope.kind(name) == "flag" and isinstance(parent, ast.keyword):
            for word in re.findall(r"'\w+'", scope.clues.complaint)[:4]:
                yield 1, Slip.CONVERSION, f"{word} if {name} else None"
    elif name and name != "self" and not hasattr(builtins, name):
        yield from _strangers(name, place, scope)


def _targets(name: str, place: Place, scope: Scope) -> Rewrites:
    for other in scope.variables(place):
        if other != name and name in scope.unused:
            yield 1.6, Slip.STORED, other
    if "self" in scope.parameters and name in scope.unused and "." not in name:
        yield 1, Slip.STORED, f"self.{name}"
    if isinstance(place.parent, ast.Tuple) and scope.assigned.get(name, 0) < place.node.lineno:
        yield 2.5, Slip.STORED, "_"


def _others(name: str, place: Place, scope: Scope) -> Rewrites:
    order = list(scope.assigned)
    for other in scope.variables(place):
        misfit = _misfit(name, other, scope)
        if other != name and (misfit < 2 or scope.clues.crash or scope.clues.misshapen):
            distance = min(abs(order.index(name) - order.index(other)) / 10, 0.7)
            yield (0.9 if other in scope.unused else 1.9) + distance + misfit, Slip.NAME, other


def _misfit(name: str, other: str, scope: Scope) -> float:
    """Return how unlike two variables' values are, from 0 to 2. Their names play no part."""
    kinds = {scope.kind(name), scope.kind(other)}
    if len(kinds - {""}) > 1:
        return 2
    if kinds != {"array"}:
        return 0
    ours, theirs = scope.value(name).shape, scope.value(other).shape
    return 0 if ours == theirs else 0.2 if len(ours) == len(theirs) else 1


def _strangers(name: str, place: Place, scope: Scope) -> Rewrites:
    """Yield what to put in place of a name from outside the function, which may not exist."""
    is_defined = name in scope.clues.notebook
    if is_defined and callable(scope.value(name)) or name in ("np", "math"):
        return
    slip = Slip.NOTEBOOK if is_defined and scope.is_function else Slip.NAME
    for other in (*scope.variables(place), *scope.clues.notebook):
        unlike = _misfit(name, other, scope) + 0.5 if is_defined else 2 * unlikeness(name, other)
        if other in scope.assigned or unlike < 1:
            yield unlike - (0.5 if other in scope.unused else 0), slip, other
    for holder in scope.variables(place, "list"):
        if isinstance(scope.value(holder), dict) and name in scope.value(holder):
            yield 0, slip, f"{holder}[{name!r}]"
    if not is_defined:
        if name in vars(np):
            yield 0.2, Slip.NAME, f"np.{name}"
        yield from ((2, Slip.NAME, each) for each in (repr(name), name.capitalize()))


def families(scope: Scope, lines: Collection[int]) -> Iterator[Edit]:
    """Yield the edits that put X_val and y_val for X_train and y_train, or scaled data for raw.

    Each changes one statement, or all from there to the end.
    """
    read = [
        (node, statement.lineno)
        for node, _, statement in scope.places
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.lineno in lines
    ]
    for rank, mapping in _counterparts(scope):
        uses = [
            (node, line)
            for node, line in read
            if node.id in mapping and scope.assigned[mapping[node.id]] < line
        ]
        for first in dict.fromkeys(line for _, line in uses):
            for more, last in ((0, first), (0.7, uses[-1][1])):
                family = [node for node, line in uses if first <= line <= last]
                if len({node.id for node in family}) > 1 or rank < 1:
                    changes = tuple(scope.text.replace(node, mapping[node.id]) for node in family)
                    yield Edit(
                        rank + more, Slip.NAME, tuple({n.lineno: 0 for n in family}), changes
                    )


def _counterparts(scope: Scope) -> Iterator[tuple[float, dict[str, str]]]:
    """Yield groups of variables that could stand for each other, from the way they were set."""
    for statement in scope.statements:
        match statement:
            case ast.Assign([ast.Tuple(results)], ast.Call(args=given)):
                pairs = zip(map(variable_name, given), map(variable_name, results), strict=False)
                known = [(a, b) for a, b in pairs if a in scope.assigned and b in scope.assigned]
                derived = {a: b for a, b in known if a and b and not _misfit(a, b, scope)}
                if len(derived) == len(given):
                    yield 0.6, derived
                    yield from ((0.7, {old: new}) for old, new in derived.items())
            case ast.Assign([ast.Name(new)], value):
                used = {variable_name(node) or "" for node in ast.walk(value)} & {*scope.assigned}
                if len(used) == 1 and not _misfit(old := used.pop(), new, scope) and old != new:
                    yield 0.9, {old: new}
    neighbours = list(pairwise(scope.assigned))[: 2 * MOST_VARIABLES]
    for used_pair, meant_pair in permutations(neighbours, 2):
        mapping = dict(zip(used_pair, meant_pair, strict=True))
        fits = all(_misfit(*each, scope) < 1 for each in mapping.items())
        if fits and not {*used_pair} & {*meant_pair}:
            yield 1.6, mapping


def quoted_keys(place: Place, scope: Scope) -> Rewrites:
    node = place.node
    if isinstance(node, ast.Dict) and any(isinstance(key, ast.Name) for key in node.keys):
        keys = (repr(scope.text(key).strip("'\"")) for key in node.keys if key)
        pairs = (f"{key}: {scope.text(v)}" for key, v in zip(keys, node.values, strict=False))
        yield 1, Slip.CONVERSION, f"{{{', '.join(pairs)}}}"


def sizes(place: Place, scope: Scope) -> Rewrites:
    node, parent, _ = place
    match node:
        case (
            ast.Call(ast.Name("len"), [array])
            | ast.Subscript(ast.Attribute(array, "shape"))
            | ast.Attribute(array, "size")
        ):
            yield from ((1.2, Slip.SIZE, size) for size in _sizes_of(scope.text.whole(array)))
        case ast.Name() | ast.Constant() if _is_a_count(place, scope):
            rank = 2 if isinstance(parent, ast.Assign) else 3
            for other in scope.variables(place, "array")[::-1]:
                yield from ((rank, Slip.SIZE, size) for size in _sizes_of(other)[:2])
        case ast.Name(name) if scope.kind(name) == "array" and isinstance(parent, ast.Call):
            yield 3, Slip.POSITIONS, f"np.arange(len({name}))"


def _is_a_count(place: Place, scope: Scope) -> bool:
    match place.parent:
        case ast.BinOp(op=ast.Div(), right=divisor):
            return divisor is place.node
        case ast.Assign(value=ast.Name(name) as value) if value is place.node:
            return type(scope.value(name)) is int
        case ast.Assign() | ast.Call() | ast.keyword():
            return type(count := getattr(place.node, "value", None)) is int and count > 2
    return False


def _sizes_of(array: str) -> list[str]:
    return [f"{array}.shape[0]", f"{array}.shape[-1]", f"{array}.size"]


def positions(place: Place, scope: Scope) -> Rewrites:
    node, parent, _ = place
    text = scope.text
    match node:
        case ast.Subscript(array, ast.Slice(lower, upper, None)):
            start, end = (text(each) if each else "" for each in (lower, upper))
            for cut in (f"{start}:", f":{end}", f"{start}:{start} + {end}", f"{end}:{start}"):
                yield 2, Slip.POSITIONS, f"{text.whole(array)}[{cut}]"
        case ast.Subscript(array, index, ast.Load()):
            yield 3, Slip.EXTRA, text.whole(array)
            if not isinstance(index, ast.Tuple | ast.Constant):
                yield 3, Slip.AXIS, f"{text.whole(array)}[:, {text(index)}]"
        case ast.Tuple(items) | ast.List(items) if 1 < len(items) <= 8:
            yield from _reordered([text(each) for each in items], node, parent, scope)
    is_bound = routine_name(parent) in ("range", "arange")
    if isinstance(parent, ast.Slice):
        for other in scope.variables(place, "number"):
            yield 2.6, Slip.POSITIONS, f"{text.whole(node)} + {other}"
    is_position = (
        isinstance(parent, ast.Assign) and parent.value is node and routine_name(node) == "int"
    )
    if (
        isinstance(parent, ast.Slice)
        or is_position
        or is_bound
        and node is not getattr(parent, "func", None)
    ):
        yield from ((2.5, Slip.POSITIONS, f"{text.whole(node)} {s} 1") for s in "+-")


def _reordered(items: list[str], node: ast.expr, parent: ast.AST, scope: Scope) -> Rewrites:
    orders = [swapped(items, i, j) for i, j in combinations(range(len(items)), 2)]
    if len(items) % 2 == 0 and len(items) > 4:
        half = len(items) // 2
        paired = [item for pair in zip(items[:half], items[half:], strict=True) for item in pair]
        orders = [paired, items[::2] + items[1::2], *orders]
    # Only bare commas can stand between an index's slices, and a list must stay one.
    form = "[{}]" if isinstance(node, ast.List) else "{}"
    for index, order in enumerate(orders):
        yield (
            (0.9 if len(items) == 2 and isinstance(parent, ast.stmt) else 1.5) + index / 10,
            Slip.ORDER,
            form.format(", ".join(order)),
        )
    if scope.clues.crash or scope.clues.misshapen:
        for index in range(len(items)):
            yield 3, Slip.EXTRA, form.format(", ".join(items[:index] + items[index + 1 :]))
        is_target = isinstance(getattr(node, "ctx", None), ast.Store)
        for extra in (
            ["*_"] if is_target else scope.unused if isinstance(parent, ast.Return) else []
        ):
            for index in range(len(items) + 1):
                yield 2, Slip.CONVERSION, ", ".join([*items[:index], extra, *items[index:]])
