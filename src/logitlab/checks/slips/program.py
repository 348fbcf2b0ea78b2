"""An answer and its helpers as one piece of code, in a standard layout.

Comments, docstrings, layout and the cell that a helper stands in are gone, so none of them can
change what the search finds.
"""

import ast
import contextlib
import copy
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from ..effects import names_reached, variables_kept
from ..exercise import Example, Observation
from ..lineage import Lineage, cells_run, defining_cell, with_cell
from ..names import DEFINITIONS, Statement, bound_by, parsed, statements
from ..steps import ANSWER_FILE, Steps
from .edit import Edit, Slip

PLACEHOLDERS = ("raise NotImplementedError()", "raise NotImplementedError", "pass")
LONGEST_PART = 50


class Line(NamedTuple):
    """A line as the student wrote it."""

    cell: str
    number: int


class Unreadable(Exception):
    """Python can't compile a cell of the answer's. Its arguments are the cell and the error."""


@dataclass(frozen=True)
class Program:
    code: str
    origins: tuple[tuple[tuple[int, Line], ...], ...]
    """For each line of the code, each part's column and where that part was written."""

    @cached_property
    def lines(self) -> list[str]:
        return [line.strip() for line in self.code.split("\n")]

    def origin(self, number: int, columns: Collection[int] = ()) -> list[Line]:
        """Return where a line of the code was written, or just its parts in these columns."""
        parts = self.origins[number - 1] if 0 < number <= len(self.origins) else ()
        inside = [line for column, line in parts if column in columns]
        return sorted(set(inside)) or [line for _, line in parts[:1]]

    def are_linked(self, first: int, second: int) -> bool:
        """Return whether one of two lines assigns to a name that the other mentions."""
        one, other = self.lines[first - 1], self.lines[second - 1]
        return any(
            {*re.findall(r"[\w.]+", a.partition("= ")[0])} & {*re.findall(r"self\.\w+|\w+", b)}
            for a, b in ((one, other), (other, one))
            if "= " in a
        )

    def edited_at(self, edit: Edit) -> tuple[list[Line], str]:
        """Return the lines that an edit is about, and the part of the code that it replaces."""
        content, columns = self.code.encode(), dict[int, range]()
        for start, end, text in edit.changes:
            start += _start_of_changed_call(content[start:end].decode(), text)
            above = content[:start].split(b"\n")
            columns[len(above)] = range(len(above[-1]), len(above[-1]) + end - start)
        lines = {line for n in edit.lines for line in self.origin(n, columns.get(n, ()))}
        part = content[edit.changes[0].start : edit.changes[0].end].decode()
        if len(part) > LONGEST_PART or edit.slip is Slip.ROUTINE and ")" in part:
            part = part.rpartition(".")[2] if edit.slip is Slip.ROUTINE else ""
        return sorted(lines), part

    def edited(self, edit: Edit) -> "Program":
        origins, content = list(self.origins), self.code.encode()
        for start, end, text in sorted(edit.changes, reverse=True):
            index = content.count(b"\n", 0, start)
            added = text.count("\n") - content.count(b"\n", start, end)
            origins[index:index] = [origins[index]] * added
        return replace(self, code=edit.applied_to(self.code), origins=tuple(origins))

    def without_line(self, number: int) -> "Program":
        """Return it without the statement on this line, nor those that use what that one sets."""
        tree, lines = ast.parse(self.code), self.code.split("\n")
        unset: set[str] = set()
        found = (node for node in ast.walk(tree) if isinstance(node, ast.stmt))
        for node in sorted(found, key=lambda node: node.lineno):
            if node.lineno == number or unset & {*re.findall(r"\w+", lines[node.lineno - 1])}:
                unset |= bound_by(node)
                blank = [""] * ((node.end_lineno or 0) - node.lineno)
                lines[node.lineno - 1 : node.end_lineno] = [" " * node.col_offset + "pass", *blank]
        return replace(self, code="\n".join(lines))


def read_program(
    namespace: dict[str, Any], defines: Collection[str], cell: str, given: Collection[str]
) -> Program:
    """Return what an answer needs of its cell, after the helpers that it has in other cells.

    `given` holds the names that aren't the student's helpers: the course's, and other answers'.
    """
    own = _needed_statements(namespace, defines, _readable(cell))
    found = [(cell, each) for each in own]
    settled = {*given, *defines, *(name for each in own for name in each.replaces)}
    for _, statement in found:
        for name in sorted(statement.reads - settled):
            settled.add(name)
            other = defining_cell(namespace, [name])
            if other and other != cell:
                helpers = [each for each in statements(_readable(other)) if name in each.binds]
                found += [(other, each) for each in helpers[-1:] if _is_helper(each)]
    order = {each: index for index, each in enumerate(cells_run(namespace))} | {cell: sys.maxsize}
    found = list(dict.fromkeys(found))
    found.sort(key=lambda each: (order[each[0]], statements(each[0]).index(each[1])))
    return _standardised(found)


@lru_cache(maxsize=64)
def whole_cell(cell: str) -> Program:
    return _standardised([(cell, each) for each in statements(cell)])


def is_blank(cell: str, given: Collection[str], function: str = "") -> bool:
    """Return whether a cell, or this function in it, has only given lines and placeholders."""
    if parsed(cell) is None:
        return False
    program = whole_cell(cell)
    lines = program.lines
    for node in ast.walk(parsed(program.code) or ast.Module([], [])):
        if isinstance(node, ast.FunctionDef) and node.name == function:
            lines = program.lines[node.lineno : node.end_lineno]
    return {*lines} <= {"", *PLACEHOLDERS, *given}


