"""Running an assignment before it is released: with its solutions, and left blank."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from logitlab.course.assignment import Assignment
from logitlab.grading.prepare import failures
from logitlab.grading.reference import Reference, brief, check_reference, filled_in, without_display
from logitlab.notebook.document import cell_name
from logitlab.runners.job import Abandoned, Job
from logitlab.runners.runner import Runner, best_isolation, open_runner
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, digest_tree

Trial = Callable[[Assignment, Runner], Iterable[str]]


def try_out(assignment: Assignment) -> list[str]:
    """Raise where the assignment can't be done or graded, and return any lesser faults.

    A trial is run again only when something that it depends on has changed.
    """
    solved = [cell for name in assignment.masters for cell in filled_in(assignment, name, {})]
    code = digest(f"{cell.tags}{cell.source}" for cell in solved if cell.is_code)
    trials: dict[str, tuple[Trial, str]] = {
        "cells": (_run_every_cell, digest([code, digest_tree(assignment.support)])),
        "tests": (_try_the_tests, digest([code, assignment.digest])),
    }
    if assignment.conventions.runs_cells_as_written:
        # Grading the solutions runs every cell already.
        del trials["cells"]
    course, faults = assignment.course, []
    with contextlib.ExitStack() as held:

        @cache
        def runner() -> Runner:
            print(f"{assignment.name}: trying the solutions.", flush=True)
            return held.enter_context(open_runner(assignment, best_isolation()))

        for name, (trial, state) in trials.items():
            file = f"tried/{assignment.name}/{name}.json"
            record = course.state / file
            tried = json.loads(record.read_bytes()) if record.is_file() else {}
            if tried.get("state") != state:
                tried = {"state": state, "faults": list(trial(assignment, runner()))}
                course.keep(file, json.dumps(tried).encode())
            faults += tried["faults"]
    return faults


def _run_every_cell(assignment: Assignment, runner: Runner) -> list[str]:
    """Raise for a cell that fails, also one that grading skips."""
    for name in assignment.masters:
        cells = filled_in(assignment, name, {})
        if failed := list(failures(cells, runner.run(Job(name, cells, marked=False)))):
            (first, cause), *others = failed
            also = ", ".join(cell_name(cell) for cell, _ in others)
            fault = f"{name}.ipynb, cell {cell_name(first)}: {cause}"
            raise CourseError(f"{fault}\n  Also failing: {also}" if also else fault)
    return []


def _try_the_tests(assignment: Assignment, runner: Runner) -> Iterator[str]:
    """Name the assert tests that fail the solutions, and any test that a blank notebook passes.

    Neither stops the build: a plain master may hold no solutions, or give points for running it.
    """
    reference = check_reference(assignment, runner)
    for name in assignment.masters:
        yield from _failed_solutions(name, reference)
        cells = assignment.released[name]
        as_run = cells if assignment.conventions.runs_cells_as_written else without_display(cells)
        job = reference.job(name, as_run, reference.jobs[name].deps)
        job.explained = job.shown = False
        with contextlib.suppress(Abandoned):
            verdicts = runner.run(job).verdicts
            if free := [test for test, verdict in verdicts.items() if verdict.score > 0]:
                yield (
                    f"{name}.ipynb: the untouched release earns points from {', '.join(free)}. "
                    "Make each of those use the answer, and fail where it is wrong."
                )


def _failed_solutions(name: str, reference: Reference) -> Iterator[str]:
    run = reference.runs[name]
    for cell, cause in failures(reference.jobs[name].cells, run):
        if not cell.is_test:
            yield f"{name}.ipynb, cell {cell_name(cell)}: {cause}"
    by_cause = defaultdict(list)
    for test in run.lost:
        by_cause[brief("\n".join(run.verdicts[test].details[:1]))].append(test)
    if run.lost:
        lines = [f"{', '.join(tests)}: {cause}" for cause, tests in by_cause.items()]
        count = f"{len(run.lost)} of its {len(run.verdicts)} tests"
        yield "\n  ".join([f"{name}.ipynb: your own solutions fail {count}.", *lines])
