"""Edits of operators, brackets, conditions and constants."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import permutations, product
from typing import NamedTuple

from .edit import Slip
from .scope import Place, Scope

Rewrites = Iterator[tuple[float, Slip, str]]
"""For one expression: the rank of each edit, its slip, and the text to put in its place."""


class Operator(NamedTuple):
    symbol: str
    opposites: tuple[type, ...] = ()
    """What the audit's mutants put in its place, and what a student may have meant."""
    lookalikes: tuple[type, ...] = ()
    """What else a student may have meant."""


OPERATORS: dict[type, Operator] = {
    ast.Add: Operator("+", (ast.Sub,), (ast.Mult,)),
    ast.Sub: Operator("-", (ast.Add,)),
    ast.Mult: Operator("*", (ast.Div,), (ast.MatMult, ast.Add)),
    ast.Div: Operator("/", (ast.Mult, ast.FloorDiv)),
    ast.FloorDiv: Operator("//", (ast.Div,), (ast.Mod,)),
    ast.Mod: Operator("%", (ast.FloorDiv,)),
    ast.Pow: Operator("**", (ast.Mult,)),
    ast.MatMult: Operator("@", (ast.Mult,)),
    ast.BitXor: Operator("^"),
    ast.BitAnd: Operator("&", (ast.BitOr,)),
    ast.BitOr: Operator("|", (ast.BitAnd,)),
    ast.And: Operator("and", (ast.Or,)),
    ast.Or: Operator("or", (ast.And,)),
    ast.Lt: Operator("<", (ast.LtE, ast.Gt), (ast.GtE,)),
    ast.LtE: Operator("<=", (ast.Lt, ast.GtE), (ast.Gt,)),
    ast.Gt: Operator(">", (ast.GtE, ast.Lt), (ast.LtE,)),
    ast.GtE: Operator(">=", (ast.Gt, ast.LtE), (ast.Lt,)),
    ast.Eq: Operator("==", (ast.NotEq,), (ast.GtE, ast.LtE)),
    ast.NotEq: Operator("!=", (ast.Eq,)),
    ast.Is: Operator("is", (ast.IsNot,), (ast.Eq,)),
    ast.IsNot: Operator("is not", (ast.Is,)),
    ast.In: Operator("in", (ast.NotIn,)),
    ast.NotIn: Operator("not in", (ast.In,)),
}
SYMBOLS = {kind: operator.symbol for kind, operator in OPERATORS.items()}


def meant(op: ast.AST) -> list[str]:
    """Return the symbols that may have been meant in place of this operator, likeliest first."""
    _, opposites, lookalikes = OPERATORS[type(op)]
    return [SYMBOLS[each] for each in (*opposites, *lookalikes)]


