"""What a hidden test is given: a way to reach the student's work, and criteria to award."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any, Protocol, TypeVar

import numpy as np

from logitlab.checks.tables import read_table
from logitlab.checks.values import decode, difference
from logitlab.course.secrets import Secrets
from logitlab.marking import cases, probes, working
from logitlab.support.errors import CourseError

T = TypeVar("T")

# What a sound test raises when it handles a result of the wrong kind. Anything else, such as an
# OSError, is the grader's failure and must not become a student's 0.
WRONG_RESULT = (AssertionError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

_computed: dict[tuple[Any, ...], Any] = {}


class Session(Protocol):
    """A notebook's state at one test cell."""

    stopped: str
    """Why it no longer answers, or empty."""

    def probe(
        self, code: CodeType, inputs: tuple[Any, ...], seed: int, lasting: bool
    ) -> dict[str, Any]: ...


@dataclass
class Criterion:
    name: str
    points: float
    met: bool = False
    form: bool = False
    main: bool = False


@dataclass
class Outcome:
    result: Any = None
    error: str | None = None
    stdout: str = ""
    warnings: list[str] = field(default_factory=list)
    args: tuple[Any, ...] = ()
    """After `Student.call`, the positional arguments as the function left them."""

    @property
    def value(self) -> Any:
        """What came back. Where the code raised instead, reading this fails the criterion."""
        if self.error is not None:
            raise AssertionError(self.error)
        return self.result


