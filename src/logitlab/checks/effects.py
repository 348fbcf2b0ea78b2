"""Keeping a check from changing the notebook's variables, or anything outside it."""

import contextlib
import copy
import io
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .watch import restore

DATA_PACKAGES = {"builtins", "collections", "random", "numpy", "pandas", "scipy", "__main__"}
LARGEST_ARRAY_COPIED = 10_000_000
# Audit events that can't be undone. Those of the first kind begin with a path.
CHANGES_A_FILE = {"os.remove", "os.rename", "os.rmdir", "os.chmod", "os.truncate", "shutil.rmtree"}
LEAVES_PYTHON = {
    *("os.system", "os.exec", "os.fork", "os.posix_spawn", "os.startfile", "subprocess.Popen"),
    *("os.kill", "os.chdir", "os.link", "os.symlink", "socket.connect", "socket.sendto"),
    "sqlite3.connect",
}


@contextlib.contextmanager
def variables_kept(namespace: dict[str, Any], names: Iterable[str]) -> Iterator[int]:
    """Put copies in place of these variables meanwhile, and yield the number of objects copied."""
    before, memo, items = dict(namespace), dict[int, Any](), 0
    try:
        for name in before.keys() & names:
            namespace[name] = value = _copied(before[name], memo)
            items += len(value) if isinstance(value, list | dict | set) else 0
        yield items + len(memo)
    finally:
        restore(namespace, before)


def names_reached(namespace: dict[str, Any], names: Iterable[str]) -> set[str]:
    """Return these names, and all that the notebook's functions and classes among them name."""
    reached = set(names)
    queue, seen = [namespace.get(name) for name in reached], set()
    for item in queue:
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, CodeType):
            reached.update(item.co_names)
            queue += [*item.co_consts, *map(namespace.get, item.co_names)]
        elif isinstance(item, FunctionType) and item.__globals__ is namespace:
            queue.append(item.__code__)
        elif isinstance(item, type) and item.__module__ == namespace.get("__name__"):
            queue += vars(item).values()
    return reached


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    if isinstance(value, io.IOBase) and not value.closed and value.writable():
        return io.StringIO() if isinstance(value, io.TextIOBase) else io.BytesIO()
    if isinstance(value, np.ndarray) and value.nbytes > LARGEST_ARRAY_COPIED:
        view = value.view()
        view.flags.writeable = False
        return view
    if not callable(value) and type(value).__module__.partition(".")[0] in DATA_PACKAGES:
        with contextlib.suppress(Exception):
            return copy.deepcopy(value, memo)
    return value


class FileJournal:
    """Notes each file that this thread opens for writing, and at its end puts them all back.

    A `strict` one is for edited code. It also refuses what it couldn't undo, and skips waits.
    """

    def __init__(self, *, strict: bool = False) -> None:
        self._strict, self._thread = strict, threading.get_ident()
        self._created: list[Path] = []
        self._sizes: dict[Path, int] = {}
        """Of the files that were appended to."""
        self._contents: dict[Path, bytes] = {}

    def __enter__(self) -> None:
        _open_journals().append(self)
        self._sleep = time.sleep
        if self._strict:
            time.sleep = lambda _: None

    def __exit__(self, *_: object) -> None:
        time.sleep = self._sleep
        journals = _open_journals()
        others, journals[:] = journals[:-1], []
        for path in {*self._contents, *self._sizes}:
            with contextlib.suppress(OSError):
                if path in self._contents:
                    path.write_bytes(self._contents[path])
                if path in self._sizes:
                    with path.open("r+b") as file:
                        file.truncate(self._sizes[path])
        for path in reversed(self._created):
            with contextlib.suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        journals += others

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if threading.get_ident() != self._thread:
            return
        if event in LEAVES_PYTHON or event in CHANGES_A_FILE:
            if self._strict and not (event in CHANGES_A_FILE and self._is_new(arguments[0])):
                raise PermissionError(f"{event} isn't run for edited code")
            if event == "os.rename":
                self._remember(arguments[1], appends=False)
        elif event == "os.mkdir":
            self._remember(arguments[0], appends=False)
        elif arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._remember(arguments[0], appends=bool(arguments[2] & os.O_APPEND))

    def _is_new(self, name: Any) -> bool:
        # Inside a folder, rmtree removes each file by its bare name.
        path = _path(name)
        return path is not None and (path in self._created or not path.exists())

    def _remember(self, name: Any, *, appends: bool) -> None:
        path = _path(name)
        if path is None or path in self._contents or path in self._created:
            return
        if not path.exists():
            self._created.append(path)
        elif path.is_file() and appends:
            self._sizes.setdefault(path, path.stat().st_size)
        elif path.is_file():
            self._contents[path] = path.read_bytes()


def _path(name: Any) -> Path | None:
    return None if isinstance(name, int) else Path(os.fsdecode(name)).absolute()


@cache
def _open_journals() -> list[FileJournal]:
    """Return the journals in use. They share one audit hook, as a hook can never be removed."""
    journals: list[FileJournal] = []
    events = {"open", "os.mkdir", *CHANGES_A_FILE, *LEAVES_PYTHON}

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if journals and event in events:
            journals[-1].note(event, arguments)

    sys.addaudithook(hook)
    return journals
