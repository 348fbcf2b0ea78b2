"""Edits of which variable, size or position is used."""

import ast
import builtins
import os
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import combinations, permutations

import numpy as np

from .arithmetic import Rewrites
from .calls import swapped
from .edit import Edit, Slip
from .scope import Place, Scope, variable_name


@lru_cache(maxsize=4096)
def unlikeness(first: str, second: str) -> float:
    return 1 - SequenceMatcher(None, first.lower(), second.lower()).ratio()


def names(place: Place, scope: Scope) -> Rewrites:
    node, parent, _ = place
    name = variable_name(node)
    if isinstance(node, ast.Constant):
        for other in scope.variables(place):
            if other in scope.unused and scope.kind(other) != "array":
                yield 0.8, Slip.FIXED, other
            elif scope.kind(other) == "number" and type(node.value) in (int, float):
                yield 3.5 if node.value in (0, 1) else 2.8, Slip.FIXED, other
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
    for other in scope.assigned:
        if other != name and name in scope.unused:
            yield 1 + 2 * unlikeness(name, other), Slip.STORED, other
    if "self" in scope.parameters and name in scope.unused and "." not in name:
        yield 1, Slip.STORED, f"self.{name}"
    if isinstance(place.parent, ast.Tuple) and scope.assigned.get(name, 0) < place.node.lineno:
        yield 2.5, Slip.STORED, "_"


def _others(name: str, place: Place, scope: Scope) -> Rewrites:
    kind, shape = scope.kind(name), getattr(scope.value(name), "shape", None)
    for other in scope.variables(place):
        is_alike = kind == scope.kind(other) or "" in (kind, scope.kind(other))
        if other != name and (is_alike or scope.clues.crash or scope.clues.misshapen):
            rank = (0.8 if other in scope.unused else 1.6) + 1.6 * unlikeness(name, other)
            is_misfit = shape != getattr(scope.value(other), "shape", shape)
            yield rank + is_misfit / 2 + 2 * (not is_alike), Slip.NAME, other


def _strangers(name: str, place: Place, scope: Scope) -> Rewrites:
    """In place of a name from outside the function, which may not exist at all."""
    is_defined = name in scope.clues.notebook
    if is_defined and callable(scope.value(name)) or name in ("np", "math"):
        return
    slip = Slip.NOTEBOOK if is_defined and scope.is_function else Slip.NAME
    for other in (*scope.variables(place), *scope.clues.notebook):
        if other in scope.assigned or unlikeness(name, other) < 0.5:
            yield 2 * unlikeness(name, other) - 0.5 * (other in scope.unused), slip, other
    for holder in scope.variables(place, "list"):
        if isinstance(scope.value(holder), dict) and name in scope.value(holder):
            yield 0, slip, f"{holder}[{name!r}]"
    if not is_defined:
        if name in vars(np):
            yield 0.2, Slip.NAME, f"np.{name}"
        yield from ((2, Slip.NAME, each) for each in (repr(name), name.capitalize()))


def families(scope: Scope) -> Iterator[Edit]:
    """X_val and y_val for X_train and y_train: in one statement, or from there to the end."""
    read = [
        (node, statement)
        for node, _, statement in scope.places
        if isinstance(node, ast.Name)
        and isinstance(node.ctx, ast.Load)
        and node.id in scope.assigned
    ]
    endings = {
        (first[len(stem) :], second[len(stem) :]): None
        for first, second in permutations(scope.assigned, 2)
        if (stem := os.path.commonprefix([first, second]))
    }
    for old, new in endings:
        renamed = [
            (node, statement, other)
            for node, statement in read
            if node.id.endswith(old)
            and (other := node.id.removesuffix(old) + new) in scope.assigned
            if scope.assigned[other] < statement.lineno
        ]
        for first in dict.fromkeys(statement for _, statement, _ in renamed):
            for rank, last in ((1, first.lineno), (2, renamed[-1][1].lineno)):
                family = {n: to for n, each, to in renamed if first.lineno <= each.lineno <= last}
                if len(set(family.values())) > 1:
                    changes = tuple(scope.text.replace(*each) for each in family.items())
                    yield Edit(rank, Slip.NAME, tuple({n.lineno: 0 for n in family}), changes)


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
    is_bound = isinstance(parent, ast.Call) and text(parent.func).endswith("range")
    if isinstance(parent, ast.Slice) or is_bound and node is not getattr(parent, "func", None):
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
