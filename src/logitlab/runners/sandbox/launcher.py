"""Starts a kernel's program confined, and ends whatever is left when it or the grader ends."""

import contextlib
import ctypes
import gc
import os
import pickle
import resource
import runpy
import signal
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from logitlab.course.limits import MB
from logitlab.runners.sandbox import filesystem, namespaces
from logitlab.runners.sandbox.confinement import filter_for, give_up_rights, set_limits
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.runners.sandbox.launch import IPYKERNEL, Launch, end_descendants

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
# What a kernel and its libraries take before any cell has run.
OWN_MEMORY, OWN_THREADS = 512 * MB, 256


def main(launch: Launch, *, in_place: bool = False) -> NoReturn:
    """Run the program confined. `in_place` runs ipykernel in a fork of this warm process."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if launch.isolation is Isolation.FULL:
        namespaces.unshare()
    if not (child := os.fork()):
        _become_program(launch, in_place)
    signal.signal(signal.SIGTERM, lambda *_: end_descendants(os.getpid()))
    prctl(PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    status = _wait_for(child)
    end_descendants(os.getpid())
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    sys.exit(status)


def _become_program(launch: Launch, in_place: bool) -> NoReturn:
    syscalls = filter_for(launch.isolation, programs=True)
    if launch.isolation is Isolation.FULL:
        python = [Path(sys.prefix), Path(sys.base_prefix), *filesystem.libraries()]
        readable = [*python, *launch.readable]
        libraries = [*readable, *(folder / "lib" for folder in [*readable, Path("/usr/local")])]
        secrets = [*launch.secrets, *filesystem.installed_courses(libraries)]
        namespaces.enter_new_root(launch.scratch, readable, secrets, launch.file_size)
        # The first process of a namespace ignores signals from inside, so the program isn't it.
        if child := os.fork():
            os._exit(_wait_for(child))
        namespaces.drop_capabilities()
    # Address space isn't limited, as many languages reserve far more than they use.
    limits = {
        resource.RLIMIT_DATA: launch.memory + OWN_MEMORY,
        resource.RLIMIT_FSIZE: launch.file_size,
    }
    if launch.isolation is not Isolation.NONE:
        limits[resource.RLIMIT_NPROC] = launch.processes + OWN_THREADS
    os.chdir(launch.folder)
    set_limits(limits)
    give_up_rights(launch.isolation, launch.scratch, syscalls)
    if in_place:
        _run_ipykernel(launch)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe(launch.command[0], launch.command, launch.environment)


def _run_ipykernel(launch: Launch) -> NoReturn:
    """Give up what starting a program would: open files and the environment."""
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    os.environ.clear()
    os.environ.update(launch.environment)
    tempfile.tempdir = None
    sys.argv = launch.command[launch.command.index(IPYKERNEL) :]
    sys.path.insert(1, "")
    gc.enable()
    runpy.run_module(IPYKERNEL, run_name="__main__")
    sys.exit()


def _wait_for(child: int) -> int:
    """Return a child's exit status. Orphans that end meanwhile are cleared away."""
    while (ended := os.wait())[0] != child:
        pass
    return min(ended[1], 1)


if __name__ == "__main__":
    main(pickle.load(sys.stdin.buffer))
