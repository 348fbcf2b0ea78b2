"""Auditing an assignment, and saying how its tests did."""

import sys
import time

from rich.table import Table

from logitlab.authoring.audit.trials import (
    TARGETS,
    AnswerKind,
    AuditCase,
    Auditor,
    AuditResult,
    Measure,
    plan,
)
from logitlab.course.catalogue import read_catalogue
from logitlab.course.folder import Course
from logitlab.grading.prepare import prepare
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
    only: AnswerKind | None = None,
    exercise: str | None = None,
) -> bool:
    """Print each shortfall as it is found, and then a table. Return whether all targets are met."""
    assignment = prepare(course, name)
    if exercise and not any(exercise in master.answers for master in assignment.masters.values()):
        raise CourseError(f"{assignment.name} has no answer cell with the id {exercise!r}.")
    private = assignment.course.private
    catalogues = {key: read_catalogue(private, each) for key, each in assignment.masters.items()}
    cases = [
        case
        for notebook, catalogue in catalogues.items()
        for case in plan(assignment, notebook, catalogue, seeds)
        if only in (None, case.kind) and exercise in (None, case.entry.exercise)
    ]
    if not cases:
        print(f"{name}: there is nothing to audit.")
        return True
    with open_runner(assignment, best_isolation()) as runner:
        began = time.monotonic()
        reference = check_reference(assignment, runner)
        # A slow lesson's mutants must not all count as killed by the clock.
        seconds = max(MUTANT_SECONDS, 3 * (time.monotonic() - began))
        limit = min(seconds, assignment.limits.seconds)
        auditor = Auditor(assignment, runner, reference, limit)
        results, attempts = [], in_parallel(auditor.attempt, cases)
        for case, result in with_progress(attempts, len(cases), f"Auditing {assignment.name}"):
            results.append(result)
            _print_shortfalls(case, result)

    listed = [answer for each in catalogues.values() for answer, _ in each.equivalent]
    equivalent = listed.count(exercise) if exercise else len(listed)
    sound = _print_table(assignment.name, results, equivalent)
    if not all(each.met.get(Measure.KILLED, True) for each in results):
        print("A survivor is your solution with that one change, and it still gets full marks.")
    for notebook, run in reference.runs.items():
        for test in run.lost:
            sound = False
            print(f"Your own solution doesn't get full marks: {test} in {notebook}.ipynb")
    outdated = [entry for catalogue in catalogues.values() for entry in catalogue.outdated]
    for entry in outdated:
        print(f"Out of date in the catalogue: {entry}.")
    return sound and not outdated


def _print_table(name: str, results: list[AuditResult], equivalent: int) -> bool:
    caption = f"{equivalent} mutants that the catalogue lists as equivalent are left out."
    columns = "Measure", "Count", "Share", "Target", ""
    table = Table(*columns, title=name, caption=caption if equivalent else None)
    sound = True
    for measure in Measure:
        if met := [result.met[measure] for result in results if measure in result.met]:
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


def _print_shortfalls(case: AuditCase, result: AuditResult) -> None:
    missed = [SHORTFALLS[measure] for measure, met in result.met.items() if not met]
    if missed:
        seed = f" (extra seed {case.seed.rpartition('/')[2]})" if case.seed else ""
        print(f"{'; '.join(missed)}: {case.entry.exercise}: {case.entry.name}{seed}")
        for detail in result.details[:4]:
            print(f"    {detail}")
        sys.stdout.flush()
