"""Running a notebook in a confined process, and marking it from outside."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from functools import partial

from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB
from logitlab.grading.job import Abandoned, Job, Run
from logitlab.marking.verdict import Judge
from logitlab.notebook.cells import EXPERIMENT, Cell
from logitlab.notebook.names import definitions_in, only_defines
from logitlab.sandbox.isolation import Isolation
from logitlab.sandbox.pool import WarmPool
from logitlab.sandbox.process import Process, Stopped

# Once one cell has been stopped, given cells get this share of the time limit.
GIVEN_CELL_SHARE = 1 / 20
# All of a notebook's cells, restarts included, get this many times the limit for one.
NOTEBOOK_ALLOWANCE = 15
MAX_RESTARTS = 50
MAX_OUTPUT_BYTES = 20 * MB


@dataclasses.dataclass
class ForkRunner:
    assignment: Assignment
    pool: WarmPool

    @classmethod
    @contextlib.contextmanager
    def started(cls, assignment: Assignment, isolation: Isolation) -> Iterator["ForkRunner"]:
        with WarmPool.started(assignment, isolation) as pool:
            yield cls(assignment, pool)

    def run(self, job: Job) -> Run:
        with contextlib.ExitStack() as held:
            execution = Execution(self.assignment, self.pool, job, held)
            execution.start()
            if job.marked:
                execution.mark()
        return execution.run


class Execution:
    """One job, over as many restarts as it takes."""

    def __init__(
        self, assignment: Assignment, pool: WarmPool, job: Job, held: contextlib.ExitStack
    ) -> None:
        self._assignment, self._pool, self._job, self._held = assignment, pool, job, held
        self._seconds = job.seconds or assignment.limits.seconds
        self._sources = {cell.id: cell.source for cell in job.cells}
        """What is still run of each cell."""
        self._snapshots: dict[str, Process] = {}
        """By test, the process that holds the notebook's state at that cell."""
        self.run = Run()

    def start(self) -> None:
        """Run the cells in a new sandbox, as often as one of them has to be stopped."""
        self._began, job = time.monotonic(), self._job
        for _ in range(MAX_RESTARTS):
            self._held.close()
            self._sandbox = self._held.enter_context(self._pool.sandbox(job.notebook, job.deps))
            self.run.outputs = dict(self._pool.leading_outputs[job.notebook])
            if self._run_cells():
                return
        raise Abandoned(f"The notebook hung or crashed {MAX_RESTARTS} times.")

    def _run_cells(self) -> bool:
        """False where a cell was stopped, so that the notebook must be started again."""
        run, self._snapshots = self.run, {}
        room, allowance = MAX_OUTPUT_BYTES, NOTEBOOK_ALLOWANCE * self._seconds
        for cell in [c for c in self._job.cells if c.is_code and c.id not in run.outputs]:
            if time.monotonic() - self._began > allowance:
                raise Abandoned(f"Its cells ran for over {allowance:g} s in all.")
            try:
                self._run_cell(cell)
            except Stopped as reason:
                # A right function shouldn't be lost with the slow trial run beneath it.
                kept = definitions_in(cell.source, with_calls=False)
                self._sources[cell.id] = "" if cell.id in run.stopped else "\n".join(kept)
                run.stopped.setdefault(cell.id, str(reason))
                return False
            room -= len(repr(run.outputs[cell.id]))
            if room < 0:
                run.outputs[cell.id] = []
        return True

    def _run_cell(self, cell: Cell) -> None:
        sandbox, notebook, seconds = self._sandbox, self._sandbox.notebook, self._seconds
        # Forking is the costliest step, so tests share one state until a cell may alter it.
        waiting = [test for test, process in self._snapshots.items() if process is notebook]
        if waiting and _may_alter_objects(cell):
            self._snapshots |= dict.fromkeys(waiting, sandbox.snapshot(notebook, seconds))
            notebook.ask("drop_bookmarks", seconds=seconds)
        self.run.outputs[cell.id] = sandbox.run_cell(
            self._sources[cell.id], self._seconds_for(cell)
        )
        if cell.id in self.run.stopped and (cell.is_answer or cell.is_test):
            notebook.ask("remember", cell.source, seconds=seconds)
        if cell.is_test and self._job.marked:
            notebook.ask("bookmark", cell.grade_id, seconds=seconds)
            self._snapshots[cell.grade_id] = notebook

    def _seconds_for(self, cell: Cell) -> float:
        """Given cells earn nothing, so one endless loop needn't be waited for in each of them."""
        if cell.is_editable or not self.run.stopped:
            return self._seconds
        return max(self._seconds * GIVEN_CELL_SHARE, min(self._seconds, 1))

    def mark(self) -> None:
        master, secrets = self._assignment.masters[self._job.notebook], self._assignment.secrets
        judge = Judge(master, dataclasses.replace(secrets, seed=self._job.seed or secrets.seed))
        self._sandbox.begin_tests()
        sessions = {
            test: partial(self._sandbox.session, snapshot, test, self._seconds)
            for test, snapshot in self._snapshots.items()
        }
        self.run.verdicts |= judge.verdicts(self._job.cells, sessions)


def _may_alter_objects(cell: Cell) -> bool:
    """A cell that merely binds names can't: each test is given back the names that it saw."""
    return EXPERIMENT in cell.tags or cell.is_editable and not only_defines(cell.source)
