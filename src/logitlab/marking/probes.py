"""The only code that hidden tests run beside a student's work.

Each probe travels as bare code and runs with `np` as its one global, so it imports what it needs.
"""

import builtins
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from logitlab.checks.plain import encode
from logitlab.checks.watch import Notebook, restore, watch


def detached(code: CodeType) -> Callable[..., Any]:
    """A function that no name in a notebook can affect."""
    return FunctionType(code, {"__builtins__": builtins, "__name__": "hidden", "np": np})


def execute(
    namespace: dict[str, Any], code: CodeType, inputs: tuple[Any, ...], seed: int, lasting: bool
) -> dict[str, Any]:
    """Run a probe and report in plain data. Unless `lasting`, its assignments are then undone."""
    before = dict(namespace)
    watched = watch(lambda: encode(detached(code)(Notebook(namespace), *inputs)), seed)
    if not lasting:
        restore(namespace, before)
    return {
        "value": watched.value,
        "stdout": watched.stdout,
        "warnings": watched.warnings,
        "error": watched.error and f"{type(watched.error).__name__}: {watched.error}"[:500],
    }


def call(nb: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return getattr(nb, name)(*args, **kwargs), args


def find_stand_in(nb: Any, lab: str, answer: str) -> bool:
    from importlib import import_module

    return import_module(f"{lab}.examples").checker.stand_in(answer, vars(nb)) is not None


def latest_checks(nb: Any, lab: str) -> dict[str, Any]:
    from importlib import import_module

    latest = import_module(f"{lab}.examples").checker.latest
    return {
        name: {"passed": True} if each.passed else each.report() for name, each in latest.items()
    }


def diagnose(
    nb: Any, lab: str, answer: str, repairs: int, earned: float, substituted: bool, *case: Any
) -> dict[str, Any]:
    """`case` is a probe's code and inputs, for an answer that passes the visible check."""
    import copy
    import marshal
    from importlib import import_module

    from logitlab.marking.probes import detached

    checker, namespace = import_module(f"{lab}.examples").checker, vars(nb)
    if case:
        probe, inputs = detached(marshal.loads(case[0])), case[1]
        return checker.diagnose_case(
            answer, namespace, lambda nb: {"": probe(nb, *copy.deepcopy(inputs))}, repairs
        ).report()
    if answer not in checker.latest:
        seen = checker.observe_warily(answer, namespace)
    else:
        seen = None if substituted else checker.latest[answer].seen
    return checker.diagnose(answer, namespace, seen=seen, repairs=repairs, earned=earned).report()


def substitute(nb: Any, lab: str, answer: str, references: dict[str, str], repair: str) -> None:
    """Put references in place. An answer that is a value is then worked out again."""
    import contextlib
    from importlib import import_module

    from logitlab.checks.lineage import Lineage, with_cell

    namespace, exercises = vars(nb), import_module(f"{lab}.examples").checker.exercises
    defines = exercises[answer].defines
    for name, source in references.items():
        exec(source, namespace)
        if name in exercises:
            namespace["In"] = with_cell(namespace, exercises[name].defines, source)
    if repair:
        namespace["In"] = with_cell(namespace, defines, repair)
    is_value = not all(callable(namespace.get(name)) for name in defines)
    statements = Lineage(namespace, defines).statements if references and is_value else []
    steps: list[Any] = [*(statement.code for statement in statements), repair]
    for code in steps:
        with contextlib.suppress(Exception, SystemExit):
            exec(code, namespace)
