"""What one notebook's processes use together. The kernel limits only each process and file."""

import contextlib
import os
import time
from pathlib import Path

import psutil

from logitlab.course.limits import MB, Limits
from logitlab.runners.sandbox.process import POLL_SECONDS, Stopped

SMALLEST_FILE = 4096
TOO_MUCH_MEMORY = "used too much memory"


class Usage:
    def __init__(self, group: int, scratch: Path, limits: Limits) -> None:
        self._group, self._scratch, self._limits = group, scratch, limits
        self._mapped = _mapped(group)
        self._memory_allowed = 2 * limits.memory_mb * MB
        self._written_before = self._written()
        self._inspected = time.monotonic()
        self.own_processes = 1
        """Those that the grader has started, which don't count."""

    def make_room_for_tests(self) -> None:
        """Give a test an allowance of its own, on top of what the cells have left."""
        self._memory_allowed = 3 * self._limits.memory_mb * MB
        self._written_before = self._written()

    def holds_much_memory(self, pid: int) -> bool:
        """Whether a process holds so much that the next code to run in it could go short."""
        return self.share_of_memory(pid) > 1 / 2

    def share_of_memory(self, pid: int) -> float:
        return (_mapped(pid) - self._mapped) / (self._limits.memory_mb * MB)

    def members(self) -> list[int]:
        members = []
        for pid in psutil.pids():
            with contextlib.suppress(OSError):
                if os.getpgid(pid) == self._group:
                    members.append(pid)
        return members

    def check_usage(self) -> None:
        if time.monotonic() - self._inspected >= POLL_SECONDS:
            self.inspect()

    def inspect(self) -> None:
        alive, resident = [], 0
        for pid in self.members():
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                if size := process.memory_info().rss:
                    alive.append(process)
                    resident += size
        if len(alive) > self._limits.processes + self.own_processes:
            raise Stopped("started too many processes")
        # Resident sizes count shared pages many times over, but are far quicker to read.
        if resident > self._memory_allowed and sum(map(_own_share, alive)) > self._memory_allowed:
            raise Stopped(TOO_MUCH_MEMORY)
        self.inspect_files()
        self._inspected = time.monotonic()

    def inspect_files(self) -> None:
        if self._written() - self._written_before > self._limits.file_mb * MB:
            raise Stopped("wrote too much to disk")

    def _written(self) -> int:
        total = 0
        folders = [str(self._scratch)]
        while folders:
            with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    total += max(entry.stat(follow_symlinks=False).st_size, SMALLEST_FILE)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        return total


def _mapped(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().vms
    except (psutil.Error, ValueError, OverflowError):
        # A snapshot's id was reported by the student's process, and may be nonsense.
        return 0


def _own_share(process: psutil.Process) -> int:
    try:
        # Only Linux divides shared pages among the processes.
        memory = process.memory_full_info()
        return getattr(memory, "pss", memory.uss)
    except psutil.Error:
        return 0
