"""Running a notebook in a real Jupyter kernel, with its tests beside the student's code.

That suits a plain assignment. Tests with criteria lose their secrecy, so they come here only on a
system that can't fork, where nothing is isolated anyway.
"""

import contextlib
import inspect
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from logitlab.checks.watch import seed_generators
from logitlab.course.assignment import Assignment
from logitlab.marking.kernel import VERDICT_KEY
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import Cell, Output
from logitlab.notebook.master import Test
from logitlab.runners.course_copy import course_files
from logitlab.runners.execution import Execution
from logitlab.runners.job import Job
from logitlab.runners.sandbox.isolation import Isolation, NoKernel
from logitlab.runners.sandbox.kernel import Kernel
from logitlab.runners.sandbox.kernel_setup import KernelSettings, find_kernel, is_this_python
from logitlab.runners.sandbox.launch import namespace_problem
from logitlab.runners.sandbox.scratch import lay_out
from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree

if TYPE_CHECKING:
    from logitlab.runners.sandbox.pool import WarmPool

# The visible check and two attempts, to each of which the forking runner gives the whole limit.
PARTS_OF_A_TEST = 3
# Some other languages' kernels tell of a failure only on stderr, which nbgrader counts as one.
REPORT_THEIR_ERRORS = ("python", "r", "julia")
# As source, since the kernel's Python may not have logitlab.
SEEDING = f"""
import random, numpy as np, numpy.random.bit_generator as entropy
{inspect.getsource(seed_generators)}
seed_generators(0)
"""
SECONDS_TO_SEED = 300


class KernelExecution(Execution):
    def __init__(
        self,
        assignment: Assignment,
        job: Job,
        isolation: Isolation,
        base: Path,
        pool: "WarmPool | None",
    ) -> None:
        if isolation is Isolation.FULL and (problem := namespace_problem()):
            raise NoKernel(problem)
        super().__init__(assignment, job)
        self._isolation, self._base = isolation, base
        self._spec = find_kernel(self._master, KernelSettings.of(assignment.course.config))
        can_fork = assignment.conventions.may_use_kernel and is_this_python(self._spec)
        self._warm = pool.kernel_parent(job.notebook) if pool and can_fork else None

    def _restart(self) -> None:
        assignment, job, enter = self._assignment, self._job, self._held.enter_context
        temporary = tempfile.TemporaryDirectory(dir=self._base, ignore_cleanup_errors=True)
        scratch = Path(enter(temporary)).resolve()
        folder = self._folder = scratch / "work" / assignment.name
        lay_out(assignment, None, folder, job.deps)
        if any(test.code for test in self._master.tests):
            # Hidden tests find the course by walking up.
            write_tree(scratch, course_files(assignment, job.seed))
        self._running = enter(contextlib.ExitStack())
        self._kernel = self._running.enter_context(
            Kernel.started(self._spec, assignment, self._isolation, scratch, folder, self._warm)
        )
        if self._master.is_python:
            self._kernel.run(f"exec({SEEDING!r}, {{}})", SECONDS_TO_SEED, remembered=False)

    def _finish(self) -> None:
        self._running.close()
        # The kernel could have left a link in its folder's place.
        if os.path.realpath(self._folder) == str(self._folder):
            self._keep_files(self._folder)

    def _clock(self) -> float:
        return self._kernel.clock()

    def _run_cell(self, cell: Cell) -> None:
        test = self._test_in(cell)
        if test and not test.code:
            self._run_asserts(cell, test)
        elif test and self._job.marked:
            self._run_criteria(cell, test)
        else:
            reported = self._kernel.run(self._sources[cell.id], self._seconds)
            self.run.outputs[cell.id] = reported.outputs()

    def _run_parts(self, parts: list[str]) -> list[list[Output]]:
        deadline, outputs = self._clock() + self._seconds, []
        for part in parts:
            # A later cell could print the history, and so show the hidden part in the feedback.
            reported = self._kernel.run(part, deadline - self._clock(), remembered=False)
            warnings_only = self._spec.language.lower() in REPORT_THEIR_ERRORS
            if reported.stderr and not reported.error and ("stderr" in part or not warnings_only):
                reported.fail("AssertionError", reported.stderr, reported.stderr)
            outputs.append(reported.outputs_of_test())
            if reported.error:
                break
        return outputs

    def _run_criteria(self, cell: Cell, test: Test) -> None:
        run = self.run
        if cell.id in run.stopped:
            run.outputs[cell.id] = []
            run.verdicts[test.name] = Verdict(test.answer, stopped=run.stopped[cell.id])
            return
        whole = self._assignment.whole_tests[self._job.notebook][test.name]
        reported = self._kernel.run(whole, self._seconds * PARTS_OF_A_TEST)
        if VERDICT_KEY not in reported.metadata:
            cause = reported.error["traceback"][-1] if reported.error else ""
            raise CourseError(f"The test of {test.answer} didn't finish: {cause}")
        run.verdicts[test.name] = TypeAdapter(Verdict).validate_python(
            reported.metadata[VERDICT_KEY]
        )
        run.outputs[cell.id] = [each for each in reported.outputs() if "text" in each]
