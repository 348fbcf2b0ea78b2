"""Trying known answers against the hidden tests."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from logitlab.authoring.audit.mutants import mutants
from logitlab.checks.checker import STAND_IN
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import Catalogue, KnownAnswer
from logitlab.grading.job import Job, Runner
from logitlab.grading.reference import filled_in, without_display
from logitlab.notebook.cells import without_experiments

MUTANT_SECONDS = 10


class Kind(StrEnum):
    RIGHT = "right"
    MISTAKES = "mistakes"
    MUTANTS = "mutants"


class Measure(StrEnum):
    RIGHT = "Right answers given full marks"
    CAUGHT = "Mistakes that lose marks"
    CONTAINED = "Of those, on their own exercise only"
    NAMED = "Of those, with the hint that names them"
    ZERO = "Stand-ins and constants given nothing"
    KILLED = "Mutants killed"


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
    for answer in dict.fromkeys(test.answer for test in master.tests):
        for description, source in mutants(master.answers[answer]).items():
            if (answer, description) not in catalogue.equivalent:
                yield Trial(Kind.MUTANTS, notebook, KnownAnswer(answer, description, source))


def attempt(assignment: Assignment, runner: Runner, trial: Trial) -> Finding:
    entry = trial.entry
    cells = filled_in(assignment, trial.notebook, {entry.exercise: entry.source})
    # A picture calls the answer, and a mistaken one may spoil what a later exercise needs.
    cells = without_experiments(cells) if trial.kind is Kind.MISTAKES else without_display(cells)
    job = Job(trial.notebook, cells, seed=trial.seed)
    if trial.kind is Kind.MUTANTS:
        own = {
            t.name for t in assignment.masters[trial.notebook].tests if t.answer == entry.exercise
        }
        last = max(index for index, cell in enumerate(cells) if cell.grade_id in own)
        job.cells = [c for c in cells[: last + 1] if not c.is_test or c.grade_id in own]
        job.seconds = MUTANT_SECONDS
    run = runner.run(job)
    verdicts = run.verdicts
    lost = {name: verdict for name, verdict in verdicts.items() if not verdict.passed}
    details = [f"{name}: {detail}" for name, verdict in lost.items() for detail in verdict.details]
    if trial.kind is Kind.RIGHT:
        # The visible check is part of fairness: it must not call a right answer wrong.
        shown = [str(o.get("text")) for c in cells if c.is_test for o in run.outputs.get(c.id, [])]
        details += [text.strip() for text in shown if not text.startswith("✓")]
        return Finding({Measure.RIGHT: not lost and not details}, details)

    own_losses = [verdict for verdict in lost.values() if verdict.answer == entry.exercise]
    if trial.kind is Kind.MUTANTS:
        return Finding({Measure.KILLED: bool(own_losses)})
    finding = Finding({Measure.CAUGHT: bool(own_losses)})
    if own_losses:
        named = {verdict.mistake for verdict in own_losses}
        finding.met[Measure.CONTAINED] = len(own_losses) == len(lost)
        if entry.zero:
            scores = [each.score for each in verdicts.values() if each.answer == entry.exercise]
            finding.met[Measure.ZERO] = not any(scores)
        # A constant has no cause to name.
        if not entry.zero or STAND_IN in named:
            finding.met[Measure.NAMED] = entry.zero or entry.name in named
        finding.details = [f"lost marks in {', '.join(lost)}; recognised as {named}"]
    return finding
