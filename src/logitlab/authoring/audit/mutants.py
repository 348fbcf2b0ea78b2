"""Small mechanical changes to the solution regions of a reference answer.

mutmut and Cosmic Ray work on modules under a test command, and neither changes an axis or drops a
statement, so these few rules are written out here.
"""

import ast
import copy
import operator
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from logitlab.checks.slips.arithmetic import OPERATORS
from logitlab.notebook.master import SOLUTION

ROUTINES = {"mean": "sum", "sum": "mean", "min": "max", "max": "min", "zeros": "ones"}
ROUTINES |= {"argmin": "argmax", "argmax": "argmin", "log": "log10", "std": "var"}
BUILT_INS = {"min": "max", "max": "min", "any": "all", "all": "any", "sorted": "list"}
DROPPABLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Break, ast.Continue, ast.Raise)
MAGIC = re.compile(r"^([ \t]*)((?:%%?|!)[a-z].*)", re.MULTILINE)
SET_ASIDE = re.compile(r"^( *)b'((?:25|21)[0-9a-f]+)'$", re.MULTILINE)


def mutants(source: str, solution: re.Pattern[str] = SOLUTION) -> dict[str, str]:
    """Return each mutant's source, by a description that doesn't depend on the other lines."""
    lines = _solution_lines(source, solution)
    # A magic is set aside as a string, which no rule changes, and put back afterwards.
    tree = ast.parse(MAGIC.sub(lambda magic: f"{magic[1]}b'{magic[2].encode().hex()}'", source))
    found: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    for parent, node, put in _places(tree):
        if getattr(node, "lineno", None) not in lines:
            continue
        for changed in _variations(node):
            # A lone number or operand says little, so it is shown with what surrounds it.
            context = parent if isinstance(node, ast.Constant) else node
            before = _headline(context)
            put(changed)
            after, mutant = _headline(changed if context is node else context), ast.unparse(tree)
            put(node)
            mutant = SET_ASIDE.sub(lambda kept: kept[1] + bytes.fromhex(kept[2]).decode(), mutant)
            if mutant not in found.values():
                description = f"{before} → {after}"
                repeats[description] += 1
                suffix = f" #{repeats[description]}" if repeats[description] > 1 else ""
                found[description + suffix] = mutant
    return found


def _solution_lines(source: str, solution: re.Pattern[str]) -> set[int]:
    spans = [region.span(1) for region in solution.finditer(source)] or [(0, len(source))]
    lines = [[source.count("\n", 0, offset) + 1 for offset in span] for span in spans]
    return {number for first, last in lines for number in range(first, last + 1)}


def _places(parent: ast.AST) -> Iterator[tuple[ast.AST, ast.AST, Any]]:
    """Yield every node with its parent, and a function that puts another node in its place."""
    for name, value in ast.iter_fields(parent):
        holder: Any = value if isinstance(value, list) else vars(parent)
        for key in range(len(value)) if isinstance(value, list) else [name]:
            node = holder[key]
            if isinstance(node, ast.AST):
                yield parent, node, partial(operator.setitem, holder, key)
                yield from _places(node)


def _variations(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op):
            yield from (_with(node, op=other()) for other in _opposites(op))
        case ast.Compare(ops=[op, *rest]):
            yield from (_with(node, ops=[other(), *rest]) for other in _opposites(op))
        case ast.UnaryOp(op=ast.USub() | ast.Not() | ast.Invert(), operand=operand):
            yield operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield from (ast.Constant(value + step) for step in (1, -1))
        case ast.Constant(value=float(value)):
            yield from (ast.Constant(other) for other in (value + 1, value / 2) if other != value)
        case ast.Attribute(attr="T", value=matrix):
            yield matrix
        case ast.Attribute(attr=name) if name in ROUTINES:
            yield _with(node, attr=ROUTINES[name])
        case ast.Name(id=name, ctx=ast.Load()) if name in BUILT_INS:
            yield ast.Name(BUILT_INS[name])
        case ast.Call(keywords=keywords) if any(keyword.arg == "axis" for keyword in keywords):
            yield _with(node, keywords=[keyword for keyword in keywords if keyword.arg != "axis"])
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if isinstance(node, DROPPABLE) and not is_docstring:
        yield ast.Pass()


def _opposites(op: ast.AST) -> tuple[type, ...]:
    return OPERATORS[type(op)].opposites if type(op) in OPERATORS else ()


def _with(node: ast.AST, **changes: Any) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(changes)
    return changed


def _headline(node: ast.AST) -> str:
    return ast.unparse(node).strip().split("\n")[0]
