"""Edits of which routine is called, and of what it is given."""

import ast
import difflib
import inspect
from itertools import combinations

import numpy as np

from .arithmetic import Rewrites, products
from .edit import Slip
from .scope import Place, Scope, routine_name

CONFUSED = (
    "mean sum median",
    "log log10 log2 log1p ln",
    "std var",
    "zeros ones eye",
    "zeros_like ones_like",
    "min max argmin argmax",
    "minimum maximum",
    "any all",
    "exp log",
    "square sqrt abs",
    "floor ceil round",
    "dot multiply outer",
    "inv pinv",
    "transform fit_transform fit",
    "permutation shuffle choice",
    "rand randn standard_normal",
    "seed RandomState default_rng",
    "append extend",
    "split array_split",
    "hstack vstack",
    "sort argsort",
    "keys values items",
)
FOR_ARRAYS = {"max": "maximum", "min": "minimum", "pow": "power", "len": "size", "int": "floor"}
ALONG_AN_AXIS = {
    *("sum", "mean", "std", "var", "min", "max", "argmin", "argmax", "ptp", "median", "average"),
    *("norm", "delete", "concatenate", "append", "cumsum", "any", "all", "sort", "stack"),
}


def routines(place: Place, scope: Scope) -> Rewrites:
    """Yield other routines to put in place of the one that is named here."""
    node, parent, _ = place
    is_called = isinstance(parent, ast.Call) and parent.func is node
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
        owner, name = scope.text(node.value), node.attr
        for other in _confused_with(name):
            yield 1.3, Slip.ROUTINE, f"{scope.text.whole(node.value)}.{other}"
        if owner == "math":
            yield 0.5, Slip.ROUTINE, f"np.{FOR_ARRAYS.get(name, name)}"
        if node.lineno == scope.clues.crash:
            value = np if owner == "np" else scope.value(owner)
            if value is not None and name not in dir(value):
                for other in difflib.get_close_matches(name, dir(value)):
                    yield 0.5, Slip.ROUTINE, f"{owner}.{other}"
                yield from ((1, Slip.ROUTINE, f"np.{part}.{name}") for part in ("linalg", "random"))
            if not is_called:
                yield 1.5, Slip.BRACKETS, f"{scope.text(node)}()"
        if owner in ("np.random", "random"):
            yield from ((0.5, Slip.UNUSED, f"{made}.{name}") for made in scope.unused)
    elif isinstance(node, ast.Name) and is_called:
        name = node.id
        if name in scope.functions:
            count = len(scope.functions[name].parameters)
            for other, signature in scope.functions.items():
                if other != name and abs(len(signature.parameters) - count) <= 1:
                    yield 2, Slip.ROUTINE, other
        elif name != "print":
            for other in (name, FOR_ARRAYS.get(name, ""), *_confused_with(name)):
                if other in vars(np):
                    yield 1.5, Slip.ROUTINE, f"np.{other}"
            if name in ("round", "float"):
                yield 1.5, Slip.ROUTINE, "int"


def _confused_with(name: str) -> list[str]:
    groups = (group.split() for group in CONFUSED)
    return [other for group in groups if name in group for other in group if other != name]


def calls(place: Place, scope: Scope) -> Rewrites:
    """Yield the edits that drop a call, or read it as something else."""
    node, (text, whole) = place.node, (scope.text, scope.text.whole)
    if not isinstance(node, ast.Call) or text(node.func) == "print":
        return
    function, arguments = node.func, node.args
    if arguments:
        yield 1 if routine_name(node) == "round" else 2.2, Slip.EXTRA, whole(arguments[0])
    if arguments and isinstance(arguments[0], ast.Compare):
        yield 2.6, Slip.EXTRA, whole(arguments[0].left)
    if isinstance(function, ast.Attribute) and not text(function).startswith("np."):
        yield 2.2, Slip.EXTRA, whole(function.value)
        arguments = [function.value, *arguments]
    if routine_name(node) in ("dot", "matmul") and len(arguments) == 2:
        a, b = map(whole, arguments)
        yield from ((2, Slip.ROUTINE, f"{a} @ {b}"), (2, Slip.ORDER, f"{b} @ {a}"))
        yield from products(a, b)
    if node.lineno == scope.clues.crash:
        inside = ", ".join(map(text, node.args))
        yield 1.5, Slip.OPERATOR, f"{whole(function)} * ({inside})"
        yield 1.5, Slip.BRACKETS, f"{text(function)}[{inside}]" if inside else text(function)
    for name, signature in scope.functions.items():
        wanted = list(signature.parameters)
        if text(function) in scope.functions and len(wanted) == len(arguments) + 1:
            for extra in scope.unused:
                yield 2, Slip.ROUTINE, f"{name}({', '.join([*map(text, arguments), extra])})"


