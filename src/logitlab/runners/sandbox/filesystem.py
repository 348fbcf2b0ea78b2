"""Landlock rules: libraries can be read, one folder can be written, and that is all."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from py_landlock import AccessFs, Landlock

import logitlab

PACKAGE = Path(logitlab.__file__).resolve().parent
SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/usr/share/fonts", "/usr/share/zoneinfo", "/etc/ld.so.cache", "/etc/localtime"),
    *("/dev/urandom", "/proc/cpuinfo", "/sys/devices/system/cpu"),
    # Libraries size their work by these, and guess a file's type.
    *("/proc/meminfo", "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu", "/etc/mime.types"),
)


def libraries() -> list[Path]:
    prefixes = [Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
    on_path = [Path(entry) for entry in sys.path if Path(entry).is_absolute()]
    paths = {path.resolve() for path in [*map(Path, SYSTEM), *prefixes, *on_path, PACKAGE]}
    return [p for p in paths if p.exists() and not any(other in p.parents for other in paths)]


def installed_courses(folders: Iterable[Path]) -> list[Path]:
    """Return the copies of the solutions that installs of logitlab put in these folders."""
    elsewhere = "python*/*-packages/logitlab/template", "logitlab/template"
    found = [path for folder in folders for pattern in elsewhere for path in folder.glob(pattern)]
    return [PACKAGE / "template", *(path.resolve() for path in found)]


def without(paths: Iterable[Path], secrets: list[Path]) -> Iterator[Path]:
    """Cover `paths` but no secret. Landlock can only allow, so a folder that holds one is split."""
    for path in paths:
        if any(path.is_relative_to(secret) for secret in secrets):
            continue
        if any(secret.is_relative_to(path) for secret in secrets):
            yield from without((p for p in path.iterdir() if not p.is_symlink()), secrets)
        else:
            yield path


def restrict(readable: Iterable[Path], writable: Path, listable: Iterable[Path] = ()) -> None:
    """Limit this process to these paths. A later call can only take more away."""
    # Seccomp refuses signals and sockets. Some RHEL 9 kernels claim scopes that they then reject.
    rules = Landlock(strict=False).allow_all_scope()
    for path in readable:
        listing = AccessFs.READ_DIR if path.is_dir() else AccessFs(0)
        rules.add_path_rule(path, access=AccessFs.READ_FILE | listing)
    rules.add_path_rule(*filter(Path.is_dir, listable), access=AccessFs.READ_DIR)
    rules.add_path_rule("/dev/null", access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    rules.allow_read_write(writable).add_path_rule(writable, access=AccessFs.REFER).apply()
