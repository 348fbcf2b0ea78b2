"""Edits that add a step which was left out: a sign, a call, a conversion or a term."""

import ast

from .arithmetic import Rewrites
from .edit import Slip
from .scope import Place, Scope, routine_name, variable_name

STEPS = {
    "np.sqrt({})": 2.4,
    "{} ** 2": 2.4,
    "np.mean({})": 2.8,
    "np.sum({})": 2.8,
    "1 - {}": 3.2,
    "np.abs({})": 3.6,
    "np.exp({})": 4,
    "np.log({})": 4,
    "np.linalg.inv({})": 4,
    "{} / 2": 4,
    "{} * 2": 4,
    "{} / 100": 3.8,
    "{} + 1": 3.8,
    "{} - 1": 3.8,
}
CONVERSIONS = (
    "{}[0]",
    "np.array({})",
    "{}.astype(int)",
    "int({})",
    "{}.item()",
    "{}.ravel()",
    "{}.tolist()",
    "{}.reshape(-1, 1)",
    "{}.reshape(1, -1)",
    "{}.astype(float)",
    "list({})",
    "{}[-1]",
    "{}[1]",
)
# By what the value is used for: the ways to keep it from that routine's dangerous range.
GUARDS = {
    "exp": ["np.clip({}, -600, 600)"],
    "log": ["np.maximum({}, 1e-13)"],
    "/": ["np.where({0} == 0, 1, {0})"],
}


def omissions(place: Place, scope: Scope) -> Rewrites:
    node, parent, _ = place
    penalty = _penalty(place, scope)
    if penalty is None:
        return
    value, name = scope.text.whole(node), variable_name(node)
    kind = scope.kind(name) if name else "number" if isinstance(node, ast.Constant) else ""
    if kind != "number" and not isinstance(node, ast.Constant):
        yield from _conversions(value, kind, penalty, place, scope)
    elif name:
        yield 2 + penalty, Slip.CONVERSION, f"int({value})"
    if kind not in ("", "array", "number"):
        return
    if isinstance(node, ast.Constant):
        yield 3, Slip.SIGN, f"-{value}"
        return
    yield 2 + penalty + _set_above(node, scope), Slip.SIGN, f"-{value}"
    yield from ((rank + penalty, Slip.MISSING, step.format(value)) for step, rank in STEPS.items())
    use = routine_name(parent)
    if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Div) and parent.right is node:
        use = "/"
    yield from ((3, Slip.GUARD, guard.format(value)) for guard in GUARDS.get(use, ()))
    yield from ((rank + penalty, Slip.MISSING, each) for rank, each in _terms(value, place, scope))


def _penalty(place: Place, scope: Scope) -> float | None:
    """Return how much less likely a step is to be missing here, or None where none could be."""
    node, parent, _ = place
    if isinstance(getattr(node, "ctx", None), ast.Store) or isinstance(
        node, ast.Tuple | ast.Dict | ast.Starred | ast.Slice | ast.JoinedStr | ast.GeneratorExp
    ):
        return None
    match parent:
        case ast.Assign() if ".shape" in scope.text(node)[-10:] or scope.text(node)[:4] == "len(":
            return 1.5
        case ast.Assign() | ast.AugAssign() | ast.Return():
            return 0
        case ast.Dict() | ast.Tuple():
            return 0.1
        case ast.Call(function) if function is not node and scope.text(function) != "print":
            return 0.3
        case ast.keyword() | ast.ListComp() | ast.Compare() | ast.IfExp():
            return 0.5
        case ast.BinOp() | ast.UnaryOp() | ast.Slice():
            return 0.6
    return None


def _set_above(node: ast.expr, scope: Scope) -> float:
    """Return a penalty for a variable: its form and sign likely come from the line that set it."""
    return 0.7 if isinstance(node, ast.Name) and scope.assigned.get(node.id) else 0


def _conversions(value: str, kind: str, penalty: float, place: Place, scope: Scope) -> Rewrites:
    node, parent, _ = place
    if kind in ("array", "list") and isinstance(parent, ast.Assign | ast.Tuple | ast.Call):
        yield 1.5 + 5 * penalty, Slip.IN_PLACE, f"{value}.copy()"
    penalty += _set_above(node, scope)
    if isinstance(node, ast.Attribute) and node.attr == "T":
        yield 1.5, Slip.TRANSPOSE, scope.text.whole(node.value)
    else:
        yield 1.5 + penalty, Slip.TRANSPOSE, f"{value}.T"
    for index, conversion in enumerate(CONVERSIONS):
        yield 2 + penalty + index / 10, Slip.CONVERSION, conversion.format(value)
    if isinstance(parent, ast.ListComp) and scope.clues.crash:
        yield 0.8, Slip.CONVERSION, f"' '.join({value})"


def _terms(value: str, place: Place, scope: Scope) -> list[tuple[float, str]]:
    terms = []
    for name, signature in scope.functions.items():
        if sum(each.default is each.empty for each in signature.parameters.values()) == 1:
            terms.append((2.4, f"{name}({value})"))
    for name in scope.variables(place, "number", "array"):
        is_number = scope.kind(name) == "number"
        is_count = isinstance(scope.value(name), int)
        likely = "/" if is_count else "*+" if is_number else "-"
        rank = 1.4 if name in scope.unused else 3.2
        terms += [(rank + 1.5 * (s not in likely), f"{value} {s} {name}") for s in "+-*/"]
        if not is_number and name in scope.parameters:
            terms += [(3.6, f"{value} / {name}.shape[{axis}]") for axis in (0, -1)]
    for name in scope.variables(place, "list"):
        terms.append((1 if ".arg" in value else 3.5, f"{name}[{value}]"))
    return terms
