"""The cells that a notebook has run, and which of their statements led to a value."""

import ast
import builtins
import inspect
import re
from collections.abc import Collection
from typing import Any

from .names import Statement, bound_by, parsed, plain_python, statements

BUILT_IN = set(dir(builtins))


def cells_run(namespace: dict[str, Any]) -> list[str]:
    history = namespace.get("In")
    cells = history if isinstance(history, list) else []
    return [plain_python(cell) for cell in cells if isinstance(cell, str)]


def defining_cell(namespace: dict[str, Any], names: Collection[str]) -> str | None:
    """Return the last cell that set one of these names, or was meant to and couldn't be read."""
    either = "|".join(map(re.escape, names))
    meant = re.compile(rf"^(?:(?:def|class) +(?:{either})\b|[\w, ]*\b(?:{either})\b[\w, ]*=)", re.M)
    for cell in reversed(cells_run(namespace)):
        if re.search(either, cell):
            tree = parsed(cell)
            if set(names) & bound_by(tree) if tree else meant.search(cell):
                return cell
    return None


def with_cell(namespace: dict[str, Any], names: Collection[str], new: str) -> list[str]:
    """Return the history, had `new` been run in place of the cell that set these names."""
    old, cells = defining_cell(namespace, names), cells_run(namespace)
    return [new if cell == old else cell for cell in cells] if old else [*cells, new]


class Lineage:
    """The statements that gave some variables their values, without those that only show one."""

    def __init__(self, namespace: dict[str, Any], names: Collection[str]) -> None:
        self.statements: list[Statement] = []
        """In the order in which they ran."""
        self.reads: set[str] = set()
        """Every name that they, or the notebook's functions that they call, need."""
        history = [each for cell in cells_run(namespace) for each in statements(cell)]
        self._functions = {n: each for each in history if each.is_definition for n in each.replaces}
        self._modules = {name for name, value in namespace.items() if inspect.ismodule(value)}
        needed = set(names)
        for statement in reversed(history):
            if needed & self._changed_by(statement):
                needed -= statement.replaces
                if not statement.is_definition or self._holds_values(statement):
                    self.statements.insert(0, statement)
                    reads = {n for each in self._with_callees(statement) for n in each.reads}
                    self.reads |= reads
                    needed |= reads

    def _changed_by(self, statement: Statement) -> set[str]:
        if statement.is_definition:
            return statement.replaces
        changed = statement.binds.union(*(each.alters for each in self._with_callees(statement)))
        match statement.tree:
            case ast.Expr(ast.Call(ast.Name(function))) if function in self._functions:
                # Its result is thrown away, so it may be filling in what it is given.
                changed |= statement.mentions - self._functions.keys()
        return changed - self._modules

    def _with_callees(self, statement: Statement) -> list[Statement]:
        found = [statement]
        for each in found:
            callees = (self._functions[name] for name in each.mentions & self._functions.keys())
            found += [callee for callee in callees if callee not in found]
        return found

    def _holds_values(self, definition: Statement) -> bool:
        """Return whether it has a default or a cache. Others may be a grader's, and stay."""
        match definition.tree:
            case ast.FunctionDef(args=arguments, decorator_list=decorators):
                used = {part.id for part in ast.walk(arguments) if isinstance(part, ast.Name)}
                return bool(decorators or used - self._modules - BUILT_IN)
        return False
