"""A failing example that may be shown: the hidden test again, on inputs that mark nobody."""

import builtins
import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from logitlab.checks.values import Opaque, brief, describe
from logitlab.marking import probes
from logitlab.marking.attempt import HiddenTestRunner
from logitlab.marking.cases import PLACEHOLDER
from logitlab.marking.observed import Miss, ObservedStudent, Position, Sent
from logitlab.marking.student import Outcome, Session, Student

THROW_AWAY_SEEDS = ("a first example", "a second example", "a third example")
WITHHELD = "its inputs are the hidden test's own"
LARGEST_SHOWN = 16
# A difference between tables that quotes only one number of the student's.
WRONG_CELL = re.compile(r"(has a column `[^`]*` that )?is [-+.\de]{1,12} (in the row |at \[)")


@dataclass
class Counterexample:
    sent: Sent
    sentences: list[str]


class HeldOut(Exception):
    pass


class PublicStudent(ObservedStudent):
    """Sends no input that the real test sent too, as one written into the test would be."""

    real: ObservedStudent

    def private(self, name: str) -> Path:
        raise HeldOut

    def _outcome(
        self, position: Position, probe: Callable[..., Any], inputs: tuple[Any, ...], lasting: bool
    ) -> Outcome:
        real = self.real.sent.get(position)
        # An expression's text is the same in both, and holds none of its inputs.
        start = 1 if probe is probes.evaluate else 0
        if real is None or _shares_data(inputs[start:], real.inputs[start:]):
            return Outcome(error=WITHHELD)
        return super()._outcome(position, probe, inputs, lasting)


def find_counterexample(
    runner: HiddenTestRunner, session: Session, real: ObservedStudent
) -> Counterexample | None:
    """Return how the answer fails, on new inputs, a criterion that it failed in the real test."""
    with contextlib.suppress(HeldOut):
        for seed in THROW_AWAY_SEEDS:
            if miss := _miss(runner, session, real, seed):
                return Counterexample(miss.read[-1], _sentences(miss))
    return None


def _miss(
    runner: HiddenTestRunner, session: Session, real: ObservedStudent, seed: str
) -> Miss | None:
    secrets = replace(runner.secrets, seed=seed)
    student = PublicStudent(session, secrets, runner.test.answer, charged=runner.charged)
    student.real = real
    runner.run_test(student)
    misses = [
        miss
        for name, miss in student.misses.items()
        if name in real.misses and miss.read and all(sent.error != WITHHELD for sent in miss.read)
    ]
    return max(misses, key=lambda miss: (miss.is_crash, bool(miss.comparison)), default=None)


def _sentences(miss: Miss) -> list[str]:
    sent = miss.read[-1]
    inputs = "other inputs"
    if sent.probe is probes.call:
        function, positional, named = sent.inputs
        arguments = [*map(_shown, positional), *(f"{k}={_shown(v)}" for k, v in named.items())]
        inputs = f"`{function}({', '.join(arguments)})`"
    elif sent.probe is probes.evaluate:
        text, values = sent.inputs
        inputs = f"`{PLACEHOLDER.sub(lambda name: _shown(values[int(name[1])]), text)}`"
    # The student's code chose what came back, so only a type or a single number of it is quoted.
    if miss.is_crash:
        kind = (sent.error or "").partition(":")[0]
        return [f"With {inputs}, it raises {kind if kind in vars(builtins) else 'an error'}."]
    if miss.comparison:
        return [f"With {inputs}, a result {_first_difference(*miss.comparison)}."]
    return [f"It goes wrong with {inputs}."] if sent.probe in (probes.call, probes.evaluate) else []


def _first_difference(got: Any, expected: Any, tolerances: dict[str, float]) -> str:
    def differs(pair: tuple[Any, Any]) -> str:
        try:
            Student.expect(*pair, **tolerances)
        except AssertionError as failure:
            return str(failure).removeprefix("the result ")
        return ""

    if isinstance(got, Opaque):
        return f"should be {describe(expected)}, and isn't"
    if isinstance(got, np.ndarray | list | tuple) and describe(got) == describe(expected):
        if len(got) != len(expected):
            return f"has {len(got)} entries, but should have {len(expected)}"
        if pair := next(filter(differs, zip(_entries(got), _entries(expected), strict=True)), None):
            inner = _first_difference(*pair, tolerances).removeprefix("has an entry that ")
            return f"has an entry that {inner}"
        return "holds numbers of the wrong type"
    if isinstance(got, int | float) and isinstance(expected, int | float):
        return f"is {brief(got)[:12]}, but should be {brief(expected)}"
    if describe(got) == describe(expected):
        if WRONG_CELL.match(text := differs((got, expected))):
            return text
        return "is wrong" if brief(expected) == describe(expected) else f"isn't {brief(expected)}"
    return f"is {describe(got)[:40]}, but should be {describe(expected)}"


def _entries(values: Any) -> list[Any]:
    return values.ravel().tolist() if isinstance(values, np.ndarray) else list(values)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_shown(item)}' for key, item in value.items())}}}"
    is_large = isinstance(value, np.ndarray) and value.size > LARGEST_SHOWN
    return (
        f"<{describe(value)}>"
        if is_large or brief(value) == describe(value) != "None"
        else brief(value)
    )


def _shares_data(ours: Any, theirs: Any) -> bool:
    pairs = list(zip(_parts(ours), _parts(theirs), strict=False))
    same = [np.array_equal(a, b) for a, b in pairs]
    return all(same) or any(
        _tells_much(a) for (a, _), is_same in zip(pairs, same, strict=True) if is_same
    )


def _parts(inputs: Any) -> Iterator[Any]:
    items = inputs.values() if isinstance(inputs, dict) else inputs
    for item in items:
        is_nested = isinstance(item, dict | tuple)
        if is_nested or isinstance(item, list) and not all(map(np.isscalar, item)):
            yield from _parts(item)
        else:
            yield item


def _tells_much(value: Any) -> bool:
    """Return whether a value is a secret, which a flag, a size, a name or zeros are not."""
    if isinstance(value, str):
        return not value.isidentifier()
    return np.size(value) > 2 and len(np.unique(np.asarray(value).astype(str))) > 1
