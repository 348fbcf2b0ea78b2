"""Which kind of isolation a system offers."""

import enum
import platform
import sys
import tempfile
from pathlib import Path

import psutil

from logitlab.support.errors import CourseError


class Isolation(enum.Enum):
    FULL = "full"
    """Landlock for files, or namespaces for a kernel, and seccomp for everything else."""
    USER = "user"
    """For root in a container: a user for each submission, and the above where they work."""
    NONE = "none"


class NoKernel(CourseError):
    """This system has no Jupyter kernel for the notebook, or can't isolate one."""


def landlock_problem() -> str | None:
    from py_landlock import LandlockError, get_abi_version

    try:
        get_abi_version()
    except LandlockError:
        return "its kernel has no Landlock (Linux 5.13 or later, with Landlock enabled)"
    return None


def seccomp_problem() -> str | None:
    try:
        import pyseccomp  # noqa: F401
    except (RuntimeError, OSError):
        return "the libseccomp library isn't installed"
    return None


def windows_drive_problem(folders: list[Path]) -> str | None:
    """Name a folder on one of WSL's Windows drives, where Landlock is reported to fail."""
    mounts = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    for folder in map(Path.resolve, folders):
        kind = next((mounts[each] for each in (folder, *folder.parents) if each in mounts), "")
        if kind in ("9p", "drvfs", "virtiofs"):
            return (
                f"{folder} is on a Windows drive, where Landlock doesn't work "
                "(it would in your Linux home folder)"
            )
    return None


def why_not_isolated(course: Path | None = None) -> str | None:
    if sys.platform != "linux":
        return "only Linux has the kernel features that isolation uses"
    problem = landlock_problem() or seccomp_problem()
    if not problem and "microsoft" in platform.release().lower():
        used = [course, sys.prefix, __file__, tempfile.gettempdir()]
        return windows_drive_problem([Path(each) for each in used if each])
    return problem
