"""The cells that a notebook has run, as plain Python, and which of them made an answer."""

import ast
import re
import warnings
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

# These magics only measure or silence the code that they are given.
WRAPPERS = "time|timeit|capture|prun"
CELL_MAGIC = re.compile(rf"\s*get_ipython\(\)\.run_cell_magic\('(?:{WRAPPERS})', (.*)\)\s*")
LINE_MAGIC = re.compile(r"get_ipython\(\)\.run_line_magic\('time', (.*)\)$", re.MULTILINE)


@lru_cache(maxsize=512)
def parsed(source: str) -> ast.Module | None:
    """None where Python can't read it. The tree is shared, so don't change it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=512)
def plain_python(cell: str) -> str:
    """A cell, typed or from `In`, without `%%time` and its like. Its lines keep their numbers."""
    if parsed(cell) is None and re.search(r"^\s*(?:[\w, ]+= *)?[%!]", cell, re.MULTILINE):
        blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")
        cell = "\n" * blank_lines + TransformerManager().transform_cell(cell)
    if wrapped := CELL_MAGIC.fullmatch(cell):
        above = cell[: cell.index("get_ipython")]
        return plain_python(f"{above}\n{ast.literal_eval(wrapped[1])[1]}")
    return LINE_MAGIC.sub(lambda magic: ast.literal_eval(magic[1]), cell)


def cells_run(namespace: dict[str, Any]) -> list[str]:
    history = namespace.get("In")
    cells = history if isinstance(history, list) else []
    return [plain_python(cell) for cell in cells if isinstance(cell, str)]


def defining_cell(namespace: dict[str, Any], names: Collection[str]) -> str | None:
    """The last cell that set one of these names, or that was meant to and couldn't be read."""
    either = "|".join(map(re.escape, names))
    meant = re.compile(rf"^(?:(?:def|class) +(?:{either})\b|[\w, ]*\b(?:{either})\b[\w, ]*=)", re.M)
    for cell in reversed(cells_run(namespace)):
        if re.search(either, cell):
            tree = parsed(cell)
            if set(names) & bound_by(tree) if tree else meant.search(cell):
                return cell
    return None


def bound_by(node: ast.AST) -> set[str]:
    """The names that this code binds in its own scope."""
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return {node.name}
        case ast.alias():
            return {(node.asname or node.name).partition(".")[0]}
        case ast.Name(ctx=ast.Store()):
            return {node.id}
        case ast.Lambda() | ast.comprehension():
            return set()
    return set().union(*map(bound_by, ast.iter_child_nodes(node)))


def with_cell(namespace: dict[str, Any], names: Collection[str], new: str) -> list[str]:
    """The history, had `new` been run in place of the cell that set these names."""
    old, cells = defining_cell(namespace, names), cells_run(namespace)
    return [new if cell == old else cell for cell in cells] if old else [*cells, new]
