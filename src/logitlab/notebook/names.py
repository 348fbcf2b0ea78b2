"""Which global names a cell binds and reads, found without running it."""

import ast
import contextlib
import dis
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from logitlab.checks.history import plain_python

DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)

ANY_NAME = "*"
"""Stands among the names that a cell binds where they can't be known: `import *` or `%run`."""

_transform_cell = TransformerManager().transform_cell


@dataclass(frozen=True)
class Names:
    binds: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    """Names that the cell, or a function in it, needs from other cells."""


@lru_cache(maxsize=512)
def names_in(source: str) -> Names:
    code = _compile(source)
    if code is None:
        return Names()
    binds: set[str] = set()
    reads: set[str] = set()
    for op in dis.get_instructions(code):
        if op.opname in ("STORE_NAME", "STORE_GLOBAL"):
            binds.add(op.argval)
        elif op.opname == "LOAD_CONST" and op.argval in (("*",), "run"):
            binds.add(ANY_NAME)
        elif op.opname in ("LOAD_NAME", "LOAD_GLOBAL") and op.argval not in binds:
            reads.add(op.argval)
    return Names(frozenset(binds), frozenset(reads | (_read_inside(code) - binds)))


@lru_cache(maxsize=512)
def only_defines(source: str) -> bool:
    """Whether a cell holds nothing but imports, functions and classes."""
    tree = _compile(source, ast.PyCF_ONLY_AST)
    return tree is not None and all(isinstance(statement, DEFINITIONS) for statement in tree.body)


@lru_cache(maxsize=512)
def statements_in(source: str) -> list[str]:
    """A cell's top-level statements, as plain Python. There are none where it doesn't compile."""
    tree = _compile(source, ast.PyCF_ONLY_AST)
    return [ast.unparse(statement) for statement in (tree.body if tree else [])]


def definitions_in(source: str, *, with_calls: bool) -> list[str]:
    """A cell's imports, functions, classes and assignments. The last can call code, or not."""
    tree = _compile(source, ast.PyCF_ONLY_AST)
    return [
        ast.unparse(statement)
        for statement in (tree.body if tree else [])
        if isinstance(statement, DEFINITIONS)
        or isinstance(statement, ast.Assign)
        and (with_calls or not any(isinstance(node, ast.Call) for node in ast.walk(statement)))
    ]


@lru_cache(maxsize=512)
def imports_in(source: str) -> list[str]:
    """The modules that a cell imports, also inside its functions."""
    tree = _compile(source, ast.PyCF_ONLY_AST)
    modules: list[str] = []
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    return modules


def has_words(source: str) -> bool:
    """Whether code holds a comment or a text, or is no code at all."""
    return bool(re.search("[#'\"]", source)) or _compile(source) is None


def without_layout(source: str) -> str:
    """Python without its comments and spacing. Any other text is returned as it is."""
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return ast.unparse(ast.parse(source))
    return source


def _compile(source: str, flags: int = 0) -> Any:
    source = plain_python(source)
    # Plain Python is tried first, because IPython's translation of magics is slow.
    for translate in (str, _transform_cell):
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            return compile(translate(source), "<cell>", "exec", flags)
    return None


def _read_inside(code: CodeType) -> set[str]:
    reads = set()
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            reads |= {op.argval for op in dis.get_instructions(inner) if op.opname == "LOAD_GLOBAL"}
            reads |= _read_inside(inner)
    return reads
