"""An exercise's public examples, and what a notebook's answer does on them."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .compare import describe, difference
from .plain import decode, encode
from .unwritten import unwritten_function
from .watch import Notebook, watch

Call = Callable[[Any], dict[str, Any]]


class Problem(Exception):
    """Raised by an example to say, in the rest of a sentence about the answer, what is wrong."""


def named(result: Any, *names: str) -> dict[str, Any]:
    """Label the values that a function returned together."""
    wanted = f"{len(names)} values: {', '.join(names)}"
    if isinstance(result, np.ndarray) and result.ndim == 1:
        result = result.tolist()
    if not isinstance(result, tuple | list):
        raise Problem(f"it returns {describe(decode(encode(result)))}, but should return {wanted}")
    if len(result) != len(names):
        raise Problem(f"it returns {len(result)} values, but should return {wanted}")
    return dict(zip(names, result, strict=True))


@dataclass
class Observation:
    values: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    where: str = ""
    unwritten: str = ""


@dataclass
class Example:
    description: str
    call: Call
    rtol: float
    atol: float
    quiet: bool
    advice: str

    def observe(self, namespace: dict[str, Any]) -> Observation:
        watched = watch(lambda: encode(self.call(Notebook(namespace))), seed=0)
        error = watched.error
        if isinstance(error, Problem):
            return Observation(failure=str(error))
        if error is not None:
            return _observe_error(error, namespace)
        if self.quiet and watched.warnings:
            return Observation(failure=f'NumPy warns "{watched.warnings[0]}"')
        return Observation(decode(watched.value))

    def complaints(self, got: Observation, expected: Observation) -> Iterator[str]:
        if got.failure != expected.failure:
            yield got.failure + got.where
        for label, value in expected.values.items() if not got.failure else ():
            if text := difference(got.values.get(label), value, self.rtol, self.atol):
                yield (
                    f"this should be true, but isn't: {label}"
                    if isinstance(value, bool)
                    else f"{label} {text}"
                )

    def agree(self, first: Observation, second: Observation) -> bool:
        return first.failure == second.failure and not any(self.complaints(first, second))


def _observe_error(error: BaseException, namespace: dict[str, Any]) -> Observation:
    seen = Observation(failure=f"it raises {type(error).__name__}: {str(error)[:200].strip()}")
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals is namespace:
            function = frame.f_code.co_qualname.partition(".<")[0]
            seen.where = f" (in {function}, line {line} of its cell)"
    seen.unwritten = unwritten_function(error) or ""
    return seen


@dataclass
class Exercise:
    name: str
    defines: tuple[str, ...]
    stand_ins: tuple[str, ...]
    allowed: tuple[str, ...]
    examples: list[Example] = field(default_factory=list)

    def example(
        self,
        description: str,
        *,
        rtol: float = 1e-5,
        atol: float = 1e-6,
        quiet: bool = False,
        advice: str = "",
    ) -> Callable[[Call], Call]:
        """Register a function that takes the notebook and returns labelled results.

        With `quiet`, a numerical warning fails the example. With `advice`, a different result
        fails nothing and shows the advice.
        """

        def register(call: Call) -> Call:
            self.examples.append(Example(description, call, rtol, atol, quiet, advice))
            return call

        return register

    def observe(self, namespace: dict[str, Any]) -> list[Observation]:
        return [example.observe(namespace) for example in self.examples]
