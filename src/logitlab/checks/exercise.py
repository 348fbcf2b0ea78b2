"""An exercise's public examples, and what a notebook's answer does on them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .steps import Endless
from .values import decode, describe, difference, encode
from .watch import Notebook, watch

Call = Callable[[Any], dict[str, Any]]
RESULT = "the result"
Around = Callable[[], AbstractContextManager[Any]]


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


def is_claim(label: str, expected: Any) -> bool:
    """Whether an example's result is a statement about the answer, and not a value it returned."""
    return expected is True and label != RESULT


@dataclass
class Observation:
    values: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    error: BaseException | None = None
    """What the answer raised. A `Problem` is the example's own complaint, and isn't kept."""
    printed: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass
class Example:
    description: str
    call: Call
    rtol: float
    atol: float
    quiet: bool
    advice: str

    def observe(self, namespace: dict[str, Any], around: Around = nullcontext) -> Observation:
        def call() -> Any:
            with around():
                results = self.call(Notebook(namespace))
            return encode(results)

        watched = watch(call, seed=0)
        seen = Observation(printed=watched.stdout, warnings=watched.warnings)
        error = watched.error
        if isinstance(error, Problem):
            seen.failure = str(error)
        elif isinstance(error, Endless):
            seen.failure, seen.error = "it doesn't finish", error
        elif error is not None:
            message = str(error)[:200].strip()
            seen.failure, seen.error = (
                f"it raises {type(error).__name__}: {message}".rstrip(" :."),
                error,
            )
        elif self.quiet and watched.warnings:
            seen.failure = f'NumPy warns "{watched.warnings[0]}"'
        else:
            seen.values = decode(watched.value)
        return seen

    def complaints(self, got: Observation, expected: Observation) -> Iterator[str]:
        if got.failure != expected.failure:
            yield got.failure
        for label, value in expected.values.items() if not got.failure else ():
            if text := difference(got.values.get(label), value, self.rtol, self.atol):
                yield (
                    f"this should be true, but isn't: {label}"
                    if is_claim(label, value)
                    else f"{label} {text}"
                )

    def agree(self, first: Observation, second: Observation) -> bool:
        return first.failure == second.failure and not any(self.complaints(first, second))


@dataclass
class Exercise:
    name: str
    defines: tuple[str, ...]
    stand_ins: tuple[str, ...]
    allowed: tuple[str, ...]
    slip_share: float
    examples: list[Example] = field(default_factory=list)
    form_only: bool = False
    """Whether its check tests only the form of a value, as it does until it is given examples."""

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
            if self.form_only:
                self.examples, self.form_only = [], False
            self.examples.append(Example(description, call, rtol, atol, quiet, advice))
            return call

        return register

    def observe(self, namespace: dict[str, Any]) -> list[Observation]:
        return [example.observe(namespace) for example in self.examples]
