"""The students' version of a notebook, made by nbgrader's own preprocessors."""

import copy
import logging
from dataclasses import dataclass

import nbformat
from nbgrader import preprocessors as steps
from nbgrader.nbgraderformat import MetadataValidator, ValidationError
from traitlets.config import Config

from logitlab.notebook.cells import Cell, parse_cells
from logitlab.notebook.master import Master
from logitlab.support.errors import CourseError


@dataclass
class Stripped:
    recorded: nbformat.NotebookNode
    """As the gradebook keeps it: without solutions, with hidden tests."""
    released: bytes

    @property
    def cells(self) -> list[Cell]:
        return parse_cells(self.released)


def strip(master: Master, config: Config) -> Stripped:
    notebook = nbformat.read(master.path, as_version=4)
    silent = logging.Logger("strip", logging.CRITICAL)

    def apply(*classes: type) -> None:
        for step in classes:
            step(config=config, log=silent).preprocess(notebook, {})

    try:
        MetadataValidator().validate_nb(notebook)
        apply(steps.LockCells, steps.ClearSolutions, steps.ClearOutput, steps.ComputeChecksums)
        recorded = copy.deepcopy(notebook)
        apply(steps.ClearHiddenTests, steps.ClearMarkScheme)
    except (RuntimeError, ValidationError) as error:
        raise CourseError(f"{master.path}: {getattr(error, 'message', error)}") from None
    # Saving in JupyterLab adds these, and widget state can hold a solution's output.
    notebook.metadata = {"kernelspec": notebook.metadata.get("kernelspec", {})}
    notebook.metadata["language_info"] = {"name": "python"}
    for cell in notebook.cells:
        cell.source = cell.source.rstrip()
        cell.metadata.pop("execution", None)
        if cell.metadata.get("nbgrader", {}).get("solution"):
            cell.pop("attachments", None)
    apply(steps.ComputeChecksums)
    return Stripped(recorded, nbformat.writes(notebook).encode() + b"\n")
