"""Trying known answers against the hidden tests."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from logitlab.authoring.audit.mutants import mutants
from logitlab.checks.checker import STAND_IN
from logitlab.checks.names import names_in
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import Catalogue, KnownAnswer
from logitlab.grading.reference import Reference, filled_in, without_display
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import without_experiments
from logitlab.notebook.master import Master
from logitlab.runners.job import Abandoned, Job, Run
from logitlab.runners.runner import Runner


class Kind(StrEnum):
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
    Kind.RIGHT: Measure.RIGHT,
    Kind.MISTAKES: Measure.CAUGHT,
    Kind.MUTANTS: Measure.KILLED,
    Kind.UNWRITTEN: Measure.UNWRITTEN,
}
TARGETS = {Measure.NAMED: 0.9, Measure.KILLED: 0.98}
"""The share that each measure must reach, where that isn't all."""


@dataclass(frozen=True)
class Trial:
    kind: Kind
    notebook: str
    entry: KnownAnswer
    seed: str | None = None


@dataclass
class Finding:
    met: dict[Measure, bool] = field(default_factory=dict)
    details: list[str] = field(default_factory=list)


def plan(
    assignment: Assignment, notebook: str, catalogue: Catalogue, seeds: int
) -> Iterator[Trial]:
    master = assignment.masters[notebook]
    for number in range(seeds):
        seed = f"{assignment.secrets.seed}/audit/{number}" if number else None
        yield from (Trial(Kind.RIGHT, notebook, entry, seed) for entry in catalogue.right)
    yield from (Trial(Kind.MISTAKES, notebook, entry) for entry in catalogue.mistakes)
    tested = {test.answer for test in master.tests}
    for stub in assignment.released[notebook]:
        answer = stub.grade_id
        # A plain test may cover several answers, but none that only a person marks.
        is_covered = assignment.is_plain and not stub.is_manual
        if answer not in master.answers or not (answer in tested or is_covered):
            continue
        if assignment.is_plain:
            yield Trial(Kind.UNWRITTEN, notebook, KnownAnswer(answer, "left as it is", stub.source))
        for description, source in _mutants_of(master, answer).items():
            if (answer, description) not in catalogue.equivalent:
                yield Trial(Kind.MUTANTS, notebook, KnownAnswer(answer, description, source))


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

    def attempt(self, trial: Trial) -> Finding:
        job = self._job(trial)
        try:
            run = self.runner.run(job)
        except Abandoned as error:
            return Finding({FIRST_MEASURES[trial.kind]: trial.kind is not Kind.RIGHT}, [str(error)])
        lost = self._losses(trial.notebook, run)
        if trial.kind is Kind.RIGHT:
            return self._on_right_answer(job, run, lost)
        # Asserts have no reference to stand in for an earlier answer, so any of them can catch it.
        exercise, is_plain = trial.entry.exercise, self.assignment.is_plain
        own = [verdict for verdict in lost.values() if is_plain or verdict.answer == exercise]
        paid = [name for name, v in run.verdicts.items() if v.answer == exercise and v.score]
        if trial.kind is Kind.UNWRITTEN:
            paid = [name for name in paid if self._uses_answer(trial, name)]
            return Finding(
                {Measure.UNWRITTEN: not paid}, [f"it gets points from {n}" for n in paid]
            )
        finding = Finding({FIRST_MEASURES[trial.kind]: bool(own)})
        if trial.kind is Kind.MISTAKES and own and not is_plain:
            entry, named = trial.entry, {verdict.mistake for verdict in own}
            finding.met[Measure.CONTAINED] = len(own) == len(lost)
            if entry.zero:
                finding.met[Measure.ZERO] = not paid
            # A constant has no cause to name.
            if not entry.zero or STAND_IN in named:
                finding.met[Measure.NAMED] = entry.zero or entry.name in named
            finding.details = [f"lost marks in {', '.join(lost)}; recognised as {named}"]
        return finding

    def _uses_answer(self, trial: Trial, test: str) -> bool:
        """A test may lie beneath one answer and be about an earlier one."""
        master = self.assignment.masters[trial.notebook]
        reads = names_in(self.assignment.whole_tests[trial.notebook][test]).reads
        return bool(reads & self.assignment.defines[master.name][trial.entry.exercise])

    def _job(self, trial: Trial) -> Job:
        entry, assignment = trial.entry, self.assignment
        cells = filled_in(assignment, trial.notebook, {entry.exercise: entry.source})
        if not assignment.is_plain:
            # A picture calls the answer, and a mistaken one may spoil what a later exercise needs.
            is_mistake = trial.kind is Kind.MISTAKES
            cells = without_experiments(cells) if is_mistake else without_display(cells)
        job = self.reference.job(trial.notebook, cells, self.reference.jobs[trial.notebook].deps)
        job.seed = trial.seed
        if trial.kind is Kind.MUTANTS:
            tests = assignment.masters[trial.notebook].tests
            own = {t.name for t in tests if assignment.is_plain or t.answer == entry.exercise}
            last = max((i for i, cell in enumerate(cells) if cell.grade_id in own), default=0)
            job.cells = [c for c in cells[: last + 1] if not c.is_test or c.grade_id in own]
            job.seconds, job.explained = self.mutant_seconds, False
        return job

    def _losses(self, notebook: str, run: Run) -> dict[str, Verdict]:
        """The tests that gave less than they give the reference."""
        lost = {}
        for test in self.assignment.masters[notebook].tests:
            if verdict := run.verdicts.get(test.name):
                reference = self.reference.runs[notebook].verdicts[test.name]
                if verdict.passed < reference.passed or verdict.score < reference.score - 1e-9:
                    lost[test.name] = verdict
        return lost

    def _on_right_answer(self, job: Job, run: Run, lost: dict[str, Verdict]) -> Finding:
        details = [f"{name}: {detail}" for name, each in lost.items() for detail in each.details]
        if not self.assignment.is_plain:
            # The visible check is part of fairness: it must not call a right answer wrong.
            outputs = [o for c in job.cells if c.is_test for o in run.outputs.get(c.id, [])]
            shown = [str(output.get("text")) for output in outputs]
            details += [text.strip() for text in shown if not text.startswith("✓")]
        return Finding({Measure.RIGHT: not lost and not details}, details)
