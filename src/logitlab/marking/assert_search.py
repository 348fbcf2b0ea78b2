"""The search for a slip, with asserts as its judge. It runs beside the student's code."""

import contextlib
import re
import time
from typing import Any

from logitlab.checks.crashes import explain_crash
from logitlab.checks.diagnosis import Evidence
from logitlab.checks.effects import names_reached, variables_kept
from logitlab.checks.exercise import Example, Observation, Problem
from logitlab.checks.names import DEFINITIONS, statements
from logitlab.checks.slips.search import Case, Search
from logitlab.checks.steps import Steps

# What a right answer is taken to need. An edit that takes many times more is taken to loop.
USUAL_STEPS = 1000
MICROSECONDS = 10**6


class TimedSearch(Search):
    """Counts its budget in processor time, as one line of pandas costs a thousand of Python."""

    first_edits_tried = 1500
    began = 0.0

    def _observe(self, index: int, steps: Steps) -> Observation:
        self.began = self.began or time.process_time()
        seen = super()._observe(index, steps)
        self._spent = int((time.process_time() - self.began) * MICROSECONDS)
        return seen


def search(
    namespace: dict[str, Any],
    cell: str,
    below: list[tuple[str, bool]],
    seconds: float,
    **known: Any,
) -> dict[str, Any]:
    """Return the evidence on `cell`, given the notebook's variables from just above it.

    `below` has the cells to run after it, and whether each is a test. `known` goes to `Search`.
    """
    namespace["In"] = [*namespace.get("In", []), cell]
    for statement in statements(cell):
        if isinstance(statement.tree, DEFINITIONS):
            with contextlib.suppress(Exception):
                exec(statement.code, namespace)
    used = names_reached(namespace, re.findall(r"\w+", " ".join(source for source, _ in below)))

    def run_tests(_: Any) -> dict[str, Any]:
        with variables_kept(namespace, used):
            for source, is_test in below:
                with contextlib.nullcontext() if is_test else contextlib.suppress(Exception):
                    _run(source, namespace)
        return {}

    cases = [Case(Example("", run_tests, 0, 0, quiet=False, advice=""), Observation(), USUAL_STEPS)]
    found = TimedSearch(namespace, cell=cell, cases=cases, may_draw=True, **known)
    evidence = Evidence(fixes=found.fixes([0], 1, int(seconds * MICROSECONDS)))
    if found.error and found.crash_line:
        evidence.error, evidence.crash = type(found.error).__name__, explain_crash(found.error)
        evidence.crash_line = found.crash_line
    return evidence.plain()


def _run(source: str, namespace: dict[str, Any]) -> None:
    for number, statement in enumerate(statements(source)):
        try:
            exec(statement.code, namespace)
        except AssertionError:
            raise Problem(f"statement {number} fails") from None
