"""How a kernel's program is to be started, and how all that it started is ended."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO, TypeAlias

import psutil

from logitlab.course.limits import MB
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.runners.sandbox.process import PASSED_ON, Process

IPYKERNEL = "ipykernel_launcher"


@dataclass
class Launch:
    command: list[str]
    isolation: Isolation
    scratch: Path
    """All that can be written. It holds tmp/ and the working folder."""
    folder: Path
    environment: dict[str, str] = field(default_factory=dict)
    readable: list[Path] = field(default_factory=list)
    """Besides the system's programs and this Python's libraries."""
    secrets: list[Path] = field(default_factory=list)
    memory: int = 1024 * MB
    file_size: int = MB
    processes: int = 1

    def start(self, errors: IO[bytes]) -> "subprocess.Popen[bytes]":
        """Start the program. On Linux a launcher is returned, below which its orphans stay."""
        confined = sys.platform == "linux"
        launcher = [sys.executable, "-P", "-m", "logitlab.runners.sandbox.launcher"]
        process = subprocess.Popen(
            launcher if confined else self.command,
            # Until it is confined, the launcher stays clear of the student's files.
            cwd="/" if confined else self.folder,
            env=inherited() if confined else self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        assert process.stdin
        with process.stdin:
            process.stdin.write(pickle.dumps(self) if confined else b"")
        return process


class ForkedLauncher:
    """A launcher that is a fork of a warm process, with what `Popen` offers of one."""

    def __init__(self, parent: Process, launch: Launch, errors: IO[bytes]) -> None:
        process = parent.fork(new_group=True)
        process.send("launch", launch, handing=errors)
        process.close()
        self._parent, self.pid = parent, process.pid

    def poll(self) -> bool | None:
        """Return None while it runs."""
        return None if _is_alive(psutil.Process(self.pid)) else True

    def terminate(self) -> None:
        os.kill(self.pid, signal.SIGTERM)

    def wait(self) -> None:
        while self.poll() is None:
            time.sleep(0.005)
        self._parent.ask("reap")


Launcher: TypeAlias = "subprocess.Popen[bytes] | ForkedLauncher"


def inherited() -> dict[str, str]:
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ}


def end(process: Launcher) -> None:
    """End a launcher, and all that it started."""
    if sys.platform == "linux":
        process.terminate()
    elif process.poll() is None:
        end_descendants(process.pid)
        process.terminate()
    process.wait()


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def end_descendants(pid: int) -> None:
    while alive := [each for each in descendants(pid) if _is_alive(each)]:
        for process in alive:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


@cache
def namespace_problem() -> str | None:
    """Return why a kernel can't be confined here, if a trial shows that it can't."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as errors:
        scratch = Path(name).resolve()
        (scratch / "tmp").mkdir()
        if Launch(["/bin/true"], Isolation.FULL, scratch, scratch).start(errors).wait():
            return "it doesn't allow the user namespaces that a Jupyter kernel is kept in"
    return None
