"""Every small edit of a cell, likeliest first."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from ..names import parsed
from . import arithmetic, calls, variables, vocabulary
from .edit import Change, Edit, Slip, Text, lines_of
from .omissions import omissions
from .scope import Clues, Scope, scopes
from .statements import statement_edits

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
    vocabulary.words,
    vocabulary.steps,
)
# These seldom cure a crash or a wrong shape, and those seldom cure anything else.
OF_VALUES = {Slip.SIGN, Slip.MISSING, Slip.GUARD, Slip.UPDATE, Slip.SEQUENCE, Slip.LOOP}
OF_SHAPES = {Slip.CONVERSION, Slip.TRANSPOSE}
# One misunderstanding, however often the same words repeat it.
REPEATED = {Slip.NAME, Slip.NOTEBOOK, Slip.ROUTINE, Slip.CONSTANT, Slip.FIXED, Slip.GUARD}
MOST_LINES = 50


def small_edits(source: str, clues: Clues | None = None) -> list[Edit]:
    """Return the edits of code that Python can read, likeliest first. Not all of them compile."""
    clues, tree = clues or Clues(), parsed(source)
    if tree is None:
        return []
    code = source.split("\n")
    own = [n for n, line in enumerate(code, 1) if line.strip() not in clues.given]
    # In long code, those that ran and are nearest to where it ended.
    end = clues.crash or max(clues.ran, default=len(code))
    own.sort(key=lambda n: (n not in clues.ran, abs(n - end)))
    lines, edits = set(own[:MOST_LINES]), []
    for scope in scopes(tree, Text(source), clues):
        found = [*_expression_edits(scope, lines), *statement_edits(scope)]
        for edit in (*found, *variables.families(scope, lines)):
            if not lines.isdisjoint(edit.lines) or edit.slip in (Slip.INDENTATION, Slip.STUB):
                far = abs(edit.lines[0] - end) / 20 if len(own) > MOST_LINES else 0
                edits.append(Edit(edit.rank + far + _doubt(edit, scope), *edit[1:]))
    return sorted(edits, key=attrgetter("rank"))


def _expression_edits(scope: Scope, lines: set[int]) -> Iterator[Edit]:
    alike: dict[tuple[Slip, str], list[Edit]] = defaultdict(list)
    for place in scope.places:
        node = place.node
        if node.lineno not in lines:
            continue
        old, at, own = scope.text(node), scope.text.replace(node, ""), lines_of(node)
        is_bare = isinstance(node, ast.Tuple) and not old.startswith("(")
        for rule in RULES:
            for rank, slip, new in rule(place, scope):
                change = Change(at.start, at.end, new if is_bare else f"({new})")
                yield (edit := Edit(rank, slip, own, (change,)))
                if slip in REPEATED:
                    alike[slip, f"{old} {new}"].append(edit)
                elif isinstance(place.parent, ast.Slice):
                    alike[slip, f"{old}:{new}"].append(edit)
                elif slip is not Slip.MISSING and isinstance(place.parent, ast.stmt | ast.Tuple):
                    alike[slip, _pattern(node, new, scope)].append(edit)
                elif slip in (Slip.AXIS, Slip.CONVERSION, Slip.OPERATOR):
                    alike[slip, f"{type(place.parent)}{_pattern(node, new, scope)}"].append(edit)
    for (slip, _), group in alike.items():
        changes = sorted(edit.changes[0] for edit in group)
        if len(group) > 1 and all(
            a.end <= b.start for a, b in zip(changes, changes[1:], strict=False)
        ):
            firsts = tuple(dict.fromkeys(edit.lines[0] for edit in group))
            yield Edit(
                group[0].rank + (-0.1 if len(firsts) == 1 else 0.1), slip, firsts, tuple(changes)
            )


def _pattern(node: ast.expr, new: str, scope: Scope) -> str:
    """Return what an edit does, whatever the parts that it does it to."""
    parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
    new = new.replace(scope.text.whole(node), "_").replace(f".{scope.text(node)}", "._")
    for part in parts:
        new = _without(scope.text(part), new)
    return f"{type(node)}{type(getattr(node, 'op', None))}{new}"


def _without(part: str, text: str) -> str:
    if not part.isidentifier():
        return text.replace(part, "_")
    return "".join("_" if word == part else word for word in re.split(r"(\.?\w+)", text))


def _doubt(edit: Edit, scope: Scope) -> float:
    """Return how much less likely the failing run makes this edit."""
    clues, doubt = scope.clues, 0.0
    if edit.slip in (OF_VALUES if clues.crash or clues.misshapen else OF_SHAPES):
        doubt += 1.5
    if clues.ran and not any(line in clues.ran for line in edit.lines):
        doubt += 3
    if clues.crash and clues.crash not in edit.lines:
        doubt += 0.8
    if scope.ignored and scope.ignored.search(edit.changes[0].text):
        doubt -= 1
    if edit.slip is Slip.MISSING:
        # A step that would fit on several lines was most likely meant for the last.
        doubt -= (edit.lines[0] - getattr(scope.node, "lineno", 0)) / 10_000
    return doubt
