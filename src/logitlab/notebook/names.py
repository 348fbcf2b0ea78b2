"""Which global names a cell binds and reads, found without running it."""

import ast
import contextlib
import dis
import warnings
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)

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


def _compile(source: str, flags: int = 0) -> Any:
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
