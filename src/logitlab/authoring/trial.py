"""Doing an assignment with its own solutions before it is released, as a student and a grader."""

import contextlib
import json
from collections.abc import Callable, Iterator
from functools import cache

from logitlab.course.assignment import Assignment
from logitlab.grading.prepare import failures
from logitlab.grading.reference import brief, check_reference, filled_in, run_reference
from logitlab.notebook.document import cell_name
from logitlab.runners.job import Job
from logitlab.runners.runner import Runner, best_isolation, open_runner
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, digest_tree

Trial = Callable[[Assignment, Runner], Iterator[str]]


def try_out(assignment: Assignment) -> list[str]:
    """Raise where the assignment can't be done or graded, and return any lesser faults.

    A trial that has passed is run again only when something that it depends on has changed.
    """
    solved = [cell for name in assignment.masters for cell in filled_in(assignment, name, {})]
    code = digest(f"{cell.tags}{cell.source}" for cell in solved if cell.is_code)
    trials: list[tuple[Trial, str]] = [
        (_run_every_cell, digest([code, digest_tree(assignment.support)])),
        (_grade_solutions, digest([code, assignment.digest])),
    ]
    course, notes = assignment.course, []
    with contextlib.ExitStack() as held:

        @cache
        def runner() -> Runner:
            print(f"{assignment.name}: trying the solutions.", flush=True)
            return held.enter_context(open_runner(assignment, best_isolation()))

        for trial, state in trials:
            name = f"tried/{assignment.name}/{trial.__name__.strip('_')}.json"
            record = course.state / name
            tried = json.loads(record.read_bytes()) if record.is_file() else {}
            if tried.get("state") != state:
                tried = {"state": state, "notes": list(trial(assignment, runner()))}
                course.keep(name, json.dumps(tried).encode())
            notes += tried["notes"]
    return notes


def _run_every_cell(assignment: Assignment, runner: Runner) -> Iterator[str]:
    reference = run_reference(assignment, runner) if assignment.is_plain else None
    for name in assignment.masters:
        cells = filled_in(assignment, name, {})
        run = reference.runs[name] if reference else runner.run(Job(name, cells, marked=False))
        failed = list(failures(cells, run))
        for cell, cause in failed:
            fault = f"{name}.ipynb, cell {cell_name(cell)}: {cause}"
            # A plain lesson may show an error on purpose, or hold no solutions.
            if not assignment.is_plain:
                others = brief(", ".join(cell_name(other) for other, _ in failed[1:]))
                raise CourseError(f"{fault}. Also failing: {others}" if others else fault)
            if not cell.is_test:
                yield fault


def _grade_solutions(assignment: Assignment, runner: Runner) -> Iterator[str]:
    """A plain test that fails its solution is flagged in grading, so here it is only reported."""
    for name, run in check_reference(assignment, runner).runs.items():
        for test in run.lost:
            verdict = run.verdicts[test]
            cause = "".join(f": {brief(detail)}" for detail in verdict.details[:1])
            yield f"{name}.ipynb, cell {test}: the reference answer gets {verdict.score:g}{cause}"
