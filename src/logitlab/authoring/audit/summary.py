"""Auditing an assignment, and saying how its tests did."""

import time

from rich.table import Table

from logitlab.authoring.audit.trials import TARGETS, Auditor, Finding, Kind, Measure, Trial, plan
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import read_catalogue
from logitlab.course.folder import Course
from logitlab.grading.reference import check_reference
from logitlab.runners.runner import best_isolation, open_runner
from logitlab.support.console import console, with_progress
from logitlab.support.errors import CourseError
from logitlab.support.parallel import in_parallel

MUTANT_SECONDS = 10


def audit(
    course: Course,
    name: str,
    *,
    seeds: int = 1,
    only: Kind | None = None,
    exercise: str | None = None,
) -> bool:
    """Print the table and everything that fell short. True where every target is met."""
    assignment = Assignment(course, name)
    if exercise and not any(exercise in master.answers for master in assignment.masters.values()):
        raise CourseError(f"{assignment.name} has no answer cell with the id {exercise!r}.")
    private = assignment.course.private
    catalogues = {key: read_catalogue(private, each) for key, each in assignment.masters.items()}
    trials = [
        trial
        for notebook, catalogue in catalogues.items()
        for trial in plan(assignment, notebook, catalogue, seeds)
        if only in (None, trial.kind) and exercise in (None, trial.entry.exercise)
    ]
    if not trials:
        print(f"{name}: there is nothing to audit.")
        return True
    with open_runner(assignment, best_isolation()) as runner:
        began = time.monotonic()
        reference = check_reference(assignment, runner)
        # A slow lesson's mutants must not all count as killed by the clock.
        seconds = max(MUTANT_SECONDS, 3 * (time.monotonic() - began))
        limit = min(seconds, assignment.limits.seconds)
        auditor = Auditor(assignment, runner, reference, limit)
        results = in_parallel(auditor.attempt, trials)
        findings = dict(with_progress(results, len(trials), f"Auditing {assignment.name}"))

    listed = [answer for each in catalogues.values() for answer, _ in each.equivalent]
    equivalent = listed.count(exercise) if exercise else len(listed)
    sound = _print_table(assignment.name, list(findings.values()), equivalent)
    for trial in trials:
        _print_shortfalls(trial, findings[trial])
    if not all(each.met.get(Measure.KILLED, True) for each in findings.values()):
        print("A survivor is your solution with that one change, and it still gets full marks.")
    for notebook, run in reference.runs.items():
        for test in run.lost:
            sound = False
            print(f"Your own solution doesn't get full marks: {test} in {notebook}.ipynb")
    outdated = [entry for catalogue in catalogues.values() for entry in catalogue.outdated]
    for entry in outdated:
        print(f"Out of date in the catalogue: {entry}.")
    return sound and not outdated


def _print_table(name: str, findings: list[Finding], equivalent: int) -> bool:
    caption = f"{equivalent} mutants that the catalogue lists as equivalent are left out."
    columns = "Measure", "Count", "Share", "Target", ""
    table = Table(*columns, title=name, caption=caption if equivalent else None)
    sound = True
    for measure in Measure:
        if met := [finding.met[measure] for finding in findings if measure in finding.met]:
            share, target = sum(met) / len(met), TARGETS.get(measure, 1)
            sound &= share >= target
            figures = f"{sum(met)} of {len(met)}", f"{share:.1%}", f"{target:.0%}"
            table.add_row(measure, *figures, "✓" if share >= target else "✗")
    console().print(table)
    return sound


SHORTFALLS = {
    Measure.RIGHT: "Right answer refused",
    Measure.CAUGHT: "Mistake not caught",
    Measure.CONTAINED: "Mistake costs other exercises",
    Measure.NAMED: "Mistake not named",
    Measure.ZERO: "Given credit",
    Measure.UNWRITTEN: "Points for nothing",
    Measure.KILLED: "Survivor",
}


def _print_shortfalls(trial: Trial, finding: Finding) -> None:
    missed = [SHORTFALLS[measure] for measure, met in finding.met.items() if not met]
    if missed:
        seed = f" (extra seed {trial.seed.rpartition('/')[2]})" if trial.seed else ""
        print(f"{'; '.join(missed)}: {trial.entry.exercise}: {trial.entry.name}{seed}")
        for detail in finding.details[:4]:
            print(f"    {detail}")
