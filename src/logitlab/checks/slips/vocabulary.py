"""Edits for any course's code: the words of text, lists and tables, and those of its solution.

They are tried only where a solution is at hand, as it is when a plain assignment is graded.
"""

import ast
import re
from functools import lru_cache

from ..names import parsed
from .arithmetic import Rewrites
from .edit import Slip
from .scope import Place, Scope, routine_name

# Each may be a routine, an attribute or an option's value.
CONFUSED = (
    *("sum mean count size nunique len max min", "count value_counts unique", "sum cumsum prod"),
    *("mean nanmean", "sum nansum", "std nanstd", "max nanmax idxmax", "min nanmin idxmin"),
    *(
        "idxmax idxmin argmax argmin",
        "nlargest nsmallest",
        "head tail",
        "first last",
        "loc iloc",
        "ffill bfill",
    ),
    *("sort_values sort_index", "index values columns", "isna notna", "isnull notnull"),
    *("left right inner outer", "same valid full", "agg transform", "year month day dayofweek"),
    *("lower upper title capitalize", "strip lstrip rstrip", "startswith endswith", "find rfind"),
    *("isalpha isalnum isdigit", "sorted list set", "int float round", "any all", "diff shift"),
    "union intersection difference",
)
OPTIONS = {
    "sorted sort": "reverse=True",
    "sort_values sort_index rank value_counts": "ascending=False ascending=True normalize=True",
    "reset_index": "drop=True",
    "drop_duplicates duplicated": "keep='last'",
    "merge join": "how='left' how='outer' how='inner'",
    "std var": "ddof=0 ddof=1",
    "groupby": "dropna=False as_index=False",
    "pivot_table": "aggfunc='sum' fill_value=0",
    "concat drop apply dropna": "axis=1 ignore_index=True how='all'",
    "zeros ones empty full array zeros_like empty_like": "dtype=int dtype=float",
    "contains cut": "case=False na=False right=False",
    "enumerate max min": "start=1 default=0 key=len",
}
STEPS = {
    "str": ("{}.strip()", "{}.lower()", "{}[::-1]"),
    "list dict set": ("sorted({})", "{}[::-1]", "set({})", "len({})", "max({})"),
    "ndarray": ("{}[::-1]", "{}.astype(int)"),
    "int float": ("max({}, 0)",),
    "DataFrame Series": (
        *("{}.copy()", "{}.dropna()", "{}.fillna(0)", "{}.drop_duplicates()", "{}.sort_index()"),
        *("{}.sort_values()", "{}.reset_index(drop=True)", "{}.reset_index()", "{}.index"),
    ),
}


def words(place: Place, scope: Scope) -> Rewrites:
    """Yield other routines, options and constants, the solution's first."""
    if not scope.clues.solution:
        return
    node, text, theirs = place.node, scope.text, _parts_of(scope.clues.solution)
    calls = [each for each in theirs if isinstance(each, ast.Call)]
    is_called = getattr(place.parent, "func", None) is node
    match node:
        case ast.Attribute(owner, name, ast.Load()):
            routines = [routine_name(each) for each in calls] if is_called else []
            for rank, other in _alternatives(name, routines):
                yield rank, Slip.ROUTINE, f"{text.whole(owner)}.{other}"
            if not is_called:
                yield 2, Slip.BRACKETS, f"{text(node)}()"
        case ast.List(items, ast.Load()) if len(items) > 1:
            yield 2, Slip.CONVERSION, f"tuple({text(node)})"
        case ast.BoolOp(
            ast.Or(), [ast.Compare(left, [ast.Eq()], [right]), ast.Constant() as other]
        ):
            yield 0, Slip.COMPARISON, f"{text.whole(left)} in ({text(right)}, {text(other)})"
        case ast.BoolOp() | ast.Compare(ops=[_, _]) | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
            # Both ends of a range.
            yield 1.5, Slip.COMPARISON, re.sub(r"([<>]) ", r"\1= ", text(node))
            yield 1.5, Slip.COMPARISON, re.sub(r"([<>])= ", r"\1 ", text(node))
        case ast.Name(name) if is_called:
            yield from ((rank, Slip.ROUTINE, other) for rank, other in _alternatives(name, []))
        case ast.Constant(value):
            known = [each.value for each in theirs if isinstance(each, ast.Constant)]
            others = [each for each in known if type(each) is type(value) and each != value]
            yield from ((2, Slip.CONSTANT, repr(each)) for each in dict.fromkeys(others))
            yield from ((r, Slip.CONSTANT, repr(each)) for r, each in _alternatives(value, []))
            if value == 0:
                yield 2.4, Slip.CONSTANT, "float('-inf')"
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [ast.Attribute(attr="nan")]):
            is_nan = f"np.isnan({text(left)})"
            yield 0, Slip.COMPARISON, is_nan if isinstance(op, ast.Eq) else f"~{is_nan}"
        case ast.Call(function, arguments, keywords):
            name = routine_name(node)
            alike = [each for each in calls if routine_name(each) == name]
            options = {ast.unparse(option): 0.8 for each in alike for option in each.keywords}
            for option in " ".join(v for k, v in OPTIONS.items() if name in k.split()).split():
                options.setdefault(option, 1.4)
            for option, rank in options.items():
                kept = [text(each) for each in keywords if each.arg != option.partition("=")[0]]
                given = ", ".join([*map(text, arguments), *kept, option])
                yield rank, Slip.ARGUMENTS, f"{text(function)}({given})"
            # Arguments with calls of their own would bring in more than a small change.
            for given in (each for each in map(_brackets, alike) if each.count("(") == 1):
                yield 1.6, Slip.ARGUMENTS, text(function) + given


