"""The only code that hidden tests run beside a student's work.

Each probe travels as bare code and runs with `np` as its one global, so it imports what it needs.
"""

import builtins
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from logitlab.checks.values import encode
from logitlab.checks.watch import Notebook, restore, watch

PASSED = "passed"
"""What is reported in place of evidence, for an answer that passes the visible check."""


def detached(code: CodeType) -> Callable[..., Any]:
    """Return the code as a function that no name in a notebook can affect."""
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


def evaluate(nb: Any, text: str, inputs: tuple[Any, ...]) -> Any:
    """Return the value of an expression in which `_0`, `_1` and so on stand for the inputs."""
    from logitlab.checks import calls, watch

    # As when the reference was run.
    watch.seed_generators(0)
    return calls.evaluate(text, vars(nb) | {f"_{n}": value for n, value in enumerate(inputs)})


def find_stand_in(nb: Any, lab: str, answer: str) -> bool:
    from importlib import import_module

    return import_module(f"{lab}.examples").checker.stand_in(answer, vars(nb)) is not None


def latest_checks(nb: Any, lab: str) -> dict[str, Any]:
    from importlib import import_module

    from logitlab.marking.probes import PASSED

    latest = import_module(f"{lab}.examples").checker.latest
    return {name: PASSED if each.passed else each.evidence.plain() for name, each in latest.items()}


def diagnose(nb: Any, lab: str, answer: str, source: str, edits: int, is_changed: bool) -> Any:
    """Search an answer that fails the examples. `is_changed` is since its visible check."""
    from importlib import import_module

    from logitlab.marking.probes import PASSED

    checker, namespace = import_module(f"{lab}.examples").checker, vars(nb)
    cell, checked = checker.source(answer, namespace), checker.latest.get(answer)
    if not cell and not namespace.keys() >= {*checker.exercises[answer].defines}:
        cell = source
    seen = checked.seen if checked and not is_changed else None
    diagnosis = checker.diagnose(answer, namespace, cell=cell, seen=seen, may_loop=not checked)
    if diagnosis.passed:
        return PASSED
    if diagnosis.evidence.example is None or not cell:
        return diagnosis.evidence.plain()
    return checker.wrong_answer(answer, namespace, cell).on_examples(diagnosis, edits).plain()


def diagnose_input(nb: Any, lab: str, answer: str, code: bytes, inputs: tuple[Any, ...]) -> Any:
    """Search an answer that passes the examples, and goes wrong in this probe on these inputs."""
    import copy
    import marshal
    from importlib import import_module

    from logitlab.marking.probes import detached

    checker, probe = import_module(f"{lab}.examples").checker, detached(marshal.loads(code))
    wrong = checker.wrong_answer(answer, vars(nb), checker.source(answer, vars(nb)))
    return wrong.on_input(lambda nb: {"": probe(nb, *copy.deepcopy(inputs))}).plain()


def substitute(
    nb: Any, lab: str, answer: str, references: dict[str, str], retyped: tuple[str], fix: str
) -> None:
    """Put other versions of cells in place. An answer that is a value is then worked out again."""
    import contextlib
    from importlib import import_module

    from logitlab.checks.lineage import Lineage, with_cell

    namespace, exercises = vars(nb), import_module(f"{lab}.examples").checker.exercises
    defines = exercises[answer].defines
    for name, source in references.items():
        exec(source, namespace)
        if name in exercises:
            namespace["In"] = with_cell(namespace, exercises[name].defines, source)
    namespace["In"] = [*namespace["In"], *retyped]
    if fix:
        namespace["In"] = with_cell(namespace, defines, fix)
    is_value = not all(callable(namespace.get(name)) for name in defines)
    statements = Lineage(namespace, defines).statements if references and is_value else []
    steps: list[Any] = [*retyped, *(statement.code for statement in statements), fix]
    for code in steps:
        with contextlib.suppress(Exception, SystemExit):
            exec(code, namespace)
