"""Every small edit of a cell, likeliest first."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from . import arithmetic, calls, variables
from .edit import Edit, Slip, Text, lines_of
from .omissions import omissions
from .scope import Clues, Scope, scopes
from .statements import statement_edits
from .syntax import syntax_edits

RULES = (
    arithmetic.operators,
    arithmetic.brackets,
    arithmetic.conditions,
    arithmetic.constants,
    calls.routines,
    calls.calls,
    calls.arguments,
    variables.names,
    variables.quoted_keys,
    variables.sizes,
    variables.positions,
    omissions,
)
# These seldom cure a crash or a wrong shape, and those seldom cure anything else.
OF_VALUES = {Slip.SIGN, Slip.MISSING, Slip.GUARD, Slip.UPDATE, Slip.SEQUENCE}
OF_SHAPES = {Slip.CONVERSION, Slip.TRANSPOSE}
# One misunderstanding, however often the same words repeat it.
REPEATED = {Slip.NAME, Slip.NOTEBOOK, Slip.ROUTINE, Slip.CONSTANT, Slip.FIXED, Slip.GUARD}


def small_edits(source: str, clues: Clues | None = None) -> list[Edit]:
    """The same source and clues always give the same list. Not every edit compiles."""
    clues = clues or Clues()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError as error:
        return list(syntax_edits(source, error))
    given = {n for n, line in enumerate(source.split("\n"), 1) if line.strip() in clues.given}
    edits = []
    for scope in scopes(tree, Text(source), clues):
        found = [*_expression_edits(scope, given), *statement_edits(scope)]
        for edit in (*found, *variables.families(scope)):
            if not given.issuperset(edit.lines) or edit.slip is Slip.INDENTATION:
                edits.append(Edit(edit.rank + _doubt(edit, scope), *edit[1:]))
    return sorted(edits, key=attrgetter("rank"))


def _expression_edits(scope: Scope, given: set[int]) -> Iterator[Edit]:
    alike: dict[tuple[Slip, str], list[Edit]] = defaultdict(list)
    for place in scope.places:
        node = place.node
        if node.lineno in given:
            continue
        old = scope.text(node)
        is_bare = isinstance(node, ast.Tuple) and not old.startswith("(")
        for rule in RULES:
            for rank, slip, new in rule(place, scope):
                change = scope.text.replace(node, new if is_bare else f"({new})")
                yield (edit := Edit(rank, slip, lines_of(node)[:12], (change,)))
                if slip in REPEATED:
                    alike[slip, f"{old} {new}"].append(edit)
                elif slip is not Slip.MISSING and isinstance(place.parent, ast.stmt | ast.Tuple):
                    alike[slip, _pattern(node, new, scope)].append(edit)
                elif slip in (Slip.AXIS, Slip.CONVERSION, Slip.OPERATOR):
                    alike[slip, f"{type(place.parent)}{_pattern(node, new, scope)}"].append(edit)
    for (slip, _), group in alike.items():
        changes = sorted(edit.changes[0] for edit in group)
        if len(group) > 1 and all(
            a.end <= b.start for a, b in zip(changes, changes[1:], strict=False)
        ):
            lines = tuple(dict.fromkeys(edit.lines[0] for edit in group))
            yield Edit(group[0].rank + 0.1, slip, lines, tuple(changes))


def _pattern(node: ast.expr, new: str, scope: Scope) -> str:
    """What an edit does, whatever the parts that it does it to."""
    parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
    new = new.replace(scope.text.whole(node), "_").replace(f".{scope.text(node)}", "._")
    for part in parts:
        new = new.replace(scope.text(part), "_")
    return f"{type(node)}{type(getattr(node, 'op', None))}{new}"


def _uses_what_was_ignored(edit: Edit, scope: Scope) -> bool:
    ignored = (name for name in scope.unused if scope.assigned[name] == 0)
    return any(re.search(rf"(?<![\w.]){name}\b", edit.changes[0].text) for name in ignored)


def _doubt(edit: Edit, scope: Scope) -> float:
    """How much less likely the failing run makes this edit."""
    clues = scope.clues
    is_misshapen = bool(clues.crash) or clues.misshapen
    doubt = 1.5 * (edit.slip in (OF_VALUES if is_misshapen else OF_SHAPES))
    if clues.ran and not any(line in clues.ran for line in edit.lines):
        doubt += 3
    line = edit.lines[0]
    mentions = clues.mentions(scope.text.line(line))
    if clues.crash and clues.crash not in edit.lines:
        doubt += 0.8
    if any(each in clues.suspects for each in edit.lines) or _uses_what_was_ignored(edit, scope):
        doubt -= 1
    elif not mentions and all(each in clues.sound for each in edit.lines):
        doubt += 1.5
    doubt -= 0.6 * min(mentions, 2)
    # A step that would fit on several lines was most likely meant for the last.
    doubt -= line / 10_000 * (edit.slip is Slip.MISSING)
    return doubt
