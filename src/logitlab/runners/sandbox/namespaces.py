"""A view of the machine in which a kernel finds only programs, libraries and its own folder.

Landlock isn't enough for a kernel: it needs terminals, shared memory, local sockets and signals,
and would share all of them with the instructor's own programs.
"""

import ctypes
import os
from collections.abc import Iterable
from pathlib import Path

NEW_USERS_MOUNTS_PROCESSES_NETWORK_AND_IPC = 0x7802_0000
MS_RDONLY, MS_BIND, MS_REC, MS_PRIVATE = 1, 1 << 12, 1 << 14, 1 << 18
MS_NOSUID_NODEV_NOEXEC = 0b1110
MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE = 442, -100, 0x8000
CAPABILITY_VERSION = 0x2008_0522
# Any id but 0, for which starting a program would bring the capabilities back.
USER = 1000

# Not all of /usr: nbgrader's exchange, with the class's work, is in /usr/local/share by default.
PROGRAMS = (
    *("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/libexec", "/usr/include", "/usr/share"),
    *("/usr/local/bin", "/usr/local/include", "/lib", "/lib64", "/var/cache/fontconfig"),
)
SETTINGS = (
    *("alternatives", "fonts", "group", "java*", "ld.so.cache", "localtime", "matplotlibrc"),
    *("nsswitch.conf", "octave.conf", "os-release", "passwd", "python3*", "R", "timezone"),
)
DEVICES = ("null", "zero", "full", "random", "urandom")
DEVICE_LINKS = {
    "ptmx": "pts/ptmx",
    "fd": "/proc/self/fd",
    **{name: f"/proc/self/fd/{n}" for n, name in enumerate(("stdin", "stdout", "stderr"))},
}

_libc = ctypes.CDLL(None, use_errno=True)


def unshare() -> None:
    """Make new namespaces. The next child is their first process, and all end with it."""
    user, group = os.getuid(), os.getgid()
    _check(_libc.unshare(NEW_USERS_MOUNTS_PROCESSES_NETWORK_AND_IPC), "unshare")
    settings = {"setgroups": "deny", "uid_map": f"{USER} {user} 1", "gid_map": f"{USER} {group} 1"}
    for name, text in settings.items():
        Path("/proc/self", name).write_text(text)


def enter_new_root(
    scratch: Path, readable: Iterable[Path], secrets: Iterable[Path], shared_memory: int
) -> None:
    """Hide all but these paths, which keep their usual names. /tmp is a folder in `scratch`."""
    root = scratch / ".root"
    root.mkdir()
    _mount(None, Path("/"), None, MS_REC | MS_PRIVATE)
    _mount("tmpfs", root, "tmpfs")

    def inside(path: Path | str) -> Path:
        return root / Path(path).relative_to("/")

    _bind(scratch / "tmp", inside("/tmp"))
    settings = [path for pattern in SETTINGS for path in Path("/etc").glob(pattern)]
    paths = {path for path in (*map(Path, PROGRAMS), *settings, *readable) if path.exists()}
    for path in paths:
        if paths.isdisjoint(path.parents) and path.parts[1] not in ("dev", "proc"):
            _bind(path, inside(path), MS_REC)
            _make_read_only(inside(path), AT_RECURSIVE)
    for secret in secrets:
        # A link such as /lib can show a secret under a second name.
        holders = [path for path in paths if secret.is_relative_to(path.resolve())]
        for shown in {inside(path / secret.relative_to(path.resolve())) for path in holders}:
            if shown.is_dir():
                _mount("tmpfs", shown, "tmpfs", MS_RDONLY)
            elif shown.exists():
                _mount(os.devnull, shown, None, MS_BIND)
    _bind(scratch, inside(scratch))

    for name in DEVICES:
        _bind(Path("/dev", name), inside(f"/dev/{name}"))
        _make_read_only(inside(f"/dev/{name}"))
    for name, target in DEVICE_LINKS.items():
        inside(f"/dev/{name}").symlink_to(target)
    for place, kind, flags, options in (
        ("/dev/pts", "devpts", 0, "newinstance,ptmxmode=666"),
        ("/dev/shm", "tmpfs", 0, f"size={shared_memory}"),
        ("/proc", "proc", MS_RDONLY | MS_NOSUID_NODEV_NOEXEC, ""),
    ):
        inside(place).mkdir()
        _mount(kind, inside(place), kind, flags, options)
    _make_read_only(root)
    os.chroot(root)
    os.chdir("/")


def drop_capabilities() -> None:
    """Give up the rights that a new namespace brings, such as that to undo its mounts."""
    header, none = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _check(_libc.capset(header, none), "capset")


def _bind(source: Path, target: Path, flags: int = 0) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.mkdir(exist_ok=True) if source.is_dir() else target.touch()
    _mount(str(source), target, None, MS_BIND | flags)


def _mount(
    source: str | None, target: Path, kind: str | None, flags: int = 0, options: str = ""
) -> None:
    what, where, how = (each and os.fsencode(each) for each in (source, target, kind))
    _check(_libc.mount(what, where, how, ctypes.c_ulong(flags), options.encode()), "mount")


def _make_read_only(target: Path, flags: int = 0) -> None:
    change = (ctypes.c_uint64 * 4)(MS_RDONLY, 0, 0, 0)
    size = ctypes.c_size_t(ctypes.sizeof(change))
    _check(_libc.syscall(MOUNT_SETATTR, AT_FDCWD, bytes(target), flags, change, size), "mount")


def _check(result: int, call: str) -> None:
    if result == -1:
        raise OSError(ctypes.get_errno(), f"{call}: {os.strerror(ctypes.get_errno())}")
