"""The untrusted end: a process that runs cells and probes, and forks copies of itself, on request.

It starts as a new interpreter, so it has never held a test, a solution or a label. A copy keeps
only its own socket, so its death is seen at once.
"""

import contextlib
import ctypes
import gc
import importlib
import json
import marshal
import multiprocessing
import os
import pickle
import random
import signal
import socket
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn

# Every master uses these, so they are loaded before the process for each is forked.
import matplotlib.backends.backend_agg
import matplotlib.figure  # noqa: F401
import pandas  # noqa: F401
import threadpoolctl

from logitlab.checks.values import encode
from logitlab.checks.watch import restore, seed_generators
from logitlab.marking import probes
from logitlab.runners.sandbox.confinement import Confinement
from logitlab.runners.sandbox.figures import fill_font_caches
from logitlab.runners.sandbox.isolation import seccomp_problem
from logitlab.runners.sandbox.process import HEADER
from logitlab.runners.sandbox.shell import Shell

PR_SET_CHILD_SUBREAPER = 36


class Server:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.group: int | None = None
        self.received: list[int] = []
        self.bookmarks: dict[str, dict[str, Any]] = {}

    def serve(self) -> NoReturn:
        try:
            while True:
                header, self.received, *_ = socket.recv_fds(self.connection, HEADER, 1)
                if not header:
                    break
                body = self.connection.recv(int.from_bytes(header), socket.MSG_WAITALL)
                request, arguments = pickle.loads(body)
                me = os.getpid()
                reply = getattr(self, request)(*arguments)
                # A process that student code forked ends here, and doesn't answer as well.
                if os.getpid() != me and request != "fork":
                    break
                if request != "fork" or os.getpid() == me:
                    body = json.dumps(reply).encode()
                    self.connection.sendall(len(body).to_bytes(HEADER) + body)
        except ConnectionError:
            pass  # The grader was interrupted, and has gone.
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            self.reap()
            os._exit(0)

    def fork(self, new_group: bool) -> int:
        threaded, generator = threading.active_count() > 1, random.getstate()
        pid = os.fork()
        if pid == 0:
            # Python seeds it anew in a fork.
            random.setstate(generator)
            if threaded:
                _restart_thread_pools()
            self.connection.close()
            self.connection = socket.socket(fileno=self.received[0])
            self.group = None
            return 0
        os.close(self.received[0])
        if new_group:
            os.setpgid(pid, pid)
            self.group = pid
        return pid

    def adopt_orphans(self) -> None:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def collect_children(self) -> None:
        """Free the process ids of the children that have ended."""
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass

    def is_alone(self) -> bool:
        """Return whether the notebook's code has no thread or worker process running."""
        return threading.active_count() == 1 and not multiprocessing.active_children()

    def reap(self) -> None:
        """End the last group that was forked, and wait until all of it is gone."""
        if self.group is not None:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.killpg(self.group, signal.SIGKILL)
                while True:
                    os.waitpid(-self.group, 0)
            self.group = None

    def launch(self, launch: Any) -> NoReturn:
        """Become a kernel's launcher, whose errors go to the file that came with the request."""
        from logitlab.runners.sandbox.launcher import main

        os.dup2(self.received[0], sys.stderr.fileno())
        main(launch, in_place=True)

    def settle(self, folder: Path, settings: Path) -> None:
        self.shell = Shell.start(settings)
        os.chdir(folder)
        sys.path.insert(0, "")

    def prepare(self, *settings: Any) -> None:
        self.confinement = Confinement(*settings)
        # Landlock can't open /proc/self to a process that isn't yet forked. With this, scikit-learn
        # asks the C library what is loaded.
        threadpoolctl._HAS_PROCFS = False
        # Frozen objects are never touched by the collector, so copies keep sharing their pages.
        gc.freeze()
        gc.enable()

    def confine(self, *settings: Any) -> None:
        self.confinement.enter(*settings)
        seed_generators(0)
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stderr.fileno())

    def preload(self, modules: list[str]) -> None:
        """Import once what every submission would. One that fails is left to fail in its cell."""
        for module in modules:
            with (
                contextlib.suppress(Exception, SystemExit),
                warnings.catch_warnings(action="ignore"),
            ):
                importlib.import_module(module)
        gc.freeze()

    def start_recording(self) -> None:
        self.shell.display_formatter.drawn = {}

    def skip_figures(self) -> None:
        self.shell.display_formatter.is_wanted = False

    def recorded(self) -> tuple[list[str], dict[str, str]]:
        """Return the library modules that are loaded, and the pictures that were drawn."""
        files = {
            name: getattr(module, "__dict__", {}).get("__file__")
            for name, module in sys.modules.items()
        }
        libraries = (sys.prefix, sys.base_prefix)
        modules = [name for name, file in files.items() if str(file).startswith(libraries)]
        return modules, self.shell.display_formatter.drawn or {}

    def expect_figures(self, checksums: list[str]) -> None:
        self.shell.display_formatter.known = frozenset(checksums)
        if checksums:
            fill_font_caches()

    def cell(self, source: str, given: bool) -> list[dict[str, Any]]:
        return self.shell.outputs_of(source, given)

    def test(self, source: str) -> list[dict[str, Any]]:
        return self.shell.outputs_of_test(source)

    def search(self, cell: str, below: Any, seconds: float, known: dict[str, Any]) -> Any:
        from logitlab.marking.assert_search import search

        return encode(search(self.shell.user_ns, cell, below, seconds, **known))

    def remember(self, source: str) -> None:
        """Note a cell that isn't run, so that it can be once what it calls has been replaced."""
        self.shell.user_ns["In"].append(source)

    def bookmark(self, test: str) -> None:
        namespace = self.shell.user_ns
        self.bookmarks[test] = namespace | {"In": list(namespace.get("In", []))}

    def drop_bookmarks(self) -> None:
        """Forget the bookmarks, which would keep alive what the next cell deletes."""
        self.bookmarks.clear()

    def rewind(self, test: str) -> None:
        restore(self.shell.user_ns, self.bookmarks[test])

    def probe(self, code: bytes, inputs: tuple[Any, ...], seed: int, lasting: bool) -> Any:
        return probes.execute(self.shell.user_ns, marshal.loads(code), inputs, seed, lasting)


def _restart_thread_pools() -> None:
    """Reset thread pools after a fork, as one would wait for ever for its lost threads."""
    for pool in [each for each in gc.get_objects() if type(each) is ThreadPoolExecutor]:
        if not pool._shutdown:
            ThreadPoolExecutor.__init__(pool, pool._max_workers)


if __name__ == "__main__":
    # Finding libseccomp is slow, and the grader is still loading its own libraries.
    seccomp_problem()
    # Python 3.14's default can't run a notebook's functions. After set_start_method, a student's
    # own call of it would fail.
    defaults = vars(multiprocessing.context)["_default_context"]
    defaults._default_context = multiprocessing.get_context("fork")
    Server(socket.socket(fileno=int(sys.argv[1]))).serve()
