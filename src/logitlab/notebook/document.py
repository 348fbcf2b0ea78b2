"""An instructor's notebook file as a whole document, brought up to today's formats."""

import json
import logging
import re
from pathlib import Path

import nbformat
from jsonschema import Draft4Validator
from nbformat import NotebookNode
from nbgrader.nbgraderformat import MetadataValidator, ValidationError
from nbgrader.nbgraderformat.common import SchemaMismatchError

from logitlab.notebook.cells import Cell
from logitlab.support.errors import CourseError
from logitlab.support.files import digest

SILENT = logging.Logger("silent", logging.CRITICAL)
VALID_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def read_document(path: Path) -> NotebookNode:
    if not path.is_file():
        raise CourseError(f"There is no notebook {path}.")
    return parse_document(path.read_bytes(), path.name)


def parse_document(content: bytes, name: str) -> NotebookNode:
    # nbformat.read would make up random ids for cells that have none.
    try:
        notebook = nbformat.reader.reads(json.dumps(json.loads(content)))
        if notebook.nbformat < 4:
            notebook = nbformat.convert(notebook, 4)
            for cell in notebook.cells:
                cell.pop("id", None)
        for cell in notebook.cells:
            cell.source = cell.source.replace("\r\n", "\n")
        _validator().upgrade_notebook_metadata(notebook)
    except (ValueError, AttributeError, KeyError, nbformat.ValidationError) as error:
        raise CourseError(f"{name} isn't a readable notebook: {error}") from None
    return notebook


def dump_document(notebook: NotebookNode) -> bytes:
    return nbformat.v4.writes(notebook).encode() + b"\n"


def give_ids(notebook: NotebookNode) -> None:
    """Give each cell an id of its own, the same one on every build."""
    taken: set[str] = set()
    kept = {cell.get("id") for cell in notebook.cells}
    for cell in notebook.cells:
        name = cell.get("id") or ""
        if name in taken or not VALID_ID.fullmatch(name):
            name = cell.metadata.get("nbgrader", {}).get("grade_id") or ""
            while name in taken or name in kept or not VALID_ID.fullmatch(name):
                name = digest([name, cell.source])[:12]
        cell.id = name
        taken.add(name)
    notebook.nbformat_minor = max(notebook.nbformat_minor, 5)


def cell_name(cell: NotebookNode | Cell) -> str:
    """Return the cell's grade id, or else its opening words."""
    opening = cell.source.strip().split("\n")[0][:30]
    return cell.metadata.get("nbgrader", {}).get("grade_id") or repr(opening)


def check_metadata(notebook: NotebookNode, path: Path) -> None:
    """Apply nbgrader's rules for metadata, without its slow check of the schema per cell."""
    validator = _validator()
    schema, validator.schema = Draft4Validator(validator.schema), {}
    seen = set()
    for cell in (cell for cell in notebook.cells if "nbgrader" in cell.metadata):
        settings = cell.metadata.nbgrader
        try:
            schema.validate(settings)
            validator.validate_cell(cell)
        except (ValidationError, SchemaMismatchError) as error:
            cause = getattr(error, "message", str(error)).split("\n")[0]
            raise CourseError(f"{path.name}, cell {cell_name(cell)}: {cause}") from None
        if any(settings.get(kind) for kind in ("grade", "solution", "locked")):
            if settings.grade_id in seen:
                raise CourseError(f"{path.name}: two cells have the id {settings.grade_id}.")
            seen.add(settings.grade_id)


def _validator() -> MetadataValidator:
    validator = MetadataValidator()
    validator.log = validator.v1.log = validator.v2.log = SILENT
    return validator
