"""AUTOTEST lines, which nbgrader turns into tests by running the solution in a kernel."""

import re
from collections.abc import Mapping
from pathlib import Path

from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbgrader.preprocessors import InstantiateTests

from logitlab.notebook.document import cell_name
from logitlab.support.errors import CourseError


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
