"""Running a notebook in a confined fork of a warm process, and marking it from outside."""

import dataclasses
import re
from functools import partial

from logitlab.checks.names import only_defines
from logitlab.course.assignment import Assignment
from logitlab.marking.judge import Judge
from logitlab.notebook.cells import EXPERIMENT, PICTURE, Cell, Output
from logitlab.notebook.outputs import NO_SHELL
from logitlab.runners.execution import Execution
from logitlab.runners.job import Job
from logitlab.runners.sandbox.pool import WarmPool
from logitlab.runners.sandbox.process import Process
from logitlab.runners.sandbox.sandbox import Role, Sandbox

# Once one cell has been stopped, checks and pictures get this share of the time limit.
DISPLAY_SHARE = 1 / 20
LACKS = {
    "shell commands": re.compile(re.escape(NO_SHELL)),
    "other programs, or rights over files": re.compile(
        r"PermissionError|Operation not permitted|Permission denied|disk I/O error"
    ),
}
PRINTING_COMMAND = re.compile(r"!\s*(cat|head|ls|pwd|tail|wc)( [\w ./*'\"-]*)?")


class ForkExecution(Execution):
    def __init__(self, assignment: Assignment, job: Job, pool: WarmPool) -> None:
        super().__init__(assignment, job)
        self._pool = pool
        self._snapshots: dict[str, Process] = {}
        """By test, the process that holds the notebook's state at that cell."""

    def _restart(self) -> None:
        job, self._snapshots = self._job, {}
        self._sandbox = self._open_sandbox()
        self._sandbox.notebook.interrupts = self._assignment.conventions.interrupts_slow_cells
        if job.is_reference:
            self._sandbox.notebook.ask("start_recording")
        if not job.shown:
            self._sandbox.notebook.ask("skip_figures")
        self.run.outputs |= self._pool.leading_outputs[job.notebook]

    def _open_sandbox(self) -> Sandbox:
        return self._held.enter_context(self._pool.sandbox(self._job.notebook, self._job.deps))

    def _leave_sandbox(self) -> None:
        self._sandbox.end_processes()
        self._keep_files(self._sandbox.scratch)

    def _clock(self) -> float:
        return self._sandbox.notebook.clock()

    def _run_cell(self, cell: Cell) -> None:
        sandbox, notebook, seconds = self._sandbox, self._sandbox.notebook, self._seconds
        test = self._test_in(cell)
        # Forking is the costliest step, so tests share one state until a cell may alter it.
        waiting = [name for name, process in self._snapshots.items() if process is notebook]
        if waiting and (test and not test.code or _may_alter_objects(cell)):
            self._snapshots |= dict.fromkeys(waiting, sandbox.snapshot(notebook, seconds))
            notebook.ask("drop_bookmarks", seconds=seconds)
        if test and not test.code:
            self._run_asserts(cell, test)
            return
        role = _role(cell)
        if role is Role.DISPLAY and self.run.stopped:
            # These earn nothing, so one endless loop needn't be waited for in each of them.
            seconds = max(seconds * DISPLAY_SHARE, min(seconds, 1))
        self.run.outputs[cell.id] = sandbox.run_cell(self._sources[cell.id], seconds, role)
        if not _only_prints(cell):
            self._note_lacks(self.run.outputs[cell.id])
        if cell.id in self.run.stopped and (cell.is_answer or cell.is_test):
            notebook.ask("remember", cell.source, seconds=self._seconds)
        if test and self._job.marked:
            notebook.ask("bookmark", test.name, seconds=self._seconds)
            self._snapshots[test.name] = notebook

    def _run_parts(self, parts: list[str]) -> list[list[Output]]:
        reported = self._sandbox.run_asserts(parts, self._seconds)
        self._note_lacks([output for outputs in reported for output in outputs])
        return reported

    def _note_lacks(self, outputs: list[Output]) -> None:
        if self._assignment.conventions.may_use_kernel and not self.run.lacked:
            text = " ".join(str(each.get("text") or each.get("traceback")) for each in outputs)
            self.run.lacked = next((what for what, sign in LACKS.items() if sign.search(text)), "")

    def _mark(self) -> None:
        """Run the tests that award criteria. Asserts have been marked as they ran."""
        if not self._snapshots:
            return
        secrets = self._assignment.secrets
        secrets = dataclasses.replace(secrets, seed=self._job.seed or secrets.seed)
        judge = Judge(self._master, secrets, explains=self._job.explained)
        self._sandbox.begin_tests()
        sessions = {
            test: partial(self._sandbox.session, snapshot, test, self._seconds)
            for test, snapshot in self._snapshots.items()
        }
        self.run.verdicts |= judge.verdicts(self._job.cells, sessions)

    def _finish(self) -> None:
        self._mark()
        if self._job.is_reference:
            modules, pictures = self._sandbox.notebook.ask("recorded")
            self._pool.reuse(self._job.notebook, modules, {} if self.run.lost else pictures)
        for data in (each.get("data", {}) for shown in self.run.outputs.values() for each in shown):
            if picture := self._pool.pictures.get(data.get("image/png", "")):
                data["image/png"] = picture
        self._leave_sandbox()


def _role(cell: Cell) -> Role:
    if cell.is_editable:
        return Role.OWN
    return Role.DISPLAY if cell.is_test or {EXPERIMENT, PICTURE} & set(cell.tags) else Role.GIVEN


def _only_prints(cell: Cell) -> bool:
    """Return whether a cell holds only commands such as `!ls`, which no test can miss."""
    lines = (line.strip() for line in cell.source.splitlines())
    return all(PRINTING_COMMAND.fullmatch(line) for line in lines if line and line[0] != "#")


def _may_alter_objects(cell: Cell) -> bool:
    """Return whether a cell does more than bind names, which each test can be given back."""
    return EXPERIMENT in cell.tags or cell.is_editable and not only_defines(cell.source)
