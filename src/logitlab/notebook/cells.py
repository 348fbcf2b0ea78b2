"""Notebooks as lists of cells.

nbformat refuses or rewrites much of what students hand in, and validating costs more than grading
does, so submissions are read here as JSON and only the parts that grading uses are kept.
"""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Output = dict[str, Any]

EXPERIMENT, PICTURE = "experiment", "picture"
ADDED = "added-"
PYTHON = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


class NotANotebook(ValueError):
    """The message is the rest of a sentence about the file."""


@dataclass
class Cell:
    kind: str
    source: str
    id: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)
    attachments: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def nbgrader(self) -> dict[str, Any]:
        return as_dict(self.metadata.get("nbgrader"))

    @cached_property
    def grade_id(self) -> str:
        return as_text(self.nbgrader.get("grade_id"))

    @property
    def points(self) -> float:
        return float(self.nbgrader.get("points") or 0)

    @property
    def is_code(self) -> bool:
        return self.kind == "code"

    @cached_property
    def is_answer(self) -> bool:
        return bool(self.nbgrader.get("solution"))

    @cached_property
    def is_test(self) -> bool:
        return bool(self.nbgrader.get("grade")) and not self.is_answer

    @cached_property
    def is_editable(self) -> bool:
        return self.is_answer or not (self.is_test or self.nbgrader.get("locked"))

    @property
    def is_added(self) -> bool:
        """In a rebuilt notebook, whether the student added it."""
        return self.id.startswith(ADDED)

    @property
    def is_manual(self) -> bool:
        return bool(self.nbgrader.get("task") or self.nbgrader.get("grade") and self.is_answer)

    @property
    def tags(self) -> list[str]:
        return self.metadata.get("tags", [])


def without_experiments(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if EXPERIMENT not in cell.tags]


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_text(value: Any) -> str:
    """Notebook text, which is stored whole or as a list of lines."""
    lines = value if isinstance(value, list) else [value]
    return (
        "".join(line for line in lines if isinstance(line, str)).encode(errors="replace").decode()
    )


def parse_cells(content: bytes) -> list[Cell]:
    return parse_notebook(content)[0]


def parse_notebook(content: bytes) -> tuple[list[Cell], dict[str, Any]]:
    """Return the cells and the kernelspec."""
    if not content.strip():
        raise NotANotebook("is empty")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        truncated = content.lstrip().startswith(b"{")
        raise NotANotebook(
            "is cut short or damaged: its JSON doesn't parse" if truncated else "is not a notebook"
        ) from None
    cells = as_dict(document).get("cells")
    if not isinstance(cells, list):
        raise NotANotebook("is not a notebook in format 4: it has no list of cells")
    kernelspec = as_dict(as_dict(document.get("metadata")).get("kernelspec"))
    return [_cell(cell) for cell in cells if isinstance(cell, dict)], kernelspec


def _cell(raw: dict[str, Any]) -> Cell:
    kind, metadata, outputs = raw.get("cell_type"), as_dict(raw.get("metadata")), raw.get("outputs")
    return Cell(
        kind=kind if kind in ("code", "markdown") else "raw",
        source=as_text(raw.get("source")).replace("\r\n", "\n"),
        id=as_text(raw.get("id") or metadata.get("id")),
        metadata=metadata,
        outputs=[as_dict(output) for output in outputs] if isinstance(outputs, list) else [],
        attachments=as_dict(raw.get("attachments")),
    )


def dump_cells(cells: list[Cell], kernelspec: dict[str, Any] | None = None) -> bytes:
    kernel = kernelspec or PYTHON
    language = {"name": kernel.get("language", "python")}
    document = {
        "cells": [_stored(cell) for cell in cells],
        "metadata": {"kernelspec": kernel, "language_info": language},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(document).encode()


def _stored(cell: Cell) -> dict[str, Any]:
    stored: dict[str, Any] = {
        "cell_type": cell.kind,
        "id": cell.id,
        "metadata": cell.metadata,
        "source": cell.source,
    }
    if cell.is_code:
        stored |= {"execution_count": None, "outputs": cell.outputs}
    elif cell.attachments:
        stored["attachments"] = cell.attachments
    return stored
