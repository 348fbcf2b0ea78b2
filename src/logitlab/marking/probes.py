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


def passed_its_check(nb: Any, lab: str, answer: str) -> bool:
    from importlib import import_module

    return import_module(f"{lab}.examples").checker.latest[answer].passed


def last_check(nb: Any, lab: str, answer: str) -> dict[str, Any]:
    from importlib import import_module

    latest = import_module(f"{lab}.examples").checker.latest
    return latest[answer].report() if answer in latest else {}


def diagnose(
    nb: Any, lab: str, answer: str, repairs: int, substituted: bool, *case: Any
) -> dict[str, Any]:
    """`case` is a probe's code and inputs, for an answer that passes the visible check."""
    import copy
    import marshal
    from importlib import import_module

    from logitlab.marking.probes import detached

    checker, namespace = import_module(f"{lab}.examples").checker, vars(nb)
    if case:
        probe, inputs = detached(marshal.loads(case[0])), case[1]

        def results(nb: Any) -> dict[str, Any]:
            return {"the result": probe(nb, *copy.deepcopy(inputs))}

        return checker.diagnose_case(answer, namespace, results, repairs).report()
    if answer not in checker.latest:
        seen = checker.observe_warily(answer, namespace)
    else:
        seen = None if substituted else checker.latest[answer].seen
    return checker.diagnose(answer, namespace, seen=seen, repairs=repairs).report()


def substitute(nb: Any, lab: str, answer: str, references: list[str], repair: str) -> None:
    """Put references in place. An answer that is a value is then worked out again."""
    import contextlib
    import re
    from importlib import import_module

    from IPython.utils.capture import capture_output

    from logitlab.checks.history import cells_run

    namespace, checker = vars(nb), import_module(f"{lab}.examples").checker
    for source in references:
        exec(source, namespace)
    cells: list[str] = []
    if references and not all(
        callable(namespace.get(n)) for n in checker.exercises[answer].defines
    ):
        for cell in cells_run(namespace)[:-1]:
            checked = re.search(rf"{lab}\.check\(.(\w+)", cell)
            if not checked:
                cells.append(cell)
            elif checked[1] != answer:
                cells.clear()
    if repair:
        faulty = checker.source(answer, namespace)
        cells = [*(cell for cell in cells if cell != faulty), repair]
        namespace["In"] = [*namespace["In"], repair]
    for cell in cells:
        with contextlib.suppress(Exception, SystemExit), capture_output():
            exec(cell, namespace)