def operators(place: Place, scope: Scope) -> Rewrites:
    whole = scope.text.whole
    match place.node:
        case ast.BinOp(ast.BinOp(p, ast.Mult(), x), ast.Add(), ast.BinOp(q, ast.Mult(), y)):
            # A weighted mean, with `w` and `1 - w` in each other's places.
            for (v, m), (w, n) in product(permutations((p, x)), permutations((q, y))):
                weight, rest = sorted(map(scope.text, (v, w)), key=len)
                if rest in (f"1 - {weight}", f"1.0 - {weight}") and scope.kind(weight) == "number":
                    yield 0.5, Slip.ORDER, f"{whole(w)} * {whole(m)} + {whole(v)} * {whole(n)}"
    match place.node:
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in SYMBOLS:
            a, symbol, b = whole(left), SYMBOLS[type(op)], whole(right)
            slip = Slip.OPERATOR if isinstance(op, ast.operator) else Slip.COMPARISON
            for index, other in enumerate(meant(op)):
                yield 1 + 0.6 * index, slip, f"{a} {other} {b}"
            if symbol == "^":
                # As typed, since a power binds far more tightly.
                yield 0, slip, scope.text(place.node).replace("^", "**")
            if symbol in ("-", "/", "@"):
                yield 1.5, Slip.SIGN if symbol == "-" else Slip.ORDER, f"{b} {symbol} {a}"
            if symbol == "@":
                yield from products(a, b)
            if symbol == "*" and "(2)" in (a, b):
                yield 1, slip, f"{a if b == '(2)' else b} ** 2"
            if symbol in ("*", "&"):
                yield 4, slip, f"{a} == {b}"
            if symbol == "==" and isinstance(right, ast.Constant):
                yield 2.5, slip, a
            if slip is Slip.OPERATOR:
                yield 2 if isinstance(right, ast.Constant) else 2.8, Slip.EXTRA, a
                yield 3, Slip.EXTRA, b
        case ast.BoolOp(op, values):
            yield 2, Slip.COMPARISON, f" {meant(op)[0]} ".join(map(whole, values))
            yield from ((2, Slip.COMPARISON, whole(value)) for value in values)
        case ast.UnaryOp(op, operand):
            yield 1.2, Slip.SIGN if isinstance(op, ast.USub) else Slip.COMPARISON, whole(operand)
            if isinstance(op, ast.Invert):
                for array in scope.variables(place, "array"):
                    yield 2, Slip.OPERATOR, f"np.delete(np.arange(len({array})), {whole(operand)})"
        case ast.IfExp(test, body, otherwise):
            yield 2, Slip.COMPARISON, f"{whole(otherwise)} if {whole(test)} else {whole(body)}"


def products(a: str, b: str) -> Rewrites:
    for left, right in ((f"{b}.T", a), (b, f"{a}.T"), (f"{a}.T", f"{b}.T"), (f"{b}.T", f"{a}.T")):
        yield 2.5, Slip.TRANSPOSE, f"{left} @ {right}"


def brackets(place: Place, scope: Scope) -> Rewrites:
    yield from ((2, Slip.BRACKETS, text) for text in _regrouped(place.node, scope))


def _regrouped(node: ast.expr, scope: Scope) -> Iterator[str]:
    text, whole = scope.text, scope.text.whole
    match node:
        case ast.BinOp(left, op, right) if symbol := SYMBOLS.get(type(op)):
            if isinstance(left, ast.BinOp) and (inner := SYMBOLS.get(type(left.op))):
                yield f"{whole(left.left)} {inner} ({whole(left.right)} {symbol} {whole(right)})"
            if isinstance(right, ast.BinOp) and (inner := SYMBOLS.get(type(right.op))):
                yield f"({whole(left)} {symbol} {whole(right.left)}) {inner} {whole(right.right)}"
            if symbol in "+-" and text(node).startswith("-"):
                yield f"-({text(node)[1:]})"
            if symbol in "+-" and isinstance(left, ast.BinOp):
                yield f"{whole(left.left)} * ({whole(left.right)} {symbol} {whole(right)})"
            if isinstance(left, ast.Call) and left.args:
                yield _with_first(left, f"{whole(left.args[0])} {symbol} {whole(right)}", scope)
            if isinstance(right, ast.Call) and right.args:
                yield _with_first(right, f"{whole(left)} {symbol} {whole(right.args[0])}", scope)
        case ast.Call(function, [ast.BinOp(left, op, right)], []) if type(op) in SYMBOLS:
            yield f"{text(function)}({text(left)}) {SYMBOLS[type(op)]} {whole(right)}"
            yield f"{whole(left)} {SYMBOLS[type(op)]} {text(function)}({text(right)})"
        case ast.Call(args=arguments) if any(isinstance(each, ast.BinOp) for each in arguments):
            for inner_sum in arguments:
                if isinstance(inner_sum, ast.BinOp) and isinstance(inner_sum.op, ast.Add):
                    for kept, moved in permutations((inner_sum.left, inner_sum.right)):
                        call = text(node).replace(text(inner_sum), text(kept), 1)
                        yield f"{call} + {whole(moved)}"
        case ast.Call(outer, [ast.Call(inside, [argument], [])], []):
            yield f"{text(inside)}({text(outer)}({text(argument)}))"
        case ast.UnaryOp(ast.USub(), ast.BinOp() as operand):
            yield f"-{text(operand)}"


