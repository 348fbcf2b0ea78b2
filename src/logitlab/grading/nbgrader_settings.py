"""The settings of nbgrader's own autograder that apply to each submission here too."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from traitlets.utils.importstring import import_item

from logitlab.course.folder import Course
from logitlab.notebook.cells import Cell, Output
from logitlab.support.errors import CourseError


class AutogradeSettings:
    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._assignment = course, assignment

    @cached_property
    def _written(self) -> dict[str, Any]:
        config = self._course.config
        return {**config.get("BaseConverter", {}), **config.get("Autograde", {})}

    def before(self, student: str) -> None:
        self._call("pre_convert_hook", student)

    def after(self, student: str) -> None:
        shared = self._course.directory.groupshared
        if permissions := self._written.get("permissions", 664 if shared else None):
            folder = self._course.autograded(student, self._assignment)
            for path in [folder.parent, folder, *folder.rglob("*")]:
                # Another member of the group may own it.
                with contextlib.suppress(PermissionError):
                    if path.is_file() and not path.is_symlink():
                        path.chmod(int(str(permissions), 8))
                    elif shared and not path.is_symlink():
                        path.chmod(path.stat().st_mode | 0o2770)
        self._call("post_convert_hook", student)

    def _call(self, name: str, student: str) -> None:
        if not (hook := self._written.get(name)):
            return
        notebooks = self._course.submitted(student, self._assignment).glob("*.ipynb")
        try:
            call: Callable[..., Any] = import_item(hook) if isinstance(hook, str) else hook
            call(
                assignment=self._assignment,
                student=student,
                notebooks=sorted(map(os.fspath, notebooks)),
            )
        except Exception as error:
            raise CourseError(f"c.Autograde.{name} failed for {student}: {error!r}") from error

    def shortened(self, cell: Cell) -> Cell:
        """Cut a cell's outputs to the lines that c.LimitOutput allows, where it is set."""
        limits = self._course.config.get("LimitOutput", {})

        def cut(output: Output) -> Output:
            if "traceback" in output and (most := limits.get("max_traceback", -1)) > 0:
                return output | {"traceback": output["traceback"][-most:]}
            if "text" in output and (most := limits.get("max_lines", -1)) > 0:
                return output | {"text": "".join(output["text"].splitlines(True)[:most])}
            return output

        return replace(cell, outputs=list(map(cut, cell.outputs))) if limits else cell
