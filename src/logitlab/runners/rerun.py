"""Running a notebook again with other code in one cell, from the state before that cell."""

import contextlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from logitlab.course.assignment import Assignment
from logitlab.notebook.cells import Cell, Output
from logitlab.runners.fork import ForkExecution
from logitlab.runners.job import Job, Run
from logitlab.runners.sandbox.pool import WarmPool
from logitlab.runners.sandbox.process import Process, Stopped
from logitlab.runners.sandbox.sandbox import Sandbox

# Cells that take less than this are run again, which spares most notebooks every fork.
SECONDS_WORTH_A_CHECKPOINT = 0.5
MOST_CHECKPOINTS = 8


@dataclass
class Checkpoint:
    """A waiting process that has run `cells`. It is of use while the files are as they were."""

    process: Process
    cells: list[Cell]
    outputs: dict[str, list[Output]]
    files: dict[str, tuple[int, int]]


class Rerunner:
    """Runs jobs in forks, and keeps the last one's sandbox until it is closed or a worker ends."""

    _sandbox: Sandbox

    def __init__(self, assignment: Assignment, pool: WarmPool) -> None:
        self.assignment, self.pool, self._held = assignment, pool, contextlib.ExitStack()
        self._checkpoints: list[Checkpoint] = []
        self._notebook = ""

    def close(self) -> None:
        self._checkpoints = []
        self._held.close()

    def run_once(self, job: Job) -> Run:
        """Run a job from the top, and keep nothing."""
        self.close()
        return ForkExecution(self.assignment, job, self.pool).execute()

    def run(self, job: Job, start: int | None = None) -> Run:
        """Run a job from the top, or with `start`, from as near above that cell as can be.

        The tests above `start` may then have no verdict.
        """
        return _Execution(self, job, start).execute()

    def ask(self, job: Job, start: int, request: str, *arguments: Any) -> tuple[Any, float]:
        """Ask a process that has run the cells above `start`. Return its reply and the time taken.

        The reply is None where it gave none in time.
        """
        spent = self.run(replace(job, cells=job.cells[:start]), start).total_seconds
        process, reply = self._sandbox.notebook, None
        began, process.interrupts = process.clock(), False
        if spent < job.total_seconds:
            with contextlib.suppress(Stopped):
                reply = process.ask(request, *arguments, seconds=job.total_seconds - spent)
        return reply, spent + process.clock() - began

    def open(self, job: Job, start: int | None) -> tuple[Sandbox, dict[str, list[Output]]]:
        """Return the sandbox for a run, and the outputs of the cells that it has run already."""
        above = job.cells[: start or 0]
        usable = [each for each in self._checkpoints if each.cells == above[: len(each.cells)]]
        if usable and start is not None and job.notebook == self._notebook:
            self._sandbox.end_all_but([each.process for each in self._checkpoints])
            latest = max(usable, key=lambda each: len(each.cells))
            if latest.files == _files_in(self._sandbox.scratch):
                with contextlib.suppress(Stopped):
                    self._sandbox.resume(latest.process)
                    return self._sandbox, latest.outputs
        self.close()
        self._notebook = job.notebook
        self._sandbox = self._held.enter_context(self.pool.sandbox(job.notebook, job.deps))
        return self._sandbox, {}

    def save(self, cells: list[Cell], outputs: dict[str, list[Output]], seconds: float) -> None:
        """Keep the present state, unless a fork would differ from it."""
        sandbox, kept = self._sandbox, self._checkpoints
        if any(each.cells == cells for each in kept) or not sandbox.can_be_copied(seconds):
            return
        process = sandbox.snapshot(sandbox.notebook, seconds)
        kept.append(Checkpoint(process, cells, dict(outputs), _files_in(sandbox.scratch)))
        while len(kept) > MOST_CHECKPOINTS or sandbox.hold_much_memory(e.process for e in kept):
            kept.pop(0).process.close()


class _Execution(ForkExecution):
    def __init__(self, rerunner: Rerunner, job: Job, start: int | None) -> None:
        super().__init__(rerunner.assignment, job, rerunner.pool)
        self._rerunner, self._start, self._saved_at = rerunner, start, 0.0

    def _open_sandbox(self) -> Sandbox:
        sandbox, outputs = self._rerunner.open(self._job, self._start)
        self.run.outputs |= outputs
        return sandbox

    def _run_cell(self, cell: Cell) -> None:
        above = self._job.cells[: self._job.cells.index(cell)]
        now = self.run.total_seconds
        is_due = cell.is_answer and now - self._saved_at > SECONDS_WORTH_A_CHECKPOINT
        if is_due if self._start is None else len(above) == self._start:
            self._rerunner.save(above, self.run.outputs, self._seconds)
            self._saved_at = now
        super()._run_cell(cell)

    def _leave_sandbox(self) -> None:
        if self._start is None and self._passes_files_on:
            super()._leave_sandbox()
            self._rerunner.close()


def _files_in(folder: Path) -> dict[str, tuple[int, int]]:
    """Return each file's size and time. A folder counts only by its name."""
    found = {}
    for parent, _, names in os.walk(folder):
        found[parent] = 0, 0
        for path in (os.path.join(parent, name) for name in names):
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                found[path] = status.st_size, status.st_mtime_ns
    return found
