"""Warm processes, one for each notebook, from which every submission's sandbox is forked."""

import contextlib
import importlib
import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from logitlab.checks.names import imports_in
from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB
from logitlab.notebook.cells import Cell, Output
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.runners.sandbox.process import Process, Stopped, spawn
from logitlab.runners.sandbox.sandbox import Sandbox
from logitlab.runners.sandbox.scratch import lay_out
from logitlab.runners.sandbox.shared_folders import shared_folders
from logitlab.runners.sandbox.users import own_user
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, write_tree

KERNELS = ""
"""In place of a notebook's name, for the warm process that kernels are forked from."""
KERNEL_MODULES = ("ipykernel.kernelapp", "ipykernel.debugger", "logitlab.runners.sandbox.launcher")


class WarmPool:
    def __init__(self, assignment: Assignment, isolation: Isolation, base: Path) -> None:
        self._assignment, self._isolation, self._base = assignment, isolation, base
        self._stage = base / "stage"
        self._warm: dict[str, Process] = {}
        self._own: dict[tuple[int, str], Process] = {}
        # The default kind, from Python 3.14, starts a process to track it.
        self._turn = multiprocessing.get_context("fork").Lock()
        self.leading_outputs: dict[str, dict[str, list[Output]]] = {}
        """By notebook and cell id, for the cells that have run before any fork."""
        self.pictures: dict[str, str] = {}
        """The reference's, by the digests of its figures."""

    @classmethod
    @contextlib.contextmanager
    def started(
        cls, assignment: Assignment, isolation: Isolation, base: Path
    ) -> Iterator["WarmPool"]:
        pool = cls(assignment, isolation, base)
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
            lay_out(self._assignment, self._stage, scratch, deps)
            limits = self._assignment.limits
            with (
                own_user(scratch, self._isolation),
                Sandbox(self._parent(notebook), scratch, limits) as sandbox,
            ):
                yield sandbox
        # Probes write files, and on a full disk a right answer would seem to have failed.
        if shutil.disk_usage(self._base).free < MB:
            raise CourseError(f"The disk that holds {self._base.parent} is full.")

    def kernel_parent(self, notebook: str) -> Process:
        """Return a process with ipykernel and the notebook's libraries loaded, and no shell."""
        libraries = _libraries(self._assignment, self._assignment.masters[notebook].cells)
        parent = self._parent(KERNELS)
        parent.ask("preload", [*KERNEL_MODULES, *libraries])
        return parent

    def reuse(self, notebook: str, modules: list[str], pictures: dict[str, str]) -> None:
        """Load what the reference's run loaded, and keep its pictures, for all later forks."""
        self.pictures |= pictures
        for process in (self._warm[notebook], self._parent(notebook)):
            process.ask("preload", modules)
            process.ask("expect_figures", [digest([each]) for each in pictures])

    def _warm_up(self, root: Process) -> None:
        # A kernel makes a shell of its own, so it is forked from before ours is.
        self._warm[KERNELS] = root.fork()
        root.ask("settle", self._stage, self._base / "ipython")
        secrets = self._assignment.course.confidential()
        shared = list(shared_folders(self._assignment.course).values())
        for name, master in self._assignment.masters.items():
            warm = self._warm[name] = root.fork()
            shown = self.leading_outputs[name] = {}
            for cell in filter(lambda cell: cell.is_code, self._assignment.leading(name)):
                shown[cell.id] = warm.ask("cell", cell.source, True)
                if errors := [each["traceback"] for each in shown[cell.id] if "traceback" in each]:
                    raise CourseError(f"{master.path}, cell {cell.id} failed: {errors[0][-1]}")
            if self._assignment.conventions.shares_folder:
                warm.ask("preload", _libraries(self._assignment, master.cells))
            warm.ask("prepare", self._isolation, self._base, self._stage, secrets, shared)

    def _parent(self, notebook: str) -> Process:
        """Return this worker's copy of the warm process. It clears up if the worker is killed."""
        key = os.getpid(), notebook
        if key not in self._own:
            with self._turn:
                self._own[key] = self._warm[notebook].fork()
            self._own[key].ask("adopt_orphans")
        return self._own[key]


def _libraries(assignment: Assignment, cells: list[Cell]) -> list[str]:
    """Return what these cells import, apart from the assignment's own modules."""
    own = {name.partition("/")[0].removesuffix(".py") for name in assignment.support}
    modules = (module for cell in cells if cell.is_code for module in imports_in(cell.source))
    return [module for module in dict.fromkeys(modules) if module.partition(".")[0] not in own]


def _import_what_tests_use(assignment: Assignment) -> None:
    """Import what hidden tests use, on the core that is idle while the warm process starts."""
    for master in assignment.masters.values():
        with_criteria = {test.name for test in master.tests if test.code}
        tests = [cell for cell in master.cells if cell.grade_id in with_criteria]
        # Tests read their tables with pandas.
        for module in ["pandas", *_libraries(assignment, tests)] if tests else ():
            with contextlib.suppress(ImportError):  # The test then says so itself.
                importlib.import_module(module)
