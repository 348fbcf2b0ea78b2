"""Which of the statements that a notebook has run lead to a variable's value."""

import ast
import builtins
import dis
import inspect
import warnings
from collections.abc import Collection
from functools import cached_property, lru_cache
from types import CodeType
from typing import Any

from .history import bound_by, cells_run, parsed

BUILT_IN = set(dir(builtins))


class Statement:
    def __init__(self, tree: ast.stmt) -> None:
        self.tree = tree
        self.parts = list(ast.walk(tree))
        self.mentions = {part.id for part in self.parts if isinstance(part, ast.Name)}
        self.is_definition = isinstance(tree, ast.FunctionDef | ast.ClassDef)

    @cached_property
    def code(self) -> CodeType:
        with warnings.catch_warnings(action="ignore"):
            return compile(ast.Module([self.tree], []), "<cell>", "exec")

    @cached_property
    def reads(self) -> set[str]:
        """The notebook's names that it needs, in its functions' bodies too."""
        try:
            return _reads(self.code)
        except SyntaxError:
            return set()

    @cached_property
    def binds(self) -> set[str]:
        return bound_by(self.tree)

    @cached_property
    def replaces(self) -> set[str]:
        """The names whose earlier values it always discards."""
        if isinstance(self.tree, ast.FunctionDef | ast.ClassDef):
            return {self.tree.name}
        targets = self.tree.targets if isinstance(self.tree, ast.Assign) else []
        return {name for target in targets for name in bound_by(target)}

    @cached_property
    def alters(self) -> set[str]:
        """The names that it declares global, assigns into, or calls a method of for the effect."""
        declared = {n for part in self.parts if isinstance(part, ast.Global) for n in part.names}
        altered = set(declared)
        for part in self.parts:
            match part:
                case (
                    ast.Subscript(owner, ctx=ast.Store())
                    | ast.Attribute(owner, ctx=ast.Store())
                    | ast.Expr(ast.Call(ast.Attribute(owner)))
                ):
                    while isinstance(owner, ast.Subscript | ast.Attribute):
                        owner = owner.value
                    if isinstance(owner, ast.Name):
                        altered.add(owner.id)
        if self.is_definition and altered:
            return altered & (self.reads | declared)
        return altered


class Lineage:
    """How some variables came by their values. What merely shows or checks one is left out."""

    def __init__(self, namespace: dict[str, Any], names: Collection[str]) -> None:
        self.statements: list[Statement] = []
        """In the order in which they ran."""
        self.reads: set[str] = set()
        """Every name that they, or the notebook's functions that they call, need."""
        history = [each for cell in cells_run(namespace) for each in _statements(cell)]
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
        """Whether it has a default or a cache. Others stay as they are, which a grader may set."""
        match definition.tree:
            case ast.FunctionDef(args=arguments, decorator_list=decorators):
                used = {part.id for part in ast.walk(arguments) if isinstance(part, ast.Name)}
                return bool(decorators or used - self._modules - BUILT_IN)
        return False


@lru_cache(maxsize=512)
def _statements(cell: str) -> list[Statement]:
    tree = parsed(cell)
    return [Statement(statement) for statement in (tree.body if tree else [])]


def _reads(code: CodeType) -> set[str]:
    stored, reads = set(), set()
    for op in dis.get_instructions(code):
        if op.opname == "STORE_NAME":
            stored.add(op.argval)
        elif op.opname in ("LOAD_NAME", "LOAD_GLOBAL") and op.argval not in stored:
            reads.add(op.argval)
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return reads.union(*map(_reads, inner))
