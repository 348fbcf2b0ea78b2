"""Edits of whole statements: what they store or return, and where they stand."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from ..names import bound_by
from .arithmetic import SYMBOLS, meant
from .edit import Change, Edit, Slip, lines_of
from .scope import Scope, blocks, routine_name, variable_name

# A statement that needs no result kept.
FOR_EFFECT = ("print", "append", "extend", "seed", "shuffle", "sort", "update", "fit", "__init__")


def statement_edits(scope: Scope) -> Iterator[Edit]:
    for statement in scope.statements:
        for rank, slip, text in _rewritten(statement, scope):
            yield Edit(rank, slip, (statement.lineno,), (scope.text.replace(statement, text),))
        if scope.text(statement).startswith("raise NotImplementedError"):
            yield Edit(0, Slip.STUB, (statement.lineno,), (scope.text.remove(statement),))
        elif not isinstance(statement, ast.For | ast.While):
            rank = 1.5 if isinstance(statement, ast.Break | ast.Continue | ast.Raise) else 3
            yield Edit(rank, Slip.EXTRA, (statement.lineno,), (scope.text.remove(statement),))
        if isinstance(statement, ast.If):
            yield from _forgotten_update(statement, scope)
    for owner in (scope.node, *scope.statements):
        for block in blocks(owner):
            yield from _indented(block, scope)
            yield from _moved(block, scope)
            yield from _across_a_loops_head(block, scope)
    if isinstance(scope.node, ast.Module):
        yield from _renamed(scope.node, scope)
    elif scope.statements:
        yield from _returns(scope.node.body[-1], scope)
        yield from _copied_arguments(scope)
        for first, second in pairwise(scope.node.args.args):
            swap = scope.text.replace(first, second.arg), scope.text.replace(second, first.arg)
            yield Edit(1.5, Slip.ORDER, (first.lineno,), swap)


def _renamed(cell: ast.Module, scope: Scope) -> Iterator[Edit]:
    """Yield the edits that give something in the cell a name that the answer has to set."""
    for wanted in (name for name in scope.clues.defines if name not in bound_by(cell)):
        last = cell.body[-1]
        for statement in cell.body[::-1]:
            for name in sorted(bound_by(statement) - {*scope.clues.defines}):
                change = scope.text.replace(last, f"{scope.text(last)}\n{wanted} = {name}")
                yield Edit(-5, Slip.MISNAMED, (statement.lineno,), (change,))


def _rewritten(statement: ast.stmt, scope: Scope) -> Iterator[tuple[float, Slip, str]]:
    text, whole = scope.text, scope.text.whole
    match statement:
        case ast.AugAssign(target, op, value) if symbol := SYMBOLS.get(type(op)):
            name = text(target)
            yield 1.2, Slip.IN_PLACE, f"{name} = {name} {symbol} {whole(value)}"
            yield 2.5, Slip.OPERATOR, f"{name} = {whole(value)}"
            for other in meant(op):
                yield 1, Slip.OPERATOR, f"{name} {other}= {whole(value)}"
        case ast.Break() | ast.Continue():
            yield 1.4, Slip.LOOP, "continue" if isinstance(statement, ast.Break) else "break"
        case ast.Assign([target], ast.UnaryOp(ast.UAdd(), value)):
            yield 0.3, Slip.OPERATOR, f"{text(target)} += {whole(value)}"
        case ast.Assign([target], value):
            if routine_name(value) in FOR_EFFECT:
                yield 0.5, Slip.STORED, whole(value)
            if (stored := variable_name(target)) and scope.assigned.get(stored, 0) < target.lineno:
                yield from ((2, Slip.OPERATOR, f"{stored} {s}= {whole(value)}") for s in "+-")
                if scope.kind(stored) == "list" or scope.clues.misshapen:
                    yield 2, Slip.STORED, f"{stored}.append({text(value)})"
        case ast.If(test, [ast.Assign([ast.Name(name)], value)], []) if scope.clues.crash:
            yield 1, Slip.ENTRIES, f"{name} = np.where({text(test)}, {text(value)}, {name})"
        case ast.Expr(value) if routine_name(value) in FOR_EFFECT:
            pass
        case ast.Expr(ast.Compare(left, [ast.Eq()], [right])):
            yield 0.3, Slip.DISCARDED, f"{text(left)} = {whole(right)}"
        case ast.Expr(value):
            match value:
                case ast.Call(ast.Attribute(ast.Subscript() as entry)):
                    yield 0.3, Slip.DISCARDED, f"{text(entry)} = {whole(value)}"
            if isinstance(value, ast.Call) and len(value.args) > 1:
                yield 0.3, Slip.DISCARDED, f"{', '.join(map(text, value.args))} = {whole(value)}"
            for used in dict.fromkeys(map(variable_name, ast.walk(value))):
                if used in scope.assigned:
                    yield 0.3, Slip.DISCARDED, f"{used} = {whole(value)}"


def _forgotten_update(statement: ast.If, scope: Scope) -> Iterator[Edit]:
    """Yield the edits that replace a best value so far, which is only ever compared with."""
    match statement.test:
        case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]):
            first, text = statement.body[0], scope.text
            for best, new in ((left, right), (right, left)):
                if variable_name(best) in scope.assigned:
                    change = text.replace(first, f"{text(best)} = {text(new)}; {text(first)}")
                    yield Edit(1.8, Slip.UPDATE, (statement.lineno,), (change,))


def _indented(block: list[ast.stmt], scope: Scope) -> Iterator[Edit]:
    for index, outer in enumerate(block):
        if not isinstance(outer, ast.For | ast.While | ast.If):
            continue
        inner = outer.orelse or outer.body
        step = inner[0].col_offset - outer.col_offset
        after = block[index + 1 :]
        moves = [(inner[start:], -step) for start in range(1, len(inner))][::-1]
        moves += [(after[:end], step) for end in range(1, len(after) + 1)]
        for moved, columns in moves:
            changes = tuple(scope.text.shift(lines_of(*moved), columns))
            rank = (
                0.5 if isinstance(moved[0], ast.Return) and columns < 0 else 1.5 + len(moved) / 10
            )
            yield Edit(rank, Slip.INDENTATION, tuple(each.lineno for each in moved), changes)


def _across_a_loops_head(block: list[ast.stmt], scope: Scope) -> Iterator[Edit]:
    """Yield the edits that move a loop's first statements above it, or those above it inside."""
    text = scope.text
    for index, loop in enumerate(block):
        if not isinstance(loop, ast.For | ast.While):
            continue
        moves: list[tuple[list[ast.stmt], ast.stmt]] = [([first], loop) for first in loop.body[:2]]
        moves += [(block[index - n : index], loop.body[0]) for n in range(1, min(index, 4) + 1)]
        moves += [([above], loop.body[0]) for above in block[max(0, index - 4) : index - 1]]
        for moved, target in moves:
            if not any("\n" in text(each) for each in moved) and target not in moved:
                new_line, start = "\n" + " " * target.col_offset, text.replace(target, "").start
                added = Change(start, start, "".join(text(each) + new_line for each in moved))
                changes = (*map(text.remove, moved), added)
                yield Edit(2 + len(moved) / 10, Slip.LOOP, lines_of(*moved), changes)


