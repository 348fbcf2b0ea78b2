"""The students' version of a notebook, made by nbgrader's own preprocessors."""

import contextlib
import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from nbformat import NotebookNode
from nbgrader import preprocessors as steps
from nbgrader.converters import GenerateAssignment
from traitlets import TraitError
from traitlets.config import Config
from traitlets.utils.importstring import import_item

from logitlab.notebook.autotests import autotest_cells, make_tests, reuse_tests
from logitlab.notebook.cells import Cell, parse_cells
from logitlab.notebook.document import (
    SILENT,
    cell_name,
    check_metadata,
    dump_document,
    give_ids,
    read_document,
)
from logitlab.support.errors import CourseError

# Saving in an editor adds these. Widget state can hold a solution's output.
EDITOR_METADATA = {"widgets", "celltoolbar", "colab", "vscode", "interpreter", "jupytext"}


@dataclass
class Stripped:
    recorded: NotebookNode
    """As the gradebook keeps it: without solutions, with hidden tests."""
    document: NotebookNode
    """As students get it, with the same cells in the same order."""

    @cached_property
    def released(self) -> bytes:
        return dump_document(self.document)

    @property
    def cells(self) -> list[Cell]:
        return parse_cells(self.released)


@dataclass
class Stripper:
    """nbgrader's generate_assignment for one notebook, without its writing."""

    config: Config
    root: Path
    made_tests: Callable[[str], Mapping[str, str]]
    """Given a notebook's name, the tests that its AUTOTEST lines became when it was released."""

    @cached_property
    def _steps(self) -> list[Any]:
        try:
            listed = GenerateAssignment(config=self.config, log=SILENT).preprocessors
            named = [import_item(each) if isinstance(each, str) else each for each in listed]
            made = [e(config=self.config, log=SILENT) if isinstance(e, type) else e for e in named]
        except (ImportError, TraitError) as error:
            raise CourseError(f"nbgrader_config.py: {error}") from None
        return [step for step in made if getattr(step, "enabled", True)]

    def read(self, path: Path) -> NotebookNode:
        """The master, with the course's header and footer."""
        notebook = read_document(path)
        for step in self._steps:
            if isinstance(step, steps.IncludeHeaderFooter):
                if step.header:
                    notebook.cells[:0] = read_document(self.root / step.header).cells
                if step.footer:
                    notebook.cells += read_document(self.root / step.footer).cells
        give_ids(notebook)
        check_metadata(notebook, path)
        return notebook

    def strip(self, notebook: NotebookNode, path: Path) -> Stripped:
        recorded = None
        ids = {"notebook": path.stem, "assignment": path.parent.name, "student": "."}
        resources = {"nbgrader": ids, "metadata": {"path": str(path.parent), "name": path.stem}}
        for step in self._steps:
            if isinstance(step, steps.SaveCells):
                recorded = copy.deepcopy(notebook)
            elif not isinstance(step, steps.IncludeHeaderFooter | steps.CheckCellMetadata):
                notebook = self._apply(step, notebook, path, resources)
        if recorded is None:
            raise CourseError("c.GenerateAssignment.preprocessors must include SaveCells.")
        give_ids(recorded)
        give_ids(notebook)
        _tidy(notebook)
        steps.ComputeChecksums(log=SILENT).preprocess(notebook, {})
        return Stripped(recorded, notebook)

    def _apply(self, step: Any, notebook: NotebookNode, path: Path, resources: Any) -> NotebookNode:
        try:
            if not isinstance(step, steps.InstantiateTests):
                return getattr(step, "preprocess", step)(notebook, resources)[0]
            cells = autotest_cells(notebook, step)
            if cells and not reuse_tests(cells, step, self.made_tests(path.stem)):
                # nbgrader looks for the course's autotests.yml in the working directory.
                with contextlib.chdir(self.root):
                    make_tests(notebook, step, path)
            return notebook
        except CourseError:
            raise
        except Exception as error:
            cause = " ".join(str(error).split()).split(";")[0] or repr(error)
            raise CourseError(f"{path.name}{_failing_cell(error)}: {cause}") from error


def _failing_cell(error: BaseException) -> str:
    """nbgrader's errors don't name the cell, but the step that raised was holding it."""
    trace = error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_name == "preprocess_cell":
            cell = trace.tb_frame.f_locals.get("cell")
            return f", cell {cell_name(cell)}" if cell else ""
        trace = trace.tb_next
    return ""


def _tidy(notebook: NotebookNode) -> None:
    for name in EDITOR_METADATA:
        notebook.metadata.pop(name, None)
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    notebook.metadata["language_info"] = {"name": language}
    for cell in notebook.cells:
        cell.source = cell.source.rstrip()
        cell.metadata.pop("execution", None)
        # A picture in a model answer or a mark scheme outlives the text that showed it.
        if "attachments" in cell:
            shown = unquote(cell.source)
            cell.attachments = {
                name: each for name, each in cell.attachments.items() if f":{name}" in shown
            }
