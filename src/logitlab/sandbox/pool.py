"""Warm processes, one for each notebook, from which every submission's sandbox is forked."""

import contextlib
import importlib
import multiprocessing
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB
from logitlab.notebook.cells import Output
from logitlab.sandbox.confinement import NOBODY
from logitlab.sandbox.isolation import Isolation
from logitlab.sandbox.process import Process, Stopped, spawn
from logitlab.sandbox.sandbox import Sandbox
from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree

LIBRARY_IMPORT = re.compile(r"^\s+from ((?:scipy|sklearn)[\w.]*) import", re.MULTILINE)


class WarmPool:
    def __init__(self, assignment: Assignment, isolation: Isolation, base: Path) -> None:
        self._assignment, self._isolation, self._base = assignment, isolation, base
        self._stage = base / "stage"
        self._warm: dict[str, Process] = {}
        self._own: dict[tuple[int, str], Process] = {}
        self._turn = multiprocessing.Lock()
        self.leading_outputs: dict[str, dict[str, list[Output]]] = {}
        """By notebook and cell id, for the cells that have run before any fork."""

    @classmethod
    @contextlib.contextmanager
    def started(cls, assignment: Assignment, isolation: Isolation) -> Iterator["WarmPool"]:
        with tempfile.TemporaryDirectory(prefix="logitlab-", ignore_cleanup_errors=True) as base:
            pool = cls(assignment, isolation, Path(base).resolve())
            if isolation is Isolation.USER:
                os.chmod(base, 0o711)
            write_tree(pool._stage, assignment.support)
            root, child = spawn()
            try:
                with ThreadPoolExecutor(1) as background:
                    warming = background.submit(pool._warm_up, root)
                    _import_what_tests_use(assignment)
                    warming.result()
                yield pool
            except Stopped as reason:
                raise CourseError(f"The grader's own process {reason}.") from None
            finally:
                for process in (*pool._own.values(), *pool._warm.values(), root):
                    process.close()
                child.kill()
                child.wait()

    @contextlib.contextmanager
    def sandbox(self, notebook: str, deps: dict[str, bytes]) -> Iterator[Sandbox]:
        with tempfile.TemporaryDirectory(dir=self._base, ignore_cleanup_errors=True) as name:
            scratch = Path(name)
            for entry in self._stage.iterdir():
                (scratch / entry.name).symlink_to(entry)
            if deps:
                write_tree(scratch / "deps", deps)
            if self._isolation is Isolation.USER:
                os.chown(scratch, NOBODY, NOBODY)
            with Sandbox(self._parent(notebook), scratch, self._assignment.limits) as sandbox:
                yield sandbox
        # Probes write files, and on a full disk a right answer would seem to have failed.
        if shutil.disk_usage(self._base).free < MB:
            raise CourseError(f"The disk that holds {self._base.parent} is full.")

    def _warm_up(self, root: Process) -> None:
        root.ask("settle", self._stage, self._base / "ipython")
        secrets = self._assignment.course.confidential()
        for name, master in self._assignment.masters.items():
            warm = self._warm[name] = root.fork()
            shown = self.leading_outputs[name] = {}
            for cell in filter(lambda cell: cell.is_code, self._assignment.leading(name)):
                shown[cell.id] = warm.ask("cell", cell.source)
                if errors := [each["traceback"] for each in shown[cell.id] if "traceback" in each]:
                    raise CourseError(f"{master.path}, cell {cell.id} failed: {errors[0][-1]}")
            warm.ask("prepare", self._isolation, self._base, self._stage, secrets)

    def _parent(self, notebook: str) -> Process:
        """This worker's own copy of the warm process, which clears up if the worker is killed."""
        key = os.getpid(), notebook
        if key not in self._own:
            with self._turn:
                self._own[key] = self._warm[notebook].fork()
            self._own[key].ask("adopt_orphans")
        return self._own[key]


def _import_what_tests_use(assignment: Assignment) -> None:
    """On the core that is idle while the warm process starts."""
    importlib.import_module("pandas")
    for cell in (cell for master in assignment.masters.values() for cell in master.cells):
        for module in LIBRARY_IMPORT.findall(cell.source) if cell.is_test else ():
            importlib.import_module(module)
