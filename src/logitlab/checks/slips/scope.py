"""What is known of a piece of code before it is edited: its variables, and how its run went."""

import ast
import inspect
import numbers
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .edit import Text

TOP_LEVEL = "<module>"
MOST_VARIABLES = 16


@dataclass
class Clues:
    """What a failing run showed. It only orders the edits, and weeds out hopeless ones."""

    notebook: dict[str, Any] = field(default_factory=dict)
    """The functions and data of other cells that the code may use."""
    given: Collection[str] = ()
    """The lines that the student didn't write, in the standard layout."""
    defines: Collection[str] = ()
    """The names that the answer has to set."""
    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By function, its variables at the end of a failing run."""
    ran: Collection[int] = ()
    crash: int | None = None
    """The line that raised."""
    complaint: str = ""
    """What the check said of the run."""
    overwrites: Collection[int] = ()
    """The lines that changed an array which was passed in."""
    solution: str = ""
    """The course's own answer, where that may be known."""
    misshapen: bool = False
    """Whether the result has the wrong type or shape, and not just the wrong values."""


class Place(NamedTuple):
    node: ast.expr
    parent: ast.AST
    statement: ast.stmt


class Scope:
    """One function, or the top level of a cell."""

    def __init__(
        self, node: ast.FunctionDef | ast.Module, tree: ast.Module, text: Text, clues: Clues
    ) -> None:
        self.node, self._tree, self.text, self.clues = node, tree, text, clues
        self.is_function = isinstance(node, ast.FunctionDef)
        self._values = clues.notebook | clues.values.get(getattr(node, "name", TOP_LEVEL), {})
        self._variables: dict[tuple[int, tuple[str, ...]], list[str]] = {}
        self.statements = list(_statements(node))
        self.places = [place for each in self.statements for place in _places(each, each)]
        arguments = ast.walk(node.args) if isinstance(node, ast.FunctionDef) else ()
        self.parameters = [each.arg for each in arguments if isinstance(each, ast.arg)]

    @cached_property
    def assigned(self) -> dict[str, int]:
        """Each variable and attribute of self, with the line that first sets it."""
        first = dict.fromkeys([*self.parameters, *self._attributes(ast.Store)], 0)
        for node, _, statement in self.places:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                first.setdefault(node.id, statement.lineno)
        if not self.is_function:
            data = (name for name, value in self._values.items() if kind_of(value) != "other")
            first = dict.fromkeys(data, 0) | first
        return {name: line for name, line in first.items() if name not in ("self", "_")}

    @cached_property
    def unused(self) -> list[str]:
        read = {*self._attributes(ast.Load)}
        read |= {n.id for n in ast.walk(self.node) if isinstance(n, ast.Name) and _is_read(n)}
        own = (name for name, line in self.assigned.items() if line or self.is_function)
        return [name for name in own if name not in read]

    @cached_property
    def ignored(self) -> re.Pattern[str] | None:
        """What finds a mention of an argument that is never used, if there is one."""
        names = "|".join(name for name in self.unused if not self.assigned[name])
        return re.compile(rf"(?<![\w.])(?:{names})\b") if names else None

    @cached_property
    def functions(self) -> dict[str, inspect.Signature]:
        notebook = self.clues.notebook.items()
        return {
            name: inspect.signature(each) for name, each in notebook if inspect.isfunction(each)
        }

    def variables(self, place: Place, *kinds: str) -> list[str]:
        """Return those that are set by this point, and that may be of one of these kinds."""
        key = place.statement.lineno, kinds
        if key not in self._variables:
            found = [
                name
                for name, line in self.assigned.items()
                if line <= key[0] and (not kinds or self.kind(name) in (*kinds, ""))
            ]
            # In long code, the arguments and the latest variables.
            del found[MOST_VARIABLES // 2 : -MOST_VARIABLES]
            self._variables[key] = found
        return self._variables[key]

    def value(self, name: str) -> Any:
        owner, _, attribute = name.partition(".")
        value = self._values.get(owner)
        return getattr(value, "__dict__", {}).get(attribute) if attribute else value

    def kind(self, name: str) -> str:
        value = self.value(name)
        return "" if value is None else kind_of(value)

    def _attributes(self, use: type) -> list[str]:
        nodes = ast.walk(self._tree) if "self" in self.parameters else ()
        return [
            name
            for node in nodes
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, use)
            if (name := variable_name(node))
        ]


def scopes(tree: ast.Module, text: Text, clues: Clues) -> list[Scope]:
    """Return the top level and the answer's own functions, and then its helpers."""
    own_first = sorted(tree.body, key=lambda each: getattr(each, "name", "") not in clues.defines)
    nodes = (node for statement in own_first for node in ast.walk(statement))
    owners = (node for node in (tree, *nodes) if isinstance(node, ast.FunctionDef | ast.Module))
    return [Scope(owner, tree, text, clues) for owner in owners]


def routine_name(node: ast.AST) -> str:
    """Return the last part of the name that a call calls, or nothing for any other node."""
    match node:
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
            return name
    return ""


def variable_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name():
            return node.id
        case ast.Attribute(ast.Name("self")):
            return f"self.{node.attr}"
    return None


def kind_of(value: Any) -> str:
    if isinstance(value, bool):
        return "flag"
    if isinstance(value, numbers.Number):
        return "number"
    if isinstance(value, list | tuple | dict):
        return "list"
    return "array" if hasattr(type(value), "shape") else "other"


def blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for owner in (node, *getattr(node, "handlers", ())):
        yield from filter(None, (getattr(owner, name, None) for name in ("body", "orelse")))


def _is_read(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Load)


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for block in blocks(node):
        for statement in block:
            match statement:
                case ast.FunctionDef() | ast.ClassDef() | ast.Expr(ast.Constant()) | ast.Pass():
                    continue
            yield statement
            yield from _statements(statement)


def _places(parent: ast.AST, statement: ast.stmt) -> Iterator[Place]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.expr):
            yield Place(node, parent, statement)
        # Before Python 3.12, the parts of an f-string have no reliable positions.
        if not isinstance(node, ast.stmt | ast.excepthandler | ast.JoinedStr):
            yield from _places(node, statement)