def _with_first(call: ast.Call, argument: str, scope: Scope) -> str:
    rest = map(scope.text, [*call.args[1:], *call.keywords])
    return f"{scope.text(call.func)}({', '.join([argument, *rest])})"


def conditions(place: Place, scope: Scope) -> Rewrites:
    node, parent, _ = place
    if getattr(parent, "test", None) is not node:
        return
    test = scope.text.whole(node)
    yield 2, Slip.COMPARISON, f"not {test}"
    yield from ((3, Slip.COMPARISON, each) for each in ("True", "False"))
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and scope.kind(part.id) == "array":
            yield from ((2, Slip.COMPARISON, f"np.size({part.id}) {s} 0") for s in ("==", ">"))
    for flag in scope.variables(place, "flag"):
        yield 1.5 if flag in scope.unused else 4, Slip.COMPARISON, f"{test} and {flag}"


def constants(place: Place, scope: Scope) -> Rewrites:
    match place.node:
        case ast.Constant(bool(value)):
            yield 1.5, Slip.CONSTANT, repr(not value)
        case ast.Constant(int(value) | float(value)):
            yield from ((rank, Slip.CONSTANT, str(other)) for rank, other in _numbers(value))
            stated = re.findall(r"(?<![\w.\[])\d+(?:\.\d+)?\b", scope.clues.complaint)
            if len(stated) <= 2 and value > 2 or str(value) in stated[:1]:
                yield from ((1.2, Slip.CONSTANT, other) for other in stated[-1:])
        case ast.Constant(str(value)) if len(value) < 20:
            if value in ("None", "True", "False"):
                yield 0, Slip.CONSTANT, value
            nodes = (each.node for each in scope.places)
            words = [n.value for n in nodes if isinstance(n, ast.Constant)] + [" ", value.lower()]
            for word in dict.fromkeys(words):
                if isinstance(word, str) and word != value and len(word) < 20:
                    yield 3 if value else 1, Slip.CONSTANT, repr(word)
            for word in re.findall(r"'\w+'|\"\w+\"", scope.clues.complaint)[:6]:
                # The check names the key that it wants, and this one nearly spells it.
                is_near = SequenceMatcher(None, value.lower(), word[1:-1]).ratio() > 0.6
                yield 0 if is_near and word[1:-1] != value else 1.5, Slip.CONSTANT, word
            for flag in scope.variables(place, "flag"):
                yield 1 if flag in scope.unused else 3, Slip.FIXED, f"{value!r} if {flag} else None"
    if isinstance(place.node, ast.JoinedStr | ast.Constant):
        written = scope.text(place.node)
        if (longer := re.sub(r"(?<=[:%]\.)[0-3](?=f)", "6", written)) != written:
            yield 1, Slip.CONSTANT, longer


def _numbers(value: float) -> Iterator[tuple[float, float | str]]:
    if isinstance(value, int):
        yield from ((2, value + 1), (2, value - 1))
    if 0 < value < 0.05:
        yield from ((1.5, 1e-12), (3, value / 100))
    if value >= 1:
        yield 3.5, 0.01
    if value > 50:
        yield 2.5, 50
    if 1 < value < 50:
        yield 3, 50
    if value == 0:
        yield from ((2.5, "np.inf"), (3, 1e-12))
    elif value == 1:
        yield from ((2.8, "1 - 1e-12"), (4, "np.inf"))
    else:
        yield from ((2.6, value * 10), (2.8, value // 10 if value >= 10 else value / 10))
        yield from ((3.5, 0), (3, 1), (4, 0.5), (4, value * 2))
