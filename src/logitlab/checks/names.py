"""Which global names a piece of code binds, reads and alters, found without running it."""

import ast
import contextlib
import dis
import re
import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import CodeType

from IPython.core.inputtransformer2 import TransformerManager

DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
ANY_NAME = "*"
"""Stands among the names that a cell binds where they can't be known: `import *` or `%run`."""

# These magics only measure or silence the code that they are given.
WRAPPERS = "time|timeit|capture|prun"
CELL_MAGIC = re.compile(rf"\s*get_ipython\(\)\.run_cell_magic\('(?:{WRAPPERS})', (.*)\)\s*")
LINE_MAGIC = re.compile(r"get_ipython\(\)\.run_line_magic\('time', (.*)\)$", re.MULTILINE)


@dataclass(frozen=True)
class Names:
    binds: frozenset[str] = frozenset()
    reads: frozenset[str] = frozenset()
    """Names that the cell, or a function in it, needs from other cells."""


class Statement:
    """A top-level statement of a cell."""

    def __init__(self, tree: ast.stmt) -> None:
        self.tree = tree
        self.is_definition = isinstance(tree, ast.FunctionDef | ast.ClassDef)

    @cached_property
    def code(self) -> CodeType:
        return _compile(ast.Module([self.tree], []))

    @cached_property
    def mentions(self) -> set[str]:
        """Every name in it, local ones too."""
        return {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}

    @cached_property
    def reads(self) -> set[str]:
        """The global names that it needs, in its functions' bodies too."""
        try:
            return globals_read(self.code)
        except SyntaxError:
            return set()

    @cached_property
    def binds(self) -> set[str]:
        return bound_by(self.tree)

    @cached_property
    def replaces(self) -> set[str]:
        """The names whose earlier values it always discards."""
        if self.is_definition:
            return self.binds
        targets = self.tree.targets if isinstance(self.tree, ast.Assign) else []
        return {name for target in targets for name in bound_by(target)}

    @cached_property
    def alters(self) -> set[str]:
        """The names that it declares global, assigns into, or calls a method of for the effect."""
        declared: set[str] = set()
        altered: set[str] = set()
        for node in ast.walk(self.tree):
            match node:
                case ast.Global(names):
                    declared.update(names)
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
            altered &= self.reads
        return declared | altered


@lru_cache(maxsize=512)
def names_in(source: str) -> Names:
    """Return the names that a cell binds and reads. A cell that doesn't compile has none."""
    tree = _cell_tree(source)
    if tree is None:
        return Names()
    try:
        code = _compile(tree)
    except (SyntaxError, RecursionError):
        return Names()
    binds = bound_by(tree)
    if "run_line_magic" in code.co_names and "run" in code.co_consts:
        binds.add(ANY_NAME)
    return Names(frozenset(binds), frozenset(_read_at_top(code) | (_read_inside(code) - binds)))


def bound_by(node: ast.AST) -> set[str]:
    """Return the names that this code binds in its own scope."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {node.name}
        case ast.alias():
            return {(node.asname or node.name).partition(".")[0]}
        case ast.Name(ctx=ast.Store()):
            return {node.id}
        case ast.Lambda() | ast.comprehension():
            return set()
    return set().union(*map(bound_by, ast.iter_child_nodes(node)))


def globals_read(code: CodeType) -> set[str]:
    """Return the global names that compiled code needs, in its functions' bodies too."""
    return _read_at_top(code) | _read_inside(code)


@lru_cache(maxsize=512)
def statements(source: str) -> list[Statement]:
    """Return a cell's top-level statements. There are none where Python can't read it."""
    tree = _cell_tree(source)
    return [Statement(each) for each in tree.body] if tree else []


@lru_cache(maxsize=512)
def statements_in(source: str) -> list[str]:
    """Return the text of a cell's top-level statements, as plain Python."""
    return [ast.unparse(each.tree) for each in statements(source)]


def only_defines(source: str) -> bool:
    """Return whether a cell holds nothing but imports, functions and classes."""
    tree = _cell_tree(source)
    return tree is not None and all(isinstance(each, DEFINITIONS) for each in tree.body)


def definitions_in(source: str, *, with_calls: bool) -> list[str]:
    """Return a cell's imports, functions, classes and assignments, which may call code or not."""
    return [
        ast.unparse(tree)
        for tree in (each.tree for each in statements(source))
        if isinstance(tree, DEFINITIONS)
        or isinstance(tree, ast.Assign)
        and (with_calls or not any(isinstance(node, ast.Call) for node in ast.walk(tree)))
    ]


@lru_cache(maxsize=512)
def imports_in(source: str) -> list[str]:
    """Return the modules that a cell imports, also inside its functions."""
    tree = _cell_tree(source)
    modules: list[str] = []
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    return modules


def has_words(source: str) -> bool:
    """Return whether code holds a comment or a text, or is no code at all."""
    return bool(re.search("[#'\"]", source)) or _cell_tree(source) is None


def without_layout(source: str) -> str:
    """Return Python without its comments and spacing, and any other text as it is."""
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return ast.unparse(ast.parse(source))
    return source


@lru_cache(maxsize=512)
def parsed(source: str) -> ast.Module | None:
    """Return the syntax tree, or None where Python can't read it. It is shared: don't change it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=512)
def plain_python(cell: str) -> str:
    """Return a cell, typed or from `In`, without `%%time` and its like. No line is renumbered."""
    if parsed(cell) is None and re.search(r"^\s*(?:[\w, ]+= *)?[%!]", cell, re.MULTILINE):
        blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")
        cell = "\n" * blank_lines + TransformerManager().transform_cell(cell)
    if wrapped := CELL_MAGIC.fullmatch(cell):
        above = cell[: cell.index("get_ipython")]
        return plain_python(f"{above}\n{ast.literal_eval(wrapped[1])[1]}")
    return LINE_MAGIC.sub(lambda magic: ast.literal_eval(magic[1]), cell)


@lru_cache(maxsize=512)
def _cell_tree(cell: str) -> ast.Module | None:
    # Plain Python is tried first, because IPython's translation is slow.
    with contextlib.suppress(Exception):
        source = plain_python(cell)
        return parsed(source) or parsed(TransformerManager().transform_cell(source))
    return None


def _compile(tree: ast.Module) -> CodeType:
    with warnings.catch_warnings(action="ignore"):
        return compile(tree, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


def _read_at_top(code: CodeType) -> set[str]:
    stored, reads = set(), set()
    for op in dis.get_instructions(code):
        if op.opname == "STORE_NAME":
            stored.add(op.argval)
        elif op.opname in ("LOAD_NAME", "LOAD_GLOBAL") and op.argval not in stored:
            reads.add(op.argval)
    return reads


def _read_inside(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set().union(*map(globals_read, inner))