class Student:
    def __init__(
        self, session: Session, secrets: Secrets, answer: str, *, charged: bool = False
    ) -> None:
        self._session, self._secrets, self._answer = session, secrets, answer
        self.charged = charged
        """Whether an earlier test of the same answer has already taken marks off."""
        self.criteria: list[Criterion] = []
        self.failures: list[BaseException] = []
        self.rng = np.random.default_rng(0)
        self._enter("")

    def _enter(self, stage: str) -> None:
        # Reseeding keeps later inputs the same for a student whose earlier criterion ended early.
        self._stage, self._probes = stage, 0
        self.rng.bit_generator.state = np.random.PCG64(self._seed("inputs", 16)).state

    def _seed(self, purpose: str, size: int) -> int:
        text = f"{self._secrets.seed}/{self._answer}/{self._stage}/{purpose}"
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:size])

    @contextmanager
    def criterion(
        self, name: str, points: float, *, form: bool = False, main: bool = False
    ) -> Iterator[None]:
        """Award `points` if the block finishes. Feedback shows `name`.

        A `form` criterion, such as a shape, counts only beside another one that is met. An answer
        that fails a `main` one, the exercise's main job, gets at most half of the test's points.
        """
        criterion = Criterion(name, points, form=form, main=main)
        self.criteria.append(criterion)
        self._enter(name)
        try:
            yield
            criterion.met = True
        except WRONG_RESULT as failure:
            self.failures.append(failure)
        self._enter(f"after {name}")

    def run(self, probe: Callable[..., Any], *inputs: Any, lasting: bool = False) -> Outcome:
        """Run `probe(nb, *inputs)` beside the student's code and bring back plain data."""
        if probe.__closure__ or probe.__defaults__:
            raise CourseError(
                f"The probe {probe.__qualname__} has defaults, or uses the test's own names "
                f"{probe.__code__.co_freevars}. Pass them as inputs, or import inside the probe."
            )
        self._probes += 1
        seed = self._seed(f"probe {self._probes}", 4)
        reply = self._session.probe(probe.__code__, inputs, seed, lasting)
        try:
            if reply["error"] is not None:
                return Outcome(error=str(reply["error"]))
            warnings = [str(warning) for warning in reply["warnings"]]
            return Outcome(decode(reply["value"]), None, str(reply["stdout"]), warnings)
        except (*WRONG_RESULT, RecursionError):
            return Outcome(error="the reply was malformed")

    def call(self, function: str, /, *args: Any, **kwargs: Any) -> Outcome:
        outcome = self.run(probes.call, function, args, kwargs)
        match outcome.result:
            case (result, tuple(after)):
                outcome.result, outcome.args = result, after
        return outcome

    def compare(self, calls: list[str], **tolerances: float) -> None:
        """Award an equal share for each call, split by the parts of its result that are right."""
        hidden = [cases.read_call(self._secrets, self._answer, call, self.rng) for call in calls]
        titles = [call.title for call in hidden]
        for index, call in enumerate(hidden):
            heading = f"`{call.title}`: " if len(set(titles)) > 1 else ""
            if titles.count(call.title) > 1:
                heading = f"Case {index + 1}, {heading}" if heading else f"Case {index + 1}: "
            # A constant could pass a call on fixed inputs.
            is_fixed = not call.is_drawn and any(each.is_drawn for each in hidden)
            outcomes = [self.run(probes.evaluate, case.text, case.inputs) for case in call.cases]
            weights = {name: 1 if name in call.form else 2 for name in call.criteria.values()}
            for name, weight in weights.items():
                share = weight / sum(weights.values())
                with self.criterion(heading + name, share, form=is_fixed or name in call.form):
                    for case, outcome in zip(call.cases, outcomes, strict=True):
                        for part in call.parts(outcome.value, case, name):
                            self.expect(part.got, part.expected, **tolerances)

    def works_out(self, values: Iterable[Any], function: str, /, *args: Any) -> bool:
        """Return whether the call arrives at one of these values, in its result or a variable.

        This credits working that is right as far as it goes, though it raises or returns nothing.
        """
        found = self.run(working.values_held, function, args).result
        return working.any_match(found, values)

    def rerun(self, *names: str, **changed: np.ndarray) -> Outcome:
        """Work these variables out again by the student's code, with other values for given arrays.

        The result holds one value for each name. A value that was pasted in comes back as it was.
        """
        return self.run(_rerun, names, changed)

    def depends_on(self, *names: str, **changed: np.ndarray) -> bool:
        """Whether these variables would come out differently with those arrays changed."""
        return self.run(_depends_on, names, changed).value is not False

    @staticmethod
    def expect(got: Any, expected: Any, *, rtol: float = 1e-6, atol: float = 1e-9) -> None:
        """Fail unless the two are of one kind and agree. Nothing is broadcast."""
        if complaint := difference(got, expected, rtol, atol):
            raise AssertionError(f"the result {complaint}")

    def data(self, name: str) -> Path:
        """Return the path of a file in the assignment's released data folder."""
        return self._secrets.source / "data" / name

    def numbers(self, name: str, columns: str) -> np.ndarray:
        """Return these space-separated columns of a released table, as the notebook reads them."""
        table = read_table(self.data(name), dict.fromkeys(columns.split(), float))
        return table.to_numpy(copy=True)

    def private(self, name: str) -> Path:
        """Return the path of a held-out file, in the assignment's folder under private/."""
        return self._secrets.private / self._secrets.source.name / name

    def once(self, compute: Callable[[], T]) -> T:
        """Work out what is the same for every student, once for the whole class."""
        key = (self._secrets, self._answer, self._stage, compute.__code__)
        stage = self._stage
        if key not in _computed:
            try:
                _computed[key] = compute()
            except WRONG_RESULT as error:
                raise CourseError(f"The test of {self._answer} failed: {error}") from error
        self._enter(f"{stage}, after {compute.__name__}")
        return _computed[key]


def _rerun(nb: Any, names: tuple[str, ...], changed: dict[str, np.ndarray]) -> tuple[Any, ...]:
    from logitlab.checks.rerun import rerun

    return rerun(nb, *names, **changed)


def _depends_on(nb: Any, names: tuple[str, ...], changed: dict[str, np.ndarray]) -> bool:
    from logitlab.checks.rerun import depends_on

    return depends_on(nb, *names, **changed)