def _moved(block: list[ast.stmt], scope: Scope) -> Iterator[Edit]:
    text = scope.text
    for index, statement in enumerate(block):
        if statement not in scope.statements or isinstance(statement, ast.Return):
            continue
        new_line = "\n" + " " * statement.col_offset
        for place, other in enumerate(block):
            if 0 < abs(place - index) <= 5 and other in scope.statements:
                pair = (statement, other) if place < index else (other, statement)
                joined = text.replace(other, new_line.join(map(text, pair)))
                rank = 3 + abs(place - index) / 10
                yield Edit(
                    rank, Slip.SEQUENCE, (statement.lineno,), (text.remove(statement), joined)
                )


def _returns(last: ast.stmt, scope: Scope) -> Iterator[Edit]:
    clues = scope.clues
    # The example's own code raises this, where it goes on to use the result.
    gave_none = "'NoneType' object" in clues.complaint and not clues.crash
    # An assert doesn't tell a result of the wrong form from a wrong value.
    may_lack_one = clues.crash or clues.misshapen or clues.solution or gave_none
    if isinstance(last, ast.Return) or not may_lack_one:
        return
    text, results = scope.text, [", ".join(scope.unused), *reversed(scope.assigned)]
    match last:
        case ast.Expr(ast.Call(ast.Name("print")) as call):
            shown = [each for each in call.args if scope.text(each)[-1] not in "'\""]
            results = [", ".join(map(text, shown)), *results]
            printed = {variable_name(node) for node in ast.walk(call)}
            results += [", ".join(name for name in scope.assigned if name in printed)]
        case ast.Expr(value) | ast.Assign(value=value):
            results = [text.whole(value), *results]
    if gave_none and "self" in scope.parameters:
        results.insert(0, "self")
    for index, result in enumerate(results):
        added = f"{text(last)}\n{' ' * last.col_offset}return {result}"
        yield Edit(0.5 + index / 5, Slip.RETURN, (last.lineno,), (text.replace(last, added),))


def _copied_arguments(scope: Scope) -> Iterator[Edit]:
    """Yield one edit for all the lines that write into the caller's arrays: it is one slip."""
    arrays = [name for name in scope.parameters if scope.kind(name) == "array"]
    if arrays and scope.clues.overwrites:
        first, text = scope.statements[0], scope.text
        copies = "; ".join(f"{name} = {name}.copy()" for name in arrays)
        change = text.replace(first, f"{copies}\n{' ' * first.col_offset}{text(first)}")
        yield Edit(1.6, Slip.IN_PLACE, tuple(scope.clues.overwrites), (change,))
