"""For root in a container: each running submission belongs to a user of its own."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from logitlab.runners.sandbox.isolation import Isolation
from logitlab.support.errors import CourseError

# Above the ids that systems give to people, and within those that a rootless container has.
USER_IDS = range(20_000, 60_000)
COUNTER = Path("/run/logitlab-users")
SHARED_MEMORY = Path("/dev/shm")


@contextlib.contextmanager
def own_user(scratch: Path, isolation: Isolation) -> Iterator[None]:
    """Give `scratch` to a new user, where users are what keeps submissions apart."""
    if isolation is not Isolation.USER:
        yield
        return
    user = _next_user()
    for path in (scratch, *scratch.rglob("*")):
        os.lchown(path, user, user)
    try:
        yield
    finally:
        _free_shared_memory(user)


def require_users() -> None:
    """Raise if there are no other users to run as, as in some rootless containers."""
    with tempfile.TemporaryFile() as trial:
        try:
            os.fchown(trial.fileno(), USER_IDS[-1], USER_IDS[-1])
        except OSError:
            raise CourseError(
                "The container can't give each submission a user of its own. Ask your "
                "administrator for 65,536 ids in /etc/subuid and /etc/subgid."
            ) from None


def become_owner_of(scratch: Path) -> None:
    user = scratch.stat().st_uid
    if user == 0:
        raise PermissionError(f"{scratch} wasn't given to an unprivileged user")
    os.umask(0o077)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def _next_user() -> int:
    """Return the next id in turn, so that nothing one submission left belongs to the next."""
    with FileLock(COUNTER.with_suffix(".lock")), COUNTER.open("ab") as tally:
        tally.write(b".")
        return USER_IDS[tally.tell() % len(USER_IDS)]


def _free_shared_memory(user: int) -> None:
    for path in SHARED_MEMORY.glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if path.lstat().st_uid == user:
                is_folder = path.is_dir() and not path.is_symlink()
                shutil.rmtree(path) if is_folder else path.unlink()
