"""The visible check: one diagnosis, shown in the notebook and used again for feedback."""

import json
import os
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from . import wording
from .calls import add_calls, exercise_named, read_calls
from .diagnosis import STAND_IN, Diagnosis, Failure
from .exercise import Call, Exercise, Observation
from .known import RESULTS_FILE, Known
from .lineage import defining_cell
from .names import parsed
from .pictures import ready_made
from .slips.bench import Bench
from .stand_ins import LIBRARIES, TEXT_TOOLS, find_stand_in
from .start import prepare_notebook
from .steps import ENDLESS, Steps, crash_line
from .unwritten import unwritten_function
from .watch import generators_kept

SLIP_SHARE = 0.5


class CheckFailed(AssertionError):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class Checker:
    """The exercises of one assignment, in the order in which they are set.

    No answer may use the libraries or routines in `stand_ins`, apart from those in `allowed`. An
    answer that one small edit makes right earns at least `slip_share` of its test's points.
    """

    def __init__(
        self,
        examples_file: str,
        *,
        stand_ins: Iterable[str] = LIBRARIES,
        allowed: Iterable[str] = TEXT_TOOLS,
        slip_share: float = SLIP_SHARE,
    ) -> None:
        self._stand_ins, self._allowed = tuple(stand_ins), tuple(allowed)
        self._slip_share = slip_share
        self.folder = Path(examples_file).parent
        self.exercises: dict[str, Exercise] = {}
        self.latest: dict[str, Diagnosis] = {}
        self._calls = read_calls(self.folder)
        for name in self._calls:
            self.exercise(name)

    def exercise(
        self,
        name: str,
        *,
        defines: Iterable[str] = (),
        stand_ins: Iterable[str] = (),
        allowed: Iterable[str] = (),
        slip_share: float | None = None,
    ) -> Exercise:
        """`name` is the answer cell's grade id, and by default the name that it defines.

        `stand_ins` and `allowed` add to the assignment's own, and `slip_share` replaces it.
        """
        stand_ins, allowed = (*self._stand_ins, *stand_ins), (*self._allowed, *allowed)
        share = self._slip_share if slip_share is None else slip_share
        if not 0 <= share < 1:
            raise ValueError(f"The slip_share of {name} is {share}. It must be from 0 to below 1.")
        self.exercises[name] = Exercise(name, tuple(defines) or (name,), stand_ins, allowed, share)
        add_calls(self.exercises[name], self._calls.get(name, []))
        return self.exercises[name]

    @cached_property
    def _stored(self) -> dict[str, Any]:
        return json.loads((self.folder / RESULTS_FILE).read_text(encoding="utf-8"))

    @cached_property
    def known(self) -> dict[str, Known]:
        return {name: Known.read(entry) for name, entry in self._stored["exercises"].items()}

    def start(self) -> None:
        """Report on the environment, and make modules in a `deps` folder importable."""
        grading = os.environ.get("NBGRADER_EXECUTION") == "autograde"
        if (self.folder / RESULTS_FILE).exists():
            # Read now, so that the grader does it once for a class. The build runs without it.
            _ = self.known
            if grading:
                ready_made.update(self._stored["pictures"])
        prepare_notebook(self, grading)

    def check(self, name: str, *calls: str) -> None:
        """Try an answer on the public examples and say how it went.

        It takes the exercise's id, or calls of its function, which the build makes examples of.
        """
        name = exercise_named(name)
        if name not in self.exercises or name not in self.known:
            print(
                f"○ {name} has no examples yet. Save the notebook, run `logitlab build` and "
                "restart the kernel."
            )
            return
        namespace, purpose = sys._getframe(1).f_globals, os.environ.get("NBGRADER_EXECUTION")
        with generators_kept():
            diagnosis = self.latest[name] = self._checked(name, namespace, purpose == "autograde")
        # Validate notices only errors, while an error under autograde would zero the cell.
        if not diagnosis.passed and purpose == "validate":
            raise CheckFailed(diagnosis.message)
        print(diagnosis.message)

    def _checked(self, name: str, namespace: dict[str, Any], grading: bool) -> Diagnosis:
        diagnosis = self.diagnose(name, namespace)
        if diagnosis.example is None:
            return diagnosis
        # A hint about this answer would mislead while something that it calls is wrong.
        if earlier := self._failing_callee(name, diagnosis.example, namespace, grading):
            diagnosis.message = (
                f"✗ {name} uses {earlier}, which doesn't pass its check. Fix that first."
            )
        elif not grading:
            # Grading does its own search, once it knows which earlier answers to replace.
            diagnosis = self.diagnose(name, namespace, seen=diagnosis.seen, repairs=1)
        return diagnosis

    def diagnose(
        self,
        name: str,
        namespace: dict[str, Any],
        *,
        seen: list[Observation] | None = None,
        repairs: int = 0,
        earned: float = 0,
    ) -> Diagnosis:
        """`seen` saves running the examples again. The others are for `Failure.diagnose`."""
        exercise, known = self.exercises[name], self.known[name]
        source = self.source(name, namespace)
        missing = [wanted for wanted in exercise.defines if wanted not in namespace]
        if source and (missing or parsed(source) is None):
            seen = seen or self._observe_cell(name, namespace, source)
        elif not missing:
            seen = seen or exercise.observe(namespace)
        if not seen or missing and not _raised_in_cell(seen[0]):
            return _unwritten(
                f"{name} isn't written yet, or its cell hasn't run: {missing[0]} is not defined."
            )
        for error in (each.error for each in seen if each.error):
            if waiting := self._waiting_for(name, error, namespace):
                # The code may be all there, with the stub's `raise` left in its way.
                if repairs and source and isinstance(error, NotImplementedError):
                    found = Failure(exercise, known, namespace, source, seen).diagnose(repairs)
                    if found.repairs:
                        return found
                return _unwritten(waiting)
        if routine := self.stand_in(name, namespace):
            message = (
                f"✗ {name} calls {routine}, which does the exercise for you, so it would get no "
                "marks.\n  Write it yourself. Comparing with a library in another cell is fine."
            )
            return Diagnosis(False, message, STAND_IN)
        if known.failing(exercise, seen):
            return Failure(exercise, known, namespace, source, seen).diagnose(repairs, earned)

        message = f"✓ {name} passes the visible check."
        for example, got, right in zip(exercise.examples, seen, known.right, strict=True):
            if example.advice and not example.agree(got, right):
                message += f"\n  Note: {example.advice}"
        if not any(known.prints):
            message += wording.printed(seen[0].printed)
        return Diagnosis(True, message, seen=seen, source=source)

    def diagnose_case(
        self, name: str, namespace: dict[str, Any], case: Call, repairs: int
    ) -> Diagnosis:
        source = self.source(name, namespace)
        failure = Failure(self.exercises[name], self.known[name], namespace, source, [])
        return failure.diagnose_case(case, repairs)

    def observe_warily(self, name: str, namespace: dict[str, Any]) -> list[Observation]:
        """For an answer that may never finish."""
        seen: list[Observation] = []
        for example in self.exercises[name].examples:
            is_stuck = seen and seen[-1].error
            steps = Steps(namespace, ENDLESS)
            seen.append(seen[-1] if is_stuck else example.observe(namespace, steps.counting))
        return seen

    def source(self, name: str, namespace: dict[str, Any]) -> str:
        return defining_cell(namespace, self.exercises[name].defines) or ""

    def stand_in(self, name: str, namespace: dict[str, Any]) -> str | None:
        exercise = self.exercises[name]
        answers = {defined for each in self.exercises.values() for defined in each.defines}
        others = answers - set(exercise.defines)
        return find_stand_in(
            namespace, exercise.defines, exercise.stand_ins, exercise.allowed, skip=others
        )

    def _observe_cell(self, name: str, namespace: dict[str, Any], source: str) -> list[Observation]:
        """For a cell that failed before it had set its names: every example meets that failure."""
        exercise = self.exercises[name]
        with Bench(exercise, namespace).holding(source) as trial:
            seen = trial.observe(exercise.examples[0], Steps(namespace, ENDLESS))
        return [seen] * len(exercise.examples)

    def _waiting_for(self, name: str, error: BaseException, namespace: dict[str, Any]) -> str:
        """What has to be written or run first, where the error is no fault of the answer's."""
        stub = unwritten_function(error)
        if stub and stub.partition(".")[0] not in (*self.exercises[name].defines, "<module>"):
            return f"{name} uses {stub}, which isn't written yet."
        if stub:
            advice = "Write your code in place of its `raise NotImplementedError()` line."
            return f"{name if stub == '<module>' else stub} isn't written yet.\n  {advice}"
        needed = error.name if type(error) is NameError else None
        if needed in self.known[name].above and needed not in namespace:
            return (
                f"{name} needs {needed}, and the cell that defines it hasn't run.\n"
                "  Run the cells above this one, and put that cell back if it was deleted."
            )
        return ""

    def _failing_callee(
        self, name: str, example: int, namespace: dict[str, Any], grading: bool
    ) -> str | None:
        called = set()

        def note(frame: Any, event: str, _: Any) -> None:
            if event == "call" and frame.f_globals is namespace:
                called.add(frame.f_code.co_qualname.partition(".")[0])

        profiler = sys.getprofile()
        sys.setprofile(note)
        try:
            self.exercises[name].examples[example].observe(namespace)
        finally:
            sys.setprofile(profiler)
        for earlier in list(self.exercises)[: list(self.exercises).index(name)]:
            if earlier in self.known and called & set(self.exercises[earlier].defines):
                # A student may have changed it since, but grading runs from top to bottom.
                cause = self.latest.get(earlier) if grading else None
                cause = cause or self.diagnose(earlier, namespace)
                if not cause.passed and cause.mistake != STAND_IN:
                    return earlier
        return None


def _raised_in_cell(seen: Observation) -> bool:
    return seen.error is not None and crash_line(seen.error) is not None


def _unwritten(message: str) -> Diagnosis:
    return Diagnosis(False, f"○ {message}", unwritten=True)