def arguments(place: Place, scope: Scope) -> Rewrites:
    node, text = place.node, scope.text
    if not isinstance(node, ast.Call) or text(node.func) == "print":
        return
    function = text(node.func)
    given, named = [text(each) for each in node.args], {k.arg: text(k) for k in node.keywords}

    def call(positional: list[str], *more: str, without: str | None = "") -> str:
        kept = [written for name, written in named.items() if name != without]
        return f"{function}({', '.join([*positional, *kept, *more])})"

    for i, j in combinations(range(len(given)), 2):
        yield 1.8 + (j - i) / 5, Slip.ARGUMENTS, call(swapped(given, i, j))
    for i, argument in enumerate(node.args):
        if len(given) > 1 or isinstance(argument, ast.Constant):
            yield 3.2, Slip.ARGUMENTS, call(given[:i] + given[i + 1 :])
        if isinstance(argument, ast.Tuple) or node.lineno == scope.clues.crash:
            yield 2.5, Slip.ARGUMENTS, call([*given[:i], f"*{given[i]}", *given[i + 1 :]])
    if len(given) > 1 and scope.clues.crash:
        yield 2.5, Slip.BRACKETS, call([f"({', '.join(given)})"])
    for name in named:
        yield (
            2,
            Slip.AXIS if name in ("axis", "keepdims") else Slip.EXTRA,
            call(given, without=name),
        )

    routine = routine_name(node)
    if routine in ALONG_AN_AXIS and "." in function:
        if "axis" not in named:
            yield from ((1.5, Slip.AXIS, call(given, f"axis={axis}")) for axis in (0, 1))
        elif "keepdims" not in named:
            yield 2, Slip.AXIS, call(given, "keepdims=True")
    if routine == "ones" and node.args and isinstance(node.args[0], ast.Tuple):
        yield 1.5, Slip.ROUTINE, f"np.eye(*{given[0]})"
    if routine == "choice":
        yield 2, Slip.ARGUMENTS, call(given, "replace=False")
    if routine in ("zeros", "ones", "empty", "randn", "rand", "normal") and given:
        for shape in (f"{given[-1]}, 1", f"1, {given[-1]}"):
            yield (
                2,
                Slip.CONVERSION,
                call([*given[:-1], shape if "rand" in routine else f"({shape})"]),
            )

    for extra in scope.unused:
        for i in range(len(given) + 1):
            yield (
                1.6 if i == len(given) else 3,
                Slip.ARGUMENTS,
                call([*given[:i], extra, *given[i:]]),
            )
    left_out = [
        f"{parameter}={variable}"
        for parameter in _parameters(function, scope)[len(given) :]
        for variable in scope.variables(place)
        if parameter not in named and variable.removeprefix("self.") == parameter
    ]
    yield from ((1, Slip.ARGUMENTS, call(given, each)) for each in left_out)
    yield 1.2, Slip.ARGUMENTS, call(given, *left_out)
    # An option that a like call elsewhere is given.
    for other, _, _ in scope.places:
        if isinstance(other, ast.Call) and text(other.func) == function:
            for keyword in (each for each in other.keywords if each.arg not in named):
                yield 2, Slip.ARGUMENTS, call(given, text(keyword))


def _parameters(function: str, scope: Scope) -> list[str]:
    signature = scope.functions.get(function, inspect.Signature())
    return list(signature.parameters)


def swapped(items: list[str], i: int, j: int) -> list[str]:
    return [items[{i: j, j: i}.get(k, k)] for k in range(len(items))]
