"""The visible check: one diagnosis, shown in the notebook and used again for feedback."""

import json
import os
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .exercise import Example, Exercise, Observation
from .pictures import ready_made
from .plain import decode
from .stand_ins import LIBRARIES, TEXT_TOOLS, find_stand_in
from .start import prepare_notebook

RESULTS_FILE = "expected.json"
STAND_IN = "stand-in"


class CheckFailed(AssertionError):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@dataclass
class Diagnosis:
    passed: bool
    message: str
    mistake: str | None = None
    unwritten: bool = False


@dataclass
class Known:
    """What a right answer, and each known mistake, gives on an exercise's examples."""

    right: list[Observation]
    mistakes: dict[str, list[Observation]]
    hints: dict[str, str]


class Checker:
    """The exercises of one assignment, in the order in which they are set.

    No answer may use the libraries or routines in `stand_ins`, apart from those in `allowed`.
    """

    def __init__(
        self,
        examples_file: str,
        *,
        stand_ins: Iterable[str] = LIBRARIES,
        allowed: Iterable[str] = TEXT_TOOLS,
    ) -> None:
        self._stand_ins, self._allowed = tuple(stand_ins), tuple(allowed)
        self.folder = Path(examples_file).parent
        self.exercises: dict[str, Exercise] = {}
        self.latest: dict[str, Diagnosis] = {}

    def exercise(
        self,
        name: str,
        *,
        defines: Iterable[str] = (),
        stand_ins: Iterable[str] = (),
        allowed: Iterable[str] = (),
    ) -> Exercise:
        """`name` is the answer cell's grade id, and by default the name that it defines.

        `stand_ins` and `allowed` add to the assignment's own.
        """
        stand_ins, allowed = (*self._stand_ins, *stand_ins), (*self._allowed, *allowed)
        self.exercises[name] = Exercise(name, tuple(defines) or (name,), stand_ins, allowed)
        return self.exercises[name]

    @cached_property
    def _stored(self) -> dict[str, Any]:
        return json.loads((self.folder / RESULTS_FILE).read_text(encoding="utf-8"))

    @cached_property
    def known(self) -> dict[str, Known]:
        return {
            name: Known(
                _observations(entry["right"]),
                {key: _observations(each["results"]) for key, each in entry["mistakes"].items()},
                {key: each["hint"] for key, each in entry["mistakes"].items()},
            )
            for name, entry in self._stored["exercises"].items()
        }

    def start(self) -> None:
        """Report on the environment, and make modules in a `deps` folder importable."""
        grading = os.environ.get("NBGRADER_EXECUTION") == "autograde"
        if (self.folder / RESULTS_FILE).exists():
            # Read now, so that the grader does it once for a class. The build runs without it.
            _ = self.known
            if grading:
                ready_made.update(self._stored["pictures"])
        prepare_notebook(self, grading)

    def check(self, name: str) -> None:
        """Try an answer on the public examples and say how it went."""
        diagnosis = self.latest[name] = self.diagnose(name, sys._getframe(1).f_globals)
        # Validate notices only errors, while an error under autograde would zero the cell.
        if not diagnosis.passed and os.environ.get("NBGRADER_EXECUTION") == "validate":
            raise CheckFailed(diagnosis.message)
        print(diagnosis.message)

    def diagnose(self, name: str, namespace: dict[str, Any]) -> Diagnosis:
        diagnosis = self._diagnose_alone(name, namespace)
        if diagnosis.passed or diagnosis.unwritten or diagnosis.mistake == STAND_IN:
            return diagnosis
        # A hint about this answer would mislead while something that it calls is wrong.
        for earlier in self._called_by(name, namespace):
            cause = self._diagnose_alone(earlier, namespace)
            if not cause.passed and cause.mistake != STAND_IN:
                return Diagnosis(
                    False, f"✗ {name} uses {earlier}, which doesn't pass its check. Fix that first."
                )
        return diagnosis

    def stand_in(self, name: str, namespace: dict[str, Any]) -> str | None:
        exercise = self.exercises[name]
        answers = {defined for each in self.exercises.values() for defined in each.defines}
        others = answers - set(exercise.defines)
        return find_stand_in(
            namespace, exercise.defines, exercise.stand_ins, exercise.allowed, skip=others
        )

    def _called_by(self, name: str, namespace: dict[str, Any]) -> list[str]:
        called = set()

        def note(frame: Any, event: str, _: Any) -> None:
            if event == "call" and frame.f_globals is namespace:
                called.add(frame.f_code.co_qualname.partition(".")[0])

        profiler = sys.getprofile()
        sys.setprofile(note)
        try:
            self.exercises[name].examples[0].observe(namespace)
        finally:
            sys.setprofile(profiler)
        earlier = list(self.exercises)[: list(self.exercises).index(name)]
        return [other for other in earlier if called & set(self.exercises[other].defines)]

    def _diagnose_alone(self, name: str, namespace: dict[str, Any]) -> Diagnosis:
        exercise = self.exercises[name]
        if missing := [wanted for wanted in exercise.defines if wanted not in namespace]:
            return _unwritten(
                f"{name} isn't written yet, or its cell hasn't run: {missing[0]} is not defined."
            )
        seen = exercise.observe(namespace)
        if unwritten := next((each.unwritten for each in seen if each.unwritten), None):
            if unwritten.partition(".")[0] in exercise.defines:
                advice = "Write your code in place of its `raise NotImplementedError()` line."
                return _unwritten(f"{unwritten} isn't written yet.\n  {advice}")
            return _unwritten(f"{name} uses {unwritten}, which isn't written yet.")
        if routine := self.stand_in(name, namespace):
            message = (
                f"✗ {name} calls {routine}, which does the exercise for you, so it would get no "
                "marks.\n  Write it with NumPy. Comparing with a library in another cell is fine."
            )
            return Diagnosis(False, message, STAND_IN)

        expected = self.known[name].right
        advice = ""
        for index, example in enumerate(exercise.examples):
            complaint = next(example.complaints(seen[index], expected[index]), None)
            if complaint and example.advice:
                advice += f"\n  Note: {example.advice}"
            elif complaint:
                lines = [f"✗ {name}: {complaint}.", f"Example: {example.description}."]
                mistake = self._recognise(exercise, seen, expected, index)
                if mistake:
                    lines.append(f"Hint: {self.known[name].hints[mistake]}")
                return Diagnosis(False, _laid_out(lines), mistake)
        return Diagnosis(True, f"✓ {name} passes the visible check.{advice}")

    def _recognise(
        self, exercise: Exercise, seen: list[Observation], expected: list[Observation], first: int
    ) -> str | None:
        """The known mistake that goes wrong in the same way on the first failing example."""
        examples: list[Example] = exercise.examples
        # Many mistakes break the same yes-or-no property, so that alone identifies none.
        vague = not seen[first].failure and all(
            isinstance(value, bool) for value in expected[first].values.values()
        )
        closeness = {}
        for mistake, known in self.known[exercise.name].mistakes.items():
            if not examples[first].agree(seen[first], known[first]):
                continue
            same = [e.agree(a, b) for e, a, b in zip(examples, seen, known, strict=True)]
            if all(same if vague else same[: first + 1]):
                closeness[mistake] = sum(same)
        return max(closeness, key=closeness.__getitem__, default=None)


def _unwritten(message: str) -> Diagnosis:
    return Diagnosis(False, f"○ {message}", unwritten=True)


def _laid_out(lines: list[str]) -> str:
    """JupyterLab would break a long line in the middle of a number, and Validate cuts it off."""
    wrapper = textwrap.TextWrapper(82, subsequent_indent="    ", break_on_hyphens=False)
    return "\n  ".join(map(wrapper.fill, lines))


def _observations(stored: list[dict[str, Any]]) -> list[Observation]:
    return [Observation(decode(each["values"]), each["failure"]) for each in stored]
