"""The students' version of a notebook, made by nbgrader's own preprocessors."""

import contextlib
import copy
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbgrader import preprocessors as steps
from nbgrader.converters import GenerateAssignment
from nbgrader.preprocessors import InstantiateTests
from traitlets import TraitError
from traitlets.config import Config
from traitlets.utils.importstring import import_item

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
        """Return the master, with the course's header and footer."""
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
    """Return the name of the cell that a preprocessor held when it raised."""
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


def autotest_cells(notebook: NotebookNode, step: InstantiateTests) -> list[NotebookNode]:
    return [
        cell
        for cell in notebook.cells
        if cell.cell_type == "code"
        and any(_snippets(line, step) for line in cell.source.split("\n"))
    ]


def reuse_tests(cells: list[NotebookNode], step: InstantiateTests, made: Mapping[str, str]) -> bool:
    """Put in the tests that were made before, by grade id, if they all came from these cells."""
    if not all(_came_from(made.get(cell_name(cell), ""), cell.source, step) for cell in cells):
        return False
    for cell in cells:
        cell.source = made[cell_name(cell)]
    return True


def make_tests(notebook: NotebookNode, step: InstantiateTests, path: Path) -> None:
    for cell in autotest_cells(notebook, step):
        if step.enforce_metadata and not cell.metadata.get("nbgrader", {}).get("grade"):
            raise CourseError(f"{path.name}, cell {cell_name(cell)}: AUTOTEST outside a test cell.")
    try:
        step.preprocess(notebook, {"metadata": {"path": str(path.parent)}})
    except CellExecutionError as error:
        raise CourseError(
            f"{path.name}: making its AUTOTESTs raised {error.ename}: {error.evalue}"
        ) from None
    except FileNotFoundError:
        raise CourseError(
            f"{path.name} uses AUTOTEST, but neither its folder nor the course's holds "
            f"{step.autotest_filename}."
        ) from None
    finally:
        # nbgrader leaves its kernel running after an error.
        if step.kc is not None:
            step.kc.parent.shutdown_kernel(now=True)


def _snippets(line: str, step: InstantiateTests) -> list[str]:
    is_comment = line.strip().startswith(tuple(step.comment_strs.values()))
    after = line.partition(step.autotest_delimiter)[2] if is_comment else ""
    return [snippet.strip() for snippet in after.split(";") if snippet.strip()]


def _came_from(tests: str, source: str, step: InstantiateTests) -> bool:
    """Whether the source's own lines are there in order, with its snippets tested between them."""
    anything, gap, parts = r"(?:.*\n)*?", r"\s*?", []
    for line in source.split("\n"):
        if snippets := _snippets(line, step):
            parts += [rf"(?>{anything}.*{re.escape(snippet)}.*\n)" for snippet in snippets]
            gap = anything
        elif line.strip():
            parts.append(rf"(?>{gap}{re.escape(line)}\n)")
            gap = r"\s*?"
    return bool(re.match("".join(parts), tests + "\n"))
