"""Trying known answers against the hidden tests."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from logitlab.authoring.audit.mutants import mutants
from logitlab.checks.diagnosis import STAND_IN
from logitlab.checks.names import names_in
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import Catalogue, KnownAnswer
from logitlab.grading.reference import Reference, filled_in, without_display
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import without_experiments
from logitlab.notebook.master import Master, Test
from logitlab.runners.job import Abandoned, Job, Run
from logitlab.runners.runner import Runner


class AnswerKind(StrEnum):
    RIGHT = "right"
    MISTAKES = "mistakes"
    MUTANTS = "mutants"
    UNWRITTEN = "unwritten"


class Measure(StrEnum):
    RIGHT = "Right answers given full marks"
    CAUGHT = "Mistakes that lose marks"
    CONTAINED = "Of those, on their own exercise only"
    NAMED = "Of those, with the hint that names them"
    ZERO = "Stand-ins and constants given nothing"
    UNWRITTEN = "Unwritten answers given nothing"
    KILLED = "Mutants killed"


FIRST_MEASURES = {
    AnswerKind.RIGHT: Measure.RIGHT,
    AnswerKind.MISTAKES: Measure.CAUGHT,
    AnswerKind.MUTANTS: Measure.KILLED,
    AnswerKind.UNWRITTEN: Measure.UNWRITTEN,
}
TARGETS = {Measure.NAMED: 0.9, Measure.KILLED: 0.98}
"""The share that each measure must reach, where that isn't all."""


@dataclass(frozen=True)
class AuditCase:
    kind: AnswerKind
    notebook: str
    entry: KnownAnswer
    seed: str | None = None


@dataclass
class AuditResult:
    met: dict[Measure, bool] = field(default_factory=dict)
    details: list[str] = field(default_factory=list)


def plan(
    assignment: Assignment, notebook: str, catalogue: Catalogue, seeds: int
) -> Iterator[AuditCase]:
    """Yield each kind of case from the top of the notebook down, so that few start afresh."""
    master = assignment.masters[notebook]

    def in_order(entries: list[KnownAnswer]) -> list[KnownAnswer]:
        return sorted(entries, key=lambda entry: list(master.answers).index(entry.exercise))

    for number in range(seeds):
        seed = f"{assignment.secrets.seed}/audit/{number}" if number else None
        for entry in in_order(catalogue.right):
            yield AuditCase(AnswerKind.RIGHT, notebook, entry, seed)
    for entry in in_order(catalogue.mistakes):
        yield AuditCase(AnswerKind.MISTAKES, notebook, entry)
    for stub in assignment.released[notebook]:
        answer, tests = stub.grade_id, _tests_of(master, stub.grade_id)
        # Asserts may cover several answers, but none that only a person marks.
        is_covered = any(test.answer == answer or not stub.is_manual for test in tests)
        if answer not in master.answers or not is_covered:
            continue
        if not any(test.code for test in tests):
            entry = KnownAnswer(answer, "left as it is", stub.source)
            yield AuditCase(AnswerKind.UNWRITTEN, notebook, entry)
        for description, source in _mutants_of(master, answer).items():
            if (answer, description) not in catalogue.equivalent:
                entry = KnownAnswer(answer, description, source)
                yield AuditCase(AnswerKind.MUTANTS, notebook, entry)


def _tests_of(master: Master, answer: str) -> list[Test]:
    """Return the tests that can catch a wrong answer. Asserts let no reference stand in for it."""
    own = [test for test in master.tests if test.answer == answer]
    if any(test.code for test in own):
        return own
    return [test for test in master.tests if not test.code]


def _mutants_of(master: Master, answer: str) -> dict[str, str]:
    try:
        if master.is_python:
            return mutants(master.answers[answer], master.solution)
    except SyntaxError:
        pass
    print(f"{answer} in {master.path.name} isn't Python, so it has no mutants.")
    return {}


