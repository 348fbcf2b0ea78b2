"""Giving up rights: some once for a whole class, the rest for each submission."""

import os
import resource
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from logitlab.runners.sandbox import filesystem
from logitlab.runners.sandbox.isolation import Isolation, landlock_problem, seccomp_problem
from logitlab.runners.sandbox.process import PASSED_ON
from logitlab.runners.sandbox.scratch import link_from_home
from logitlab.runners.sandbox.users import become_owner_of

if TYPE_CHECKING:
    from pyseccomp import SyscallFilter


class Confinement:
    def __init__(
        self,
        isolation: Isolation,
        base: Path,
        stage: Path,
        secrets: list[Path],
        shared: Sequence[Path] = (),
    ) -> None:
        """Hide the secrets from this process and all that it forks. `base` holds every scratch."""
        self.isolation = isolation
        self._mapped = psutil.Process().memory_info().vms
        self._shared, self._real_home = shared, Path.home()
        self.readable = [*filesystem.libraries(), stage, *(folder.resolve() for folder in shared)]
        self.landlock = _is_used(isolation, landlock_problem)
        self.syscalls = filter_for(isolation, programs=False)
        if self.landlock:
            secrets = [*secrets, *filesystem.installed_courses(self.readable)]
            filesystem.restrict(filesystem.without(self.readable, secrets), base, self.readable)
        for name in PASSED_ON:
            os.environ.pop(name, None)

    def enter(self, scratch: Path, memory: int, file_size: int) -> None:
        os.chdir(scratch)
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
        link_from_home(self._shared, self._real_home, scratch)
        for relative in ("", "deps"):
            sys.path_importer_cache.pop(relative, None)
        set_limits({resource.RLIMIT_AS: self._mapped + memory, resource.RLIMIT_FSIZE: file_size})
        if self.landlock:
            filesystem.restrict(self.readable, scratch)
        give_up_rights(self.isolation, scratch, self.syscalls)


def set_limits(limits: dict[int, int]) -> None:
    for limit, value in {**limits, resource.RLIMIT_CORE: 0}.items():
        _, ceiling = resource.getrlimit(limit)
        value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(limit, (value, value))


def filter_for(isolation: Isolation, *, programs: bool) -> "SyscallFilter | None":
    if not _is_used(isolation, seccomp_problem):
        return None
    from logitlab.runners.sandbox.syscalls import syscall_filter

    return syscall_filter(programs=programs)


def give_up_rights(isolation: Isolation, scratch: Path, syscalls: "SyscallFilter | None") -> None:
    if isolation is Isolation.USER:
        become_owner_of(scratch)
    if syscalls:
        try:
            syscalls.load()
        except OSError:
            # Some containers forbid filters of our own. There, the other user is the barrier.
            if isolation is Isolation.FULL:
                raise


def _is_used(isolation: Isolation, problem: Callable[[], str | None]) -> bool:
    return isolation is Isolation.FULL or isolation is Isolation.USER and not problem()
