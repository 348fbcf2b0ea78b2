"""One run of a notebook, in which a cell that has to be stopped costs only itself."""

import contextlib
from abc import ABC, abstractmethod
from pathlib import Path

from logitlab.checks.names import definitions_in
from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB
from logitlab.marking import asserts
from logitlab.marking.assert_failure import describe_failure
from logitlab.notebook.cells import Cell, Output
from logitlab.notebook.master import Test
from logitlab.notebook.outputs import cleaned
from logitlab.runners.job import Abandoned, Job, Run
from logitlab.runners.sandbox.process import Interrupted, Stopped
from logitlab.support.files import list_files

# All of a notebook's cells, restarts included, get this many times the limit for one.
NOTEBOOK_ALLOWANCE = 15
MAX_RESTARTS = 50
MAX_OUTPUT_BYTES = 20 * MB
MAX_PASSED_ON = 100 * MB


class Execution(ABC):
    def __init__(self, assignment: Assignment, job: Job) -> None:
        self._assignment, self._job, self._held = assignment, job, contextlib.ExitStack()
        self._master = assignment.masters[job.notebook]
        self._seconds = job.seconds or assignment.limits.seconds
        self._tests = {test.name: test for test in self._master.tests}
        # One endless loop is waited for in each assert test that calls it.
        waits = NOTEBOOK_ALLOWANCE + sum(test.code is None for test in self._master.tests)
        self._allowance = waits * self._seconds
        self._sources = {cell.id: cell.source for cell in job.cells}
        """What is still run of each cell."""
        self.run = Run()
        is_last = job.notebook == list(assignment.masters)[-1]
        self._passes_files_on = assignment.conventions.shares_folder and not is_last

    @abstractmethod
    def _restart(self) -> None:
        """Enter a new sandbox on `_held`."""

    @abstractmethod
    def _clock(self) -> float: ...

    @abstractmethod
    def _run_cell(self, cell: Cell) -> None:
        """Set the cell's outputs, or raise `Stopped`."""

    @abstractmethod
    def _run_parts(self, parts: list[str]) -> list[list[Output]]:
        """Return the outputs of each part of an assert test, up to the first part that raises."""

    @abstractmethod
    def _finish(self) -> None:
        """Do what is left once every cell has run."""

    def execute(self) -> Run:
        """Run the cells afresh, as often as one of them has to be stopped."""
        for _ in range(MAX_RESTARTS):
            with self._held:
                self.run.outputs = {}
                self._restart()
                if self._run_cells():
                    self._finish()
                    return self.run
        raise Abandoned(f"The notebook hung or crashed {MAX_RESTARTS} times.")

    def _run_cells(self) -> bool:
        """Return False where a cell was stopped, so that the notebook must be started again."""
        run, room = self.run, MAX_OUTPUT_BYTES
        for cell in [c for c in self._job.cells if _is_run(c) and c.id not in run.outputs]:
            if run.total_seconds > self._allowance:
                raise Abandoned(f"Its cells ran for over {self._allowance:g} s in all.")
            self._seconds = min(self._seconds, self._job.total_seconds - run.total_seconds)
            if self._seconds <= 0 or self._job.stop_at.intersection(run.lost):
                break
            began = self._clock()
            try:
                self._run_cell(cell)
            except Interrupted as reason:
                run.stopped.setdefault(cell.id, str(reason))
                run.outputs[cell.id] = []
                if test := self._test_in(cell):
                    self._run_asserts(cell, test)
            except Stopped as reason:
                # A right function shouldn't be lost with the slow trial run beneath it.
                again = cell.id in run.stopped or not self._master.is_python
                kept = [] if again else definitions_in(cell.source, with_calls=False)
                self._sources[cell.id] = "\n".join(kept)
                run.stopped.setdefault(cell.id, str(reason))
                return False
            finally:
                taken = self._clock() - began
                run.seconds[cell.id] = run.seconds.get(cell.id, 0) + taken
            room -= len(repr(run.outputs[cell.id]))
            if room < 0:
                run.outputs[cell.id] = []
        return True

    def _keep_files(self, folder: Path) -> None:
        """Keep the files for later notebooks. No process may be left that could swap in a link."""
        if not self._passes_files_on:
            return
        given, room = self._assignment.support | self._job.deps, MAX_PASSED_ON
        for name, path in list_files(folder).items():
            with contextlib.suppress(OSError):
                if path.stat().st_size <= room and (new := path.read_bytes()) != given.get(name):
                    self.run.written[name] = new
                    room -= len(new)

    def _test_in(self, cell: Cell) -> Test | None:
        from_header_or_footer = Test(cell.grade_id, "", cell.points, None)
        return self._tests.get(cell.grade_id, from_header_or_footer) if cell.is_test else None

    def _run_asserts(self, cell: Cell, test: Test) -> None:
        run, reported = self.run, []
        if not (stopped := run.stopped.get(cell.id, "")):
            reported = self._run_parts(asserts.parts(self._assignment, self._job.notebook, cell))
        lenient = test.name in self._job.lenient_tests
        verdict = run.verdicts[test.name] = asserts.verdict(test, reported, stopped, lenient)
        if verdict.error and self._job.explained:
            notebook = self._job.notebook
            verdict.reason = describe_failure(
                self._assignment, notebook, cell, test.answer, reported
            )
        run.outputs[cell.id] = cleaned(reported[0] if reported else [])


def _is_run(cell: Cell) -> bool:
    """Whether a cell is run. A test always is, as it would otherwise have no mark."""
    return cell.is_code and (cell.is_test or "skip-execution" not in cell.tags)