@dataclass
class Auditor:
    assignment: Assignment
    runner: Runner
    reference: Reference
    mutant_seconds: float
    """A mutant that runs for longer is taken to loop for ever."""

    def attempt(self, case: AuditCase) -> AuditResult:
        exercise, kind = case.entry.exercise, case.kind
        tests = _tests_of(self.assignment.masters[case.notebook], exercise)
        job = self._job(case, {test.name for test in tests})
        try:
            run = self._run(job, exercise)
        except Abandoned as error:
            return AuditResult({FIRST_MEASURES[kind]: kind is not AnswerKind.RIGHT}, [str(error)])
        lost = self._losses(case.notebook, run)
        if kind is AnswerKind.RIGHT:
            return self._on_right_answer(job, run, lost)
        own = [lost[test.name] for test in tests if test.name in lost]
        paid = [name for name, v in run.verdicts.items() if v.answer == exercise and v.score]
        if kind is AnswerKind.UNWRITTEN:
            paid = [f"it gets points from {n}" for n in paid if self._uses_answer(case, n)]
            return AuditResult({Measure.UNWRITTEN: not paid}, paid)
        result = AuditResult({FIRST_MEASURES[kind]: bool(own)})
        if kind is AnswerKind.MISTAKES and own and any(test.code for test in tests):
            entry, named = case.entry, {verdict.mistake for verdict in own}
            result.met[Measure.CONTAINED] = len(own) == len(lost)
            if entry.zero:
                result.met[Measure.ZERO] = not paid
            # A constant has no cause to name.
            if not entry.zero or STAND_IN in named:
                result.met[Measure.NAMED] = entry.zero or entry.name in named
            result.details = [f"lost marks in {', '.join(lost)}; recognised as {named}"]
        return result

    def _run(self, job: Job, exercise: str) -> Run:
        if rerunner := self.runner.rerunner(job):
            return rerunner.run(job, [cell.grade_id for cell in job.cells].index(exercise))
        return self.runner.run(job)

    def _uses_answer(self, case: AuditCase, test: str) -> bool:
        """Return whether a test reads the answer. It may lie beneath it and be about another."""
        reads = names_in(self.assignment.whole_tests[case.notebook][test]).reads
        return bool(reads & self.assignment.defines[case.notebook][case.entry.exercise])

    def _job(self, case: AuditCase, tests: set[str]) -> Job:
        entry, notebook, kind = case.entry, case.notebook, case.kind
        cells = filled_in(self.assignment, notebook, {entry.exercise: entry.source})
        if not self.assignment.conventions.runs_cells_as_written:
            # A picture calls the answer, and a mistaken one may spoil what a later exercise needs.
            is_mistake = kind is AnswerKind.MISTAKES
            cells = without_experiments(cells) if is_mistake else without_display(cells)
        job = self.reference.job(notebook, cells, self.reference.jobs[notebook].deps)
        job.seed, job.shown = case.seed, False
        verdicts = self.reference.runs[notebook].verdicts
        if kind is AnswerKind.MUTANTS:
            job.seconds, job.explained = self.mutant_seconds, False
            job.stop_at = {name for name in tests if verdicts[name].passed}
        if kind in (AnswerKind.MUTANTS, AnswerKind.UNWRITTEN):
            own = {name for name in tests if verdicts[name].answer == entry.exercise}
            wanted = {entry.exercise, *(tests if kind is AnswerKind.MUTANTS else own)}
            last = max(i for i, cell in enumerate(cells) if cell.grade_id in wanted)
            job.cells = [c for c in cells[: last + 1] if not c.is_test or c.grade_id in tests]
        return job

    def _losses(self, notebook: str, run: Run) -> dict[str, Verdict]:
        """Return the verdicts of the tests that gave less than they give the reference."""
        lost = {}
        for test in self.assignment.masters[notebook].tests:
            if verdict := run.verdicts.get(test.name):
                reference = self.reference.runs[notebook].verdicts[test.name]
                if verdict.passed < reference.passed or verdict.score < reference.score - 1e-9:
                    lost[test.name] = verdict
        return lost

    def _on_right_answer(self, job: Job, run: Run, lost: dict[str, Verdict]) -> AuditResult:
        details = [f"{name}: {detail}" for name, each in lost.items() for detail in each.details]
        # The visible check is part of fairness: it must not call a right answer wrong.
        checked = {test.name for test in self.assignment.masters[job.notebook].tests if test.code}
        outputs = [o for c in job.cells if c.grade_id in checked for o in run.outputs.get(c.id, [])]
        shown = [str(output.get("text")) for output in outputs]
        details += [text.strip() for text in shown if not text.startswith("✓")]
        return AuditResult({Measure.RIGHT: not lost and not details}, details)
