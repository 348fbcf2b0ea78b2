"""A hidden test's `student` that also notes why each criterion failed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from logitlab.marking.part_marks import is_near_miss
from logitlab.marking.student import WRONG_RESULT, Outcome, Student

Position = tuple[str, int]
"""A probe's place in a test: the criterion in or after which it ran, and its number there."""
Comparison = tuple[Any, Any, dict[str, float]]
"""What `expect` was given: the result, the right one, and the tolerances."""


@dataclass
class Sent:
    probe: Callable[..., Any]
    inputs: tuple[Any, ...]
    error: str | None


@dataclass
class Miss:
    read: list[Sent]
    """The probes whose outcomes the criterion had looked at, in that order."""
    comparison: Comparison | None

    @property
    def is_crash(self) -> bool:
        return bool(self.read) and self.read[-1].error is not None


class ObservedStudent(Student):
    forgiving = False
    """Whether a near miss passes."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.sent: dict[Position, Sent] = {}
        self.misses: dict[str, Miss] = {}
        self.came_near = False
        self._read: list[Sent] = []
        self._position: Position = ("", 0)
        self._is_form = False
        self._compared: tuple[BaseException | None, Comparison | None] = None, None

    @contextmanager
    def criterion(self, name: str, points: float, **kinds: bool) -> Iterator[None]:
        self._position, self._read, self._is_form = (name, 0), [], kinds.get("form", False)
        with super().criterion(name, points, **kinds):
            try:
                yield
            except WRONG_RESULT as failure:
                self.note_miss(name, failure)
                raise
        self._position, self._read, self._is_form = (f"after {name}", 0), [], False

    def note_miss(self, criterion: str, failure: BaseException) -> None:
        raised, comparison = self._compared
        self.misses[criterion] = Miss(list(self._read), comparison if raised is failure else None)

    def run(self, probe: Callable[..., Any], *inputs: Any, lasting: bool = False) -> Outcome:
        self._position = position = self._position[0], self._position[1] + 1
        outcome = self._outcome(position, probe, inputs, lasting)
        sent = self.sent[position] = Sent(probe, inputs, outcome.error)
        return _Noticed(outcome, lambda: self._read.append(sent))

    def _outcome(
        self, position: Position, probe: Callable[..., Any], inputs: tuple[Any, ...], lasting: bool
    ) -> Outcome:
        return super().run(probe, *inputs, lasting=lasting)

    def expect(self, got: Any, expected: Any, **tolerances: float) -> None:  # type: ignore[override]
        try:
            super().expect(got, expected, **tolerances)
        except AssertionError as failure:
            self._compared = failure, (got, expected, tolerances)
            is_exact = self._is_form or tolerances.get("rtol") == 0
            is_near = not is_exact and is_near_miss(got, expected)
            self.came_near |= is_near
            if not (is_near and self.forgiving):
                raise


class _Noticed(Outcome):
    """An outcome that notes when it is read: a test may judge a call well after making it."""

    def __init__(self, outcome: Outcome, notice: Callable[[], None]) -> None:
        super().__init__(**vars(outcome))
        self._notice = notice

    def __getattribute__(self, name: str) -> Any:
        if name in ("value", "args", "stdout", "warnings"):
            self._notice()
        return super().__getattribute__(name)
