"""Faults that can be read from a function without running it."""

import ast
from collections import Counter

from ..names import bound_by, parsed
from .edit import Pointer, Slip
from .scope import Clues, kind_of, variable_name


def remarks(source: str, clues: Clues) -> list[Pointer]:
    """Likeliest first."""
    functions = _functions(source)
    found: list[Pointer] = []
    for function in functions:
        own = {*_parameters(function), *(name for each in function.body for name in bound_by(each))}
        borrowed = [
            node.lineno
            for node in ast.walk(function)
            if isinstance(node, ast.Name) and node.id not in own and node.lineno in clues.ran
            if kind_of(clues.notebook.get(node.id)) == "array"
        ]
        if borrowed:
            found.append((Slip.NOTEBOOK, tuple(sorted(set(borrowed)))))
    if lines := sorted(set(ignored(source).values())):
        found.append((Slip.IGNORED, tuple(lines)))
    if len(functions) == 1 and not any(isinstance(n, ast.Return) for n in ast.walk(functions[0])):
        found.insert(0, (Slip.RETURN, (functions[0].body[-1].lineno,)))
    return found


def ignored(source: str) -> dict[str, int]:
    """The arguments that are never used, or are only stored, with their lines."""
    functions, found = _functions(source), {}
    everywhere = sum(map(_reads, functions), Counter[str | None]())
    for function in functions:
        reads = _reads(function)
        for name, line in _parameters(function).items():
            if name != "self" and not reads[name]:
                found[name] = line
        for statement in function.body:
            match statement:
                case ast.Assign([ast.Attribute(ast.Name("self")) as target], ast.Name(name)):
                    is_only_stored = reads[name] == 1 and not everywhere[variable_name(target)]
                    if is_only_stored and name in _parameters(function):
                        found[name] = statement.lineno
    return found


def _functions(source: str) -> list[ast.FunctionDef]:
    tree = parsed(source)
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)] if tree else []


def _parameters(function: ast.FunctionDef) -> dict[str, int]:
    return {each.arg: each.lineno for each in (*function.args.args, *function.args.kwonlyargs)}


def _reads(function: ast.FunctionDef) -> Counter[str | None]:
    nodes = ast.walk(function)
    return Counter(variable_name(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Load))
