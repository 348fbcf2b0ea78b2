"""Trying a version of an answer's cell on the examples, and leaving the notebook as it was."""

import ast
import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..exercise import Example, Exercise, Observation
from ..lineage import Lineage, with_cell
from ..names import Statement, bound_by, parsed
from ..steps import ANSWER_FILE, Steps
from ..watch import restore
from .edit import Change, Text, changed
from .trail import NOTE, Checksums, Trail

DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
SIMPLE = (ast.Expr, ast.Assign, ast.AugAssign)
FOR_PEOPLE = re.compile(r"\b(?:plt|sns|pyplot|sleep|display|plot_\w+|show_\w+)\b")
# Hundreds of altered runs of such code could do harm outside the notebook.
REACHES_OUTSIDE = re.compile(
    r"\b(?:open|input|system|unlink|rmtree|save\w*|to_csv|write_\w+|dump)\(|\b(?:os|subprocess)\."
)


class Bench:
    def __init__(self, exercise: Exercise, namespace: dict[str, Any]) -> None:
        self._exercise, self.namespace = exercise, namespace
        self._history = with_cell(namespace, exercise.defines, ANSWER_FILE)

    @contextmanager
    def holding(self, source: str) -> Iterator["Trial"]:
        """The notebook as if this had been the answer's cell."""
        namespace, before = self.namespace, dict(self.namespace)
        # An edit may write into whatever data the code names.
        for name in set(re.findall(r"\w+", source)) & before.keys():
            if isinstance(before[name], np.ndarray | list | dict | set):
                namespace[name] = _copied(before[name])
        for name in self._exercise.defines:
            namespace.pop(name, None)
        namespace["In"] = [source if cell == ANSWER_FILE else cell for cell in self._history]
        try:
            yield Trial(source, namespace)
        finally:
            restore(namespace, before)

    def essentials(self, source: str) -> str:
        """The cell without its trial runs, pictures and waits. Its lines keep their numbers."""
        tree = parsed(source)
        if tree is None:
            return source
        text, needless = Text(source), []
        definitions = [each for each in tree.body if isinstance(each, DEFINITIONS)]
        defined = set().union(*map(bound_by, definitions))
        if defined.issuperset(self._exercise.defines):
            read = {name for each in definitions for name in Statement(each).reads}
            lineage = Lineage(self.namespace | {"In": [source]}, read)
            needed = {each.lineno for each in (*definitions, *(s.tree for s in lineage.statements))}
            needless = [each for each in tree.body if each.lineno not in needed]
        kept = [node for each in tree.body if each not in needless for node in ast.walk(each)]
        changes: list[Change] = [text.remove(each) for each in needless + _for_people(kept, text)]
        for node in kept:
            # A bare `except` would swallow the signal that ends an endless loop.
            if isinstance(node, ast.ExceptHandler) and node.type is None:
                start = text.replace(node, "").start
                changes.append(Change(start, start + len("except"), "except Exception"))
        return changed(source, changes)


class Trial:
    def __init__(self, source: str, namespace: dict[str, Any]) -> None:
        self._unrun, self._namespace = source, namespace

    def observe(
        self, example: Example, steps: Steps, notes: Checksums | Trail | None = None
    ) -> Observation:
        """The cell itself runs with the first example, so that its errors are seen alike."""
        source, self._unrun = self._unrun, ""

        @contextmanager
        def around() -> Iterator[None]:
            code = source and compile(self._noted(source, notes), ANSWER_FILE, "exec")
            with steps.counting():
                if code:
                    exec(code, self._namespace)
                yield

        return example.observe(self._namespace, around)

    def _noted(self, source: str, notes: Checksums | Trail | None) -> ast.Module | str:
        if notes is None:
            return source
        tree, self._namespace[NOTE] = ast.parse(source), notes
        notes.instrument(tree)
        return tree


def _copied(value: Any) -> Any:
    """With the arrays in it, but not other objects, which may be huge or refuse."""
    if type(value) is dict:
        return {
            key: copy.copy(each) if isinstance(each, np.ndarray) else each
            for key, each in value.items()
        }
    return copy.copy(value)


def _for_people(nodes: list[ast.AST], text: Text) -> list[ast.stmt]:
    found: list[ast.stmt] = []
    figures: set[str] = set()
    for statement in sorted((n for n in nodes if isinstance(n, SIMPLE)), key=lambda n: n.lineno):
        if isinstance(statement.value, ast.Call):
            routine = text(statement.value.func)
            if FOR_PEOPLE.search(routine) or re.split(r"\W", routine)[0] in figures:
                found.append(statement)
                figures |= bound_by(statement)
    return found
