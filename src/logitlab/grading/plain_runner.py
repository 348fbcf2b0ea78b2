"""For a plain assignment: the fast runner, and a real kernel where that would cost marks."""

import contextlib
import copy
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.grading.reference import reference_runs
from logitlab.marking.asserts import excuse_last_value
from logitlab.runners.job import Abandoned, Job, Run, Runner
from logitlab.runners.sandbox.isolation import Isolation, NoKernel


class PlainRunner:
    def __init__(
        self, assignment: Assignment, fast: Runner | None, isolation: Isolation, base: Path
    ) -> None:
        """Runs the references, which tell what each notebook needs. `base` is for kernels."""
        self._assignment, self._fast, self._isolation = assignment, fast, isolation
        self._base = base
        self._in_kernel: set[str] = set()
        runs = reference_runs(assignment, self._run_reference)
        self._references = {job.notebook: (job, run) for job, run in runs}

    def run(self, job: Job) -> Run:
        reference, known = self._references[job.notebook]
        if job == reference:
            return copy.deepcopy(known)
        if not self._fast or job.notebook in self._in_kernel:
            return self._run_in_kernel(job)
        run = self._fast.run(job)
        if run.lacked and _lost_marks(run):
            # Without a kernel, `lacked` stays set, and a person is told.
            with contextlib.suppress(Abandoned, NoKernel):
                again = self._run_in_kernel(job)
                return again if _score(again) >= _score(run) else run
        return run

    def _run_reference(self, job: Job) -> Run:
        run = None
        if self._fast and self._assignment.masters[job.notebook].is_python:
            with contextlib.suppress(Abandoned):
                run = _excused(job, self._fast.run(job))
        if run and not _lost_marks(run):
            return run
        try:
            again = _excused(job, self._run_in_kernel(job))
        except NoKernel:
            # A master may simply have no solution to some test.
            if run and not run.lacked:
                return run
            raise
        if run and _score(again) <= _score(run):
            return run
        self._in_kernel.add(job.notebook)
        return again

    def _run_in_kernel(self, job: Job) -> Run:
        # The usual class needs no kernel, and doesn't wait for these libraries to load.
        from logitlab.runners.kernel import KernelRunner

        return KernelRunner(self._assignment, self._isolation, self._base).run(job)


def _excused(job: Job, reference: Run) -> Run:
    for cell in filter(lambda cell: cell.is_test, job.cells):
        verdict = reference.verdicts[cell.grade_id]
        excuse_last_value(verdict, verdict, cell.points)
    return reference


def _score(run: Run) -> float:
    return sum(verdict.score for verdict in run.verdicts.values())


def _lost_marks(run: Run) -> bool:
    return not all(verdict.passed for verdict in run.verdicts.values())
