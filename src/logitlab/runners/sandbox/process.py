"""The trusted end of a connection to a server process. It reads only JSON, and never for ever."""

import atexit
import contextlib
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from typing import IO, Any

HEADER = 8
MAX_REPLY = 32 * 2**20
POLL_SECONDS = 0.25
CRASHED = "crashed or ended Python"
TOO_SLOW = "ran past the time limit"
GRACE_SECONDS = 2
MOST_QUEUING = 0.9
CLOCK_SECONDS = 0.02
PASSED_ON = ("HOME", "XDG_CACHE_HOME", "MPLCONFIGDIR", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")
ENVIRONMENT = {
    "PATH": os.defpath,
    "LOGNAME": "student",
    "PYTHONUTF8": "1",
    "PYDEVD_DISABLE_FILE_VALIDATION": "1",
    "PYTHONHASHSEED": "0",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Keeps freed arrays' memory for reuse: fetching new pages is slow in a forked process.
    "MALLOC_TRIM_THRESHOLD_": str(32 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20),
    "JOBLIB_MULTIPROCESSING": "0",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "NBGRADER_EXECUTION": "autograde",
}
SERVER = "logitlab.runners.sandbox.server"
# The collector would only slow the imports down. The server turns it on again.
BOOT = f"import gc, runpy; gc.disable(); runpy.run_module({SERVER!r}, {{}}, '__main__')"


class Stopped(Exception):
    """The process gave no usable answer. The message is the rest of a sentence about its code."""


class Interrupted(Stopped):
    """The code was ended as Ctrl-C ends it, and the process lives on."""


class Clock:
    """Seconds, less those that a process spends queuing for a core, so that load costs nothing."""

    def __init__(self, pid: int) -> None:
        self._pid, self._queued = pid, 0.0
        self._born = self._read_at = time.monotonic()

    def __call__(self) -> float:
        now = time.monotonic()
        # Most requests take less time than this reading does.
        if now - self._read_at > CLOCK_SECONDS:
            self._read_queuing(now)
        return now - self._queued

    def _read_queuing(self, now: float) -> None:
        self._read_at = now
        with (
            contextlib.suppress(OSError, ValueError, IndexError),
            open(f"/proc/{self._pid}/schedstat", "rb", buffering=0) as statistics,
        ):
            queued = int(statistics.read(100).split()[1]) / 1e9
            # A copy's id comes from the student's process, so this can only slow the clock so far.
            self._queued = min(queued, (now - self._born) * MOST_QUEUING)


class Process:
    def __init__(self, connection: socket.socket, pid: int) -> None:
        self.connection, self.pid = connection, pid
        self.clock = Clock(pid)
        self.interrupts = False
        """Whether code that runs too long is first asked to stop, as Jupyter would ask it."""
        self.check_usage: Callable[[], None] = lambda: None
        """Called while waiting. It may raise `Stopped`."""

    def fork(self, *, new_group: bool = False, seconds: float = 300) -> "Process":
        ours, theirs = socket.socketpair()
        with theirs:
            pid = self.ask("fork", new_group, seconds=seconds, handing=theirs)
        copy = Process(ours, pid if isinstance(pid, int) else 0)
        copy.check_usage = self.check_usage
        return copy

    def ask(
        self,
        request: str,
        *arguments: Any,
        seconds: float = 300,
        handing: socket.socket | None = None,
    ) -> Any:
        deadline = self.clock() + seconds
        try:
            self.connection.settimeout(max(seconds, 1))
            self.send(request, *arguments, handing=handing)
            self.connection.settimeout(POLL_SECONDS)
            header, in_time = self._header(deadline)
            size = int.from_bytes(header)
            if size > MAX_REPLY:
                raise Stopped("returned far too much data")
            reply = json.loads(self._receive(size, deadline + GRACE_SECONDS))
        except TimeoutError:
            raise Stopped(TOO_SLOW) from None
        except (ConnectionError, ValueError, RecursionError):
            raise Stopped(CRASHED) from None
        if not in_time:
            raise Interrupted(TOO_SLOW)
        return reply

    def send(
        self, request: str, *arguments: Any, handing: socket.socket | IO[bytes] | None = None
    ) -> None:
        body = pickle.dumps((request, arguments))
        descriptors = [handing.fileno()] if handing else []
        socket.send_fds(self.connection, [len(body).to_bytes(HEADER)], descriptors)
        self.connection.sendall(body)

    def _header(self, deadline: float) -> tuple[bytearray, bool]:
        try:
            return self._receive(HEADER, deadline), True
        except TimeoutError:
            if not self.interrupts:
                raise
        os.kill(self.pid, signal.SIGINT)
        return self._receive(HEADER, self.clock() + GRACE_SECONDS / 2), False

    def _receive(self, size: int, deadline: float) -> bytearray:
        received = bytearray()
        while len(received) < size:
            if time.monotonic() > deadline and self.clock() > deadline:
                raise TimeoutError
            self.check_usage()
            try:
                chunk = self.connection.recv(size - len(received))
            except TimeoutError:
                continue
            if not chunk:
                raise ConnectionError
            received += chunk
        return received

    def close(self) -> None:
        self.connection.close()


_ahead: list[tuple[Process, subprocess.Popen[bytes]]] = []


def start_ahead() -> None:
    """Let a server load its libraries on one core while the caller loads its own on another."""
    if sys.platform == "linux":
        _ahead.append(spawn())
        atexit.register(_ahead[-1][1].kill)


def spawn() -> tuple[Process, subprocess.Popen[bytes]]:
    if _ahead:
        return _ahead.pop()
    ours, theirs = socket.socketpair()
    inherited = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    with theirs:
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", BOOT, str(theirs.fileno())],
            env=inherited | ENVIRONMENT,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    return Process(ours, child.pid), child
