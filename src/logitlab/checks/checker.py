"""The visible check: one diagnosis, shown in the notebook and used again for feedback."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Any

from . import wording
from .calls import add_examples, exercise_named, read_checks
from .crashes import unwritten_function
from .diagnosis import (
    MISSPELT,
    NEVER_SET,
    STAND_IN,
    Diagnosis,
    Evidence,
    WrongAnswer,
    evidence_from,
)
from .effects import FileJournal, names_reached, variables_kept
from .exercise import Example, Exercise, Observation
from .known import RESULTS_FILE, Known
from .lineage import cells_run, defining_cell
from .names import names_in
from .pictures import ready_made
from .slips.program import Trial, is_blank
from .slips.search import MOST_EDITS
from .stand_ins import LIBRARIES, TEXT_TOOLS, find_stand_in
from .start import prepare_notebook
from .steps import ENDLESS, Steps, crash_line
from .summary import summarise
from .watch import generators_kept

SLIP_SHARE = 0.5
NOTHING = Example("", lambda _: {}, 0, 0, quiet=False, advice="")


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
        self.stale: set[str] = set()
        """Names that still hold old values, as their cell failed to set them when it last ran."""
        self._checks = read_checks(self.folder)
        for name in self._checks:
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
        """Add an exercise. `name` is its answer's grade id, and by default the name it defines.

        `stand_ins` and `allowed` add to the assignment's own, and `slip_share` replaces it.
        """
        stand_ins, allowed = (*self._stand_ins, *stand_ins), (*self._allowed, *allowed)
        share = self._slip_share if slip_share is None else slip_share
        if not 0 <= share < 1:
            raise ValueError(f"The slip_share of {name} is {share}. It must be from 0 to below 1.")
        self.exercises[name] = Exercise(name, tuple(defines) or (name,), stand_ins, allowed, share)
        if name in self._checks:
            add_examples(self.exercises[name], self._checks[name])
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

    def check(self, name: str, *calls: str, options: Iterable[Any] = ()) -> None:
        """Try an answer on the public examples and say how it went.

        It takes the exercise's id, or calls of its function, which the build makes examples of.
        It also reads the `options` of a multiple-choice question.
        """
        name = exercise_named(name)
        if name not in self.exercises or name not in self.known:
            print(
                f"○ {name} has no examples yet. Save the notebook, run `logitlab build` and "
                "restart the kernel."
            )
            return
        namespace, purpose = sys._getframe(1).f_globals, os.environ.get("NBGRADER_EXECUTION")
        diagnosis = self.latest[name] = self.diagnose(name, namespace)
        if diagnosis.evidence.example is not None and not diagnosis.unwritten:
            self._add_reason(diagnosis, name, namespace, grading=purpose == "autograde")
        # Validate notices only errors, while an error under autograde would zero the cell.
        if not diagnosis.passed and purpose == "validate":
            raise CheckFailed(diagnosis.message)
        if purpose:
            print(diagnosis.message)
        else:
            wording.show_result(diagnosis.message)

    def check_all(self, notebook: str = "") -> None:
        """Say where the notebook stands, and what to hand in."""
        if not os.environ.get("NBGRADER_EXECUTION"):
            wording.show_result(summarise(self, sys._getframe(1).f_globals, notebook))

    def _add_reason(
        self, diagnosis: Diagnosis, name: str, namespace: dict[str, Any], *, grading: bool
    ) -> None:
        # A hint about this answer would mislead while something that it calls is wrong.
        if earlier := self._failing_callee(
            name, diagnosis.evidence.example or 0, namespace, grading
        ):
            diagnosis.message = (
                f"✗ {name} uses {earlier}, which doesn't pass its check. Fix that first."
            )
        # Grading does its own search, once it knows which earlier answers to replace.
        elif not grading and (cell := self.source(name, namespace)):
            evidence = self.wrong_answer(name, namespace, cell).on_examples(diagnosis, MOST_EDITS)
            diagnosis.message = self._failure_message(name, evidence, diagnosis.seen, cell)

    def diagnose(
        self,
        name: str,
        namespace: dict[str, Any],
        *,
        cell: str = "",
        seen: list[Observation] | None = None,
        may_loop: bool = False,
    ) -> Diagnosis:
        """Try an answer on the examples, without a search, and leave the notebook as it was.

        `cell` is its source, where that is known. `seen` saves running the examples again. With
        `may_loop`, an endless loop is stopped.
        """
        exercise, known = self.exercises[name], self.known[name]
        cell = cell or self.source(name, namespace)
        with self._notebook_kept(name, namespace):
            seen = seen or self._observe(name, namespace, cell, may_loop=may_loop)
        if not seen:
            missing = next(n for n in exercise.defines if n not in namespace or n in self.stale)
            message = f"○ {name} isn't written yet, or its cell hasn't run to its end"
            return Diagnosis(False, f"{message}: {missing} isn't set.", unwritten=True)
        failing = known.failing(exercise, seen)
        evidence = evidence_from(exercise, known, seen) if failing else Evidence()
        for error in (each.error for each in seen if each.error):
            if waiting := self._waiting_for(name, error, namespace, cell):
                return Diagnosis(False, f"○ {waiting}", True, seen, evidence)
        if routine := self.stand_in(name, namespace):
            message = (
                f"✗ {name} calls {routine}, which does the exercise for you, so it would get no "
                "marks.\n  Write it yourself. Comparing with a library in another cell is fine."
            )
            return Diagnosis(False, message, evidence=Evidence(mistake=STAND_IN))
        if failing:
            message = self._failure_message(name, evidence, seen, cell)
            return Diagnosis(False, message, seen=seen, evidence=evidence)

        message = f"✓ {name} passes the visible check."
        if exercise.form_only:
            message = f"✓ {name} has the right form. Only marking says whether it is right."
        for example, got, right in zip(exercise.examples, seen, known.right, strict=True):
            if example.advice and not example.agree(got, right):
                message += f"\n  Note: {example.advice}"
        if not any(known.prints):
            message += wording.printed(seen[0].printed)
        return Diagnosis(True, message, seen=seen)

    def wrong_answer(self, name: str, namespace: dict[str, Any], cell: str) -> WrongAnswer:
        return WrongAnswer(self.exercises[name], self.known[name], namespace, cell)

    def source(self, name: str, namespace: dict[str, Any]) -> str:
        """Return the answer's cell, or one that has since set nearly the name that is wanted."""
        cell = defining_cell(namespace, self.exercises[name].defines) or ""
        if not cell or is_blank(cell, self.known[name].given if name in self.known else ()):
            for later in reversed(cells_run(namespace)):
                if later == cell or self._near_name(name, later):
                    return later
        return cell

    def _near_name(self, name: str, cell: str) -> str:
        """Return a name in this cell that looks like a misspelling of one of the answer's."""
        taken = {*(self.known[name].above if name in self.known else ()), *self._answers()}
        for own in sorted(names_in(cell).binds - taken):
            for wanted in self.exercises[name].defines:
                if SequenceMatcher(None, own.lower(), wanted.lower()).ratio() > 0.85:
                    return own
        return ""

    def _answers(self) -> set[str]:
        return {defined for each in self.exercises.values() for defined in each.defines}

    @contextmanager
    def _notebook_kept(self, name: str, namespace: dict[str, Any]) -> Iterator[None]:
        used = names_reached(namespace, self.exercises[name].defines)
        with generators_kept(), FileJournal(), variables_kept(namespace, used):
            yield

    def _observe(
        self, name: str, namespace: dict[str, Any], cell: str, *, may_loop: bool
    ) -> list[Observation]:
        """Return what the answer does on each example, or nothing where it hasn't been run."""
        exercise = self.exercises[name]
        missing = [n for n in exercise.defines if n not in namespace or n in self.stale]
        binds = names_in(cell).binds
        if cell and binds.isdisjoint(exercise.defines):
            missing = list(exercise.defines)
        if missing and cell:
            # The cell didn't get as far as its names, so every example meets what stopped it.
            trial = Trial(namespace, exercise.defines, cell)
            with FileJournal(strict=True), trial.with_code(cell):
                seen = trial.observe(NOTHING, Steps(namespace, ENDLESS))
            unset = next((n for n in missing if n not in binds), "")
            if not crash_line(seen.error) and unset and not is_blank(cell, self.known[name].given):
                near = self._near_name(name, cell)
                failure = MISSPELT.format(near, unset) if near else NEVER_SET.format(unset)
                seen = Observation(failure=failure)
            return [seen] * len(exercise.examples) if seen.failure else []
        if missing or not may_loop:
            return [] if missing else exercise.observe(namespace)
        every: list[Observation] = []
        for example in exercise.examples:
            is_stuck = every and every[-1].error
            steps = Steps(namespace, ENDLESS)
            every.append(every[-1] if is_stuck else example.observe(namespace, steps.counting))
        return every

    def _failure_message(
        self, name: str, evidence: Evidence, seen: list[Observation], cell: str
    ) -> str:
        index, mistake = evidence.example or 0, self.known[name].mistakes.get(evidence.mistake)
        sentences = [f"✗ {name}: {evidence.complaint}."]
        if evidence.is_about_the_example and not self.exercises[name].form_only:
            sentences.append(f"Example: {self.exercises[name].examples[index].description}.")
        sentences += wording.explain(evidence, mistake.hint if mistake else "", cell).sentences
        return wording.laid_out(sentences) + wording.printed(seen[index].printed)

    def stand_in(self, name: str, namespace: dict[str, Any]) -> str | None:
        exercise = self.exercises[name]
        others = self._answers() - set(exercise.defines)
        return find_stand_in(
            namespace, exercise.defines, exercise.stand_ins, exercise.allowed, skip=others
        )

    def unwritten(self, error: BaseException, namespace: dict[str, Any], cell: str) -> str:
        """Return the function whose stub raised this, unless the student has written code in it.

        For a stub that stands in `cell` outside any function, return "<module>".
        """
        stub = unwritten_function(error) or ""
        if stub and stub != "<module>":
            cell = defining_cell(namespace, [stub.partition(".")[0]]) or ""
        given = {line for known in self.known.values() for line in known.given}
        return stub if stub and is_blank(cell, given, stub.rpartition(".")[2]) else ""

    def _waiting_for(
        self, name: str, error: BaseException, namespace: dict[str, Any], cell: str
    ) -> str:
        """Return what has to be written or run first, where the error is no fault of the answer."""
        if stub := self.unwritten(error, namespace, cell):
            if stub.partition(".")[0] not in (*self.exercises[name].defines, "<module>"):
                return f"{name} uses {stub}, which isn't written yet."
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
            with self._notebook_kept(name, namespace):
                self.exercises[name].examples[example].observe(namespace)
        finally:
            sys.setprofile(profiler)
        for earlier in list(self.exercises)[: list(self.exercises).index(name)]:
            if earlier in self.known and called & set(self.exercises[earlier].defines):
                # A student may have changed it since, but grading runs from top to bottom.
                cause = self.latest.get(earlier) if grading else None
                cause = cause or self.diagnose(earlier, namespace)
                if not cause.passed and cause.evidence.mistake != STAND_IN:
                    return earlier
        return None
