"""One run of one notebook: the confined process, its snapshots and the tests' way in."""

import contextlib
import enum
import marshal
import os
import signal
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import psutil

from logitlab.course.limits import MB, Limits
from logitlab.marking.asserts import error_in
from logitlab.notebook.cells import Output, as_dict
from logitlab.notebook.outputs import cleaned
from logitlab.runners.sandbox.process import CRASHED, Process, Stopped
from logitlab.runners.sandbox.usage import TOO_MUCH_MEMORY, Usage
from logitlab.support.errors import CourseError


class Role(enum.Enum):
    OWN = "the student's"
    GIVEN = "the course's, and later cells may need what it sets"
    DISPLAY = "a visible check, a picture or an experiment"


class Sandbox:
    def __init__(self, parent: Process, scratch: Path, limits: Limits) -> None:
        self._parent, self.scratch, self._limits = parent, scratch, limits
        self._snapshots: list[Process] = []
        self._testers: dict[Process, Process] = {}
        """By snapshot, the copy of it that is probed."""

    def __enter__(self) -> "Sandbox":
        limits = self._limits
        try:
            self.notebook = self._parent.fork(new_group=True)
            self.notebook.ask("confine", self.scratch, limits.memory_mb * MB, limits.file_mb * MB)
        except Stopped:
            raise CourseError("A confined process couldn't be started.") from None
        self._group, self._snapshots = self.notebook.pid, [self.notebook]
        self._usage = Usage(self._group, self.scratch, limits)
        self.notebook.check_usage = self._usage.check_usage
        return self

    def end_processes(self) -> None:
        self._parent.ask("reap")

    def __exit__(self, *_: object) -> None:
        self.end_processes()
        for process in self._snapshots:
            process.close()

    def run_cell(self, source: str, seconds: float, role: Role) -> list[Output]:
        """Return a cell's outputs. Raise `Stopped` if it leaves too much memory or disk in use."""
        usage, pid = self._usage, self.notebook.pid
        before = usage.share_of_memory(pid) if role is Role.DISPLAY else 0
        outputs = cleaned(self.notebook.ask("cell", source, role is not Role.OWN, seconds=seconds))
        if role is Role.OWN:
            usage.inspect()
        else:
            usage.inspect_files()
        ran_out = any(output.get("ename") == "MemoryError" for output in outputs)
        # A visible check catches the error of an answer that fills the memory.
        filled = role is Role.DISPLAY and usage.share_of_memory(pid) - before > 1 / 4
        if filled or ran_out and usage.holds_much_memory(pid):
            raise Stopped(TOO_MUCH_MEMORY)
        return outputs

    def run_asserts(self, parts: list[str], seconds: float) -> list[list[Output]]:
        """Return each part's outputs, as they were reported, up to the first part that raises."""
        deadline = self.notebook.clock() + seconds
        reported: list[list[Output]] = []
        for part in parts:
            reply = self.notebook.ask("test", part, seconds=deadline - self.notebook.clock())
            if not isinstance(reply, list):
                raise Stopped(CRASHED)
            reported.append([as_dict(output) for output in reply])
            if error := error_in(reported[-1]):
                if error.get("ename") == "MemoryError":
                    raise Stopped(TOO_MUCH_MEMORY)
                break
        self._usage.inspect_files()
        return reported

    def snapshot(self, process: Process, seconds: float) -> Process:
        self._snapshots.append(process.fork(seconds=seconds))
        self._usage.own_processes += 1
        return self._snapshots[-1]

    def can_be_copied(self, seconds: float) -> bool:
        """Return whether forks of the notebook would each run as it would itself.

        They would lack its threads and other processes, and share its place in an open file.
        """
        try:
            files = psutil.Process(self.notebook.pid).open_files()
        except psutil.Error:
            return False
        if any(Path(each.path).is_relative_to(self.scratch.parent) for each in files):
            return False
        is_alone = self.notebook.ask("is_alone", seconds=seconds) is True
        return is_alone and not self.hold_much_memory([self.notebook])

    def hold_much_memory(self, processes: Iterable[Process]) -> bool:
        return sum(self._usage.share_of_memory(each.pid) for each in processes) > 1 / 2

    def end_all_but(self, kept: list[Process]) -> None:
        for process in {*self._snapshots} - {*kept}:
            process.close()
        self._snapshots = list(kept)
        self._keep_only_waiting()
        self._parent.ask("collect_children")

    def resume(self, snapshot: Process) -> None:
        """Make a copy of this snapshot the notebook."""
        snapshot.ask("collect_children", seconds=self._limits.seconds)
        self.notebook = self.snapshot(snapshot, self._limits.seconds)
        # The student's process reported this id, and the grader may send it a signal.
        if self.notebook.pid not in self._usage.members():
            raise Stopped(CRASHED)

    def begin_tests(self) -> None:
        self._usage.make_room_for_tests()

    @contextlib.contextmanager
    def session(
        self, snapshot: Process, test: str, seconds: float, *, fresh: bool = False
    ) -> Iterator["Probing"]:
        """Probe a copy of a snapshot, which serves further tests until one ruins it."""
        probing = Probing(snapshot, seconds)
        if fresh:
            self._dismiss_testers(self._testers.keys() & {snapshot})
        try:
            probing.process = self._copy_of(snapshot, seconds)
            probing.process.ask("rewind", test, seconds=seconds)
        except Stopped as reason:
            probing.stopped = str(reason)
        yield probing
        if probing.stopped or self._usage.holds_much_memory(probing.process.pid):
            self._keep_only_waiting()

    def _copy_of(self, snapshot: Process, seconds: float) -> Process:
        if snapshot not in self._testers:
            # The notebook's last state is asked about its checks first, and is tested last.
            self._dismiss_testers(self._testers.keys() - {self.notebook})
            self._testers[snapshot] = self.snapshot(snapshot, seconds)
        return self._testers[snapshot]

    def _dismiss_testers(self, snapshots: Iterable[Process]) -> None:
        for snapshot in snapshots:
            self._testers.pop(snapshot).close()

    def _keep_only_waiting(self) -> None:
        """Clear up after a test, so that what it left can't stop the next one."""
        self._dismiss_testers(list(self._testers))
        waiting = {each.pid for each in self._snapshots if each.connection.fileno() != -1}
        os.killpg(self._group, signal.SIGSTOP)
        for pid in set(self._usage.members()) - waiting:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        os.killpg(self._group, signal.SIGCONT)
        self._usage.make_room_for_tests()


class Probing:
    """A `Session` on a confined process, with one deadline for all of its probes."""

    def __init__(self, process: Process, seconds: float) -> None:
        self.process, self._seconds_left = process, seconds
        self.stopped = ""

    def probe(
        self, code: CodeType, inputs: tuple[Any, ...], seed: int, lasting: bool
    ) -> dict[str, Any]:
        started = self.process.clock()
        try:
            if not self.stopped:
                arguments = (marshal.dumps(code), inputs, seed, lasting)
                reply = self.process.ask("probe", *arguments, seconds=self._seconds_left)
                # Endless growth meets this or the time limit first by chance, so both end the test.
                if str(as_dict(reply).get("error")).startswith(
                    ("MemoryError", "_ArrayMemoryError")
                ):
                    raise Stopped(TOO_MUCH_MEMORY)
                return reply
        except Stopped as reason:
            self.stopped = str(reason)
        finally:
            self._seconds_left -= self.process.clock() - started
        return {"error": self.stopped}