def is_an_attempt(program: Program) -> bool:
    """Return whether it works something out. One edit could turn a constant into a short answer."""
    operations = (ast.BinOp, ast.Compare, ast.Call, ast.AugAssign)
    return any(
        isinstance(node, operations) and any(isinstance(n, ast.Name) for n in ast.walk(node))
        for node in ast.walk(parsed(program.code) or ast.Module([], []))
    )


def _start_of_changed_call(old: str, new: str) -> int:
    """Return where in a chain of calls, which may span many lines, the edited one begins."""
    pairs = zip(re.sub("[()]", "", old), re.sub("[()]", "", new), strict=False)
    same = [left for left, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    dots = [index for index, byte in enumerate(old.encode()) if byte == ord(".")]
    return dots[same.count(".") - 1] if "." in same and ")." in old else 0


def _readable(cell: str) -> str:
    if error := syntax_error(cell):
        raise Unreadable(cell, error)
    return cell


def syntax_error(cell: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(cell, ANSWER_FILE, "exec")
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))
    return None


def _is_helper(statement: Statement) -> bool:
    """Return whether it is a definition, or an assignment that needs nothing but libraries."""
    is_constant = isinstance(statement.tree, ast.Assign) and statement.reads <= {"np", "math"}
    return is_constant or isinstance(statement.tree, DEFINITIONS)


def _needed_statements(
    namespace: dict[str, Any], defines: Collection[str], cell: str
) -> list[Statement]:
    """Leave out trial calls and pictures, unless they ran before the answer had set its names."""
    everything = statements(cell)
    if not {name for each in everything for name in each.binds}.issuperset(defines):
        return everything
    if not all(callable(namespace.get(name)) for name in defines):
        last = max(
            i for i, each in enumerate(everything) if (each.binds | each.alters) & {*defines}
        )
        return everything[: last + 1]
    names: set[str] = set()
    needed: set[Statement] = set()
    while (more := {*defines}.union(*(each.reads for each in needed))) != names:
        names = more
        needed |= {e for e in everything if isinstance(e.tree, DEFINITIONS) and e.binds & names}
        needed.update(Lineage(namespace | {"In": [cell]}, names).statements)
    return [each for each in everything if each in needed]


class _Standardiser(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if getattr(node, "body", None) == []:
            node.body = [ast.copy_location(ast.Pass(), node)]  # type: ignore[attr-defined]
        # A bare `except` would swallow the signal that ends an endless loop.
        if isinstance(node, ast.ExceptHandler) and node.type is None:
            node.type = ast.copy_location(ast.Name("Exception", ast.Load()), node)
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node


def _standardised(found: list[tuple[str, Statement]]) -> Program:
    written = [(cell, _Standardiser().visit(copy.deepcopy(each.tree))) for cell, each in found]
    written = [(cell, tree) for cell, tree in written if tree]
    code = "\n".join(ast.unparse(tree) for _, tree in written)
    origins: list[list[tuple[int, Line]]] = [[] for _ in code.split("\n")]

    def pair(cell: str, old: Any, new: Any) -> None:
        if hasattr(new, "lineno") and hasattr(old, "lineno"):
            origins[new.lineno - 1].append((new.col_offset, Line(cell, old.lineno)))
        if isinstance(new, ast.Attribute) and isinstance(old, ast.Attribute):
            column = (new.end_col_offset or 0) - len(new.attr)
            origins[new.lineno - 1].append((column, Line(cell, old.end_lineno or 0)))
        # Before Python 3.12, the parts of an f-string have no reliable positions.
        if not isinstance(new, ast.JoinedStr):
            for children in zip(*map(ast.iter_child_nodes, (old, new)), strict=False):
                pair(cell, *children)

    for (cell, old), new in zip(written, (parsed(code) or ast.Module([], [])).body, strict=False):
        pair(cell, old, new)
    return Program(code, tuple(map(tuple, origins)))


class Trial:
    """Runs versions of an answer's code in the notebook, and leaves its variables as they were."""

    def __init__(self, namespace: dict[str, Any], defines: Collection[str], code: str) -> None:
        self.namespace, self._defines = namespace, defines
        self._history = with_cell(namespace, defines, ANSWER_FILE)
        self._used = names_reached(namespace, re.findall(r"\w+", code))
        self._unrun = ""

    @contextlib.contextmanager
    def with_code(self, code: str) -> Iterator[int]:
        """Act as if this had been the answer's cell. Yield the number of objects copied for it."""
        namespace = self.namespace
        # An edit may write into whatever data it names.
        with variables_kept(namespace, self._used.union(re.findall(r"\w+", code))) as copied:
            for name in self._defines:
                namespace.pop(name, None)
            namespace["In"] = [code if cell == ANSWER_FILE else cell for cell in self._history]
            namespace["input"] = _no_input
            self._unrun = code
            yield copied

    def observe(self, example: Example, steps: Steps) -> Observation:
        """Run an example. The code itself runs with the first, so its errors are seen alike."""
        source, self._unrun = self._unrun, ""

        @contextlib.contextmanager
        def around() -> Iterator[None]:
            code = source and compile(source, ANSWER_FILE, "exec")
            with steps.counting():
                if code:
                    exec(code, self.namespace)
                yield

        return example.observe(self.namespace, around)


def _no_input(*_: object) -> str:
    raise EOFError("nobody is there to answer")
