"""An exercise's public examples, and what a notebook's answer does on them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .compare import describe, difference
from .plain import decode, encode
from .steps import Endless
from .watch import Notebook, watch

Call = Callable[[Any], dict[str, Any]]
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
                    if isinstance(value, bool)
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
