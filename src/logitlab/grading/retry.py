"""The first stage of trying again: other versions of a notebook that lost marks.

The second stage, other versions of one test, is in `marking/judge.py`.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from logitlab.course.assignment import Assignment
from logitlab.grading.causes import CauseFinder
from logitlab.grading.rearrange import Arrangement, with_last_definitions, without_stray_lines
from logitlab.runners.job import Abandoned, Job, Run
from logitlab.runners.runner import Runner
from logitlab.runners.sandbox.isolation import NoKernel


def run_and_retry(runner: Runner, job: Job) -> tuple[Run, dict[str, str]]:
    """Return the run with each test's best verdict, and by test, the changes that it took."""
    run = _or_in_kernel(runner, job, _run_and_explain(runner, job))
    improved: dict[str, str] = {}
    # Python can compile a longer expression than it can write out again.
    with contextlib.suppress(Abandoned, RecursionError):
        for version in _other_versions(runner.assignment, job, run):
            rewritten = {cell.grade_id for cell in version.cells if cell not in job.cells}
            other = replace(job, cells=version.cells, shown=False)
            again = _or_in_kernel(runner, other, runner.run(other))
            for name, verdict in again.verdicts.items():
                if verdict.score > run.verdicts[name].score:
                    # Line numbers count in another text than the student's cell.
                    lines = [] if verdict.answer in rewritten else verdict.lines
                    run.verdicts[name] = replace(verdict, lines=lines)
                    improved[name] = " and ".join(dict.fromkeys(version.changes))
    return run, improved


def _other_versions(assignment: Assignment, job: Job, run: Run) -> Iterator[Arrangement]:
    """Yield the notebook as its student may have meant it to run."""
    lost = run.lost
    if not (lost and assignment.masters[job.notebook].is_python):
        return
    as_handed_in = Arrangement(job.cells)
    last = with_last_definitions(as_handed_in, assignment, job.notebook, run, lost)
    for start in [as_handed_in, last] if last.changes else [as_handed_in]:
        version = without_stray_lines(start, run, lost)
        if version.changes:
            yield version


def _run_and_explain(runner: Runner, job: Job) -> Run:
    """Run a notebook, and find out why its asserts fail. A test with criteria explains itself."""
    rerunner = runner.rerunner(job)
    if not rerunner or any(test.code for test in runner.assignment.masters[job.notebook].tests):
        return runner.run(job)
    with contextlib.closing(rerunner):
        run = rerunner.run(job)
        if run.lost and not run.lacked:
            # The marks are settled, and nothing that goes wrong with a hint may cost them.
            with contextlib.suppress(Exception):
                CauseFinder(rerunner, job, run).explain()
    return run


def _or_in_kernel(runner: Runner, job: Job, run: Run) -> Run:
    """Return this run, or one in a kernel if it lost marks for want of one."""
    if run.lacked and run.lost:
        # Without a kernel, `lacked` stays set, and a person is told.
        with contextlib.suppress(Abandoned, NoKernel):
            in_kernel = runner.run(replace(job, in_kernel=True))
            return in_kernel if in_kernel.score >= run.score else run
    return run