def steps(place: Place, scope: Scope) -> Rewrites:
    """Yield a value with a step added, such as one that the solution takes and this code lacks."""
    node, parent, statement = place
    is_value = isinstance(node, ast.Name | ast.Subscript | ast.Call | ast.BinOp | ast.ListComp)
    is_read = not isinstance(getattr(node, "ctx", None), ast.Store)
    if not (scope.clues.solution and is_value and is_read) or getattr(parent, "func", None) is node:
        return
    value, code = scope.text.whole(node), scope.text.source
    doubt = 0 if parent is statement else 0.3
    for call in _parts_of(scope.clues.solution):
        if isinstance(call, ast.Call) and (name := routine_name(call)) not in code:
            accessor = ".str" if f".str.{name}" in scope.clues.solution else ""
            for prefix in dict.fromkeys(["", accessor]):
                yield 1.5 + doubt, Slip.MISSING, f"{value}{prefix}.{name}{_brackets(call)}"
            if call.args:
                rest = map(ast.unparse, [*call.args[1:], *call.keywords])
                given = ", ".join([value, *rest])
                yield 1.9 + doubt, Slip.MISSING, f"{ast.unparse(call.func)}({given})"
    names = [node.id] if isinstance(node, ast.Name) else scope.assigned
    types = {type(scope.value(name)).__name__ for name in names}
    for kinds, forms in STEPS.items():
        if types.intersection(kinds.split()):
            yield from ((2.2 + doubt, Slip.MISSING, form.format(value)) for form in forms)
    if scope.clues.overwrites and isinstance(parent, ast.Assign):
        yield 1.5, Slip.IN_PLACE, f"{value}.copy()"
    if parent is statement or isinstance(parent, ast.Tuple):
        for name in dict.fromkeys(re.findall(r"(?<![\w.'])\w+", value)):
            for other in scope.variables(place) if name in scope.assigned else ():
                yield 2.7, Slip.NAME, re.sub(rf"(?<![\w.']){name}\b", other, value)


def _alternatives(word: object, in_solution: list[str]) -> list[tuple[float, str]]:
    near = [other for group in map(str.split, CONFUSED) if word in group for other in group]
    ranks = dict.fromkeys(in_solution, 2.8) | {w: 0.8 if w in in_solution else 1.6 for w in near}
    return [(rank, other) for other, rank in ranks.items() if other not in (word, "")]


def _brackets(call: ast.Call) -> str:
    return f"({', '.join(map(ast.unparse, [*call.args, *call.keywords]))})"


@lru_cache(maxsize=4)
def _parts_of(solution: str) -> list[ast.AST]:
    return list(ast.walk(parsed(solution) or ast.Module([], [])))
