"""One notebook's feedback page."""

import base64
import mimetypes
from functools import cache
from pathlib import Path

from jinja2 import Template

from logitlab.checks.checker import STAND_IN
from logitlab.course.record import Record
from logitlab.gradebook.marks import Marks
from logitlab.notebook.cells import Cell, parse_cells
from logitlab.notebook.outputs import IMAGE_TYPES, picture_in
from logitlab.pages.feedback import markup
from logitlab.support.files import list_files
from logitlab.support.templates import load_template


@cache
def _template() -> Template:
    return load_template(
        "logitlab.pages.feedback", "page.html", code=markup.code, number="{:g}".format
    )


def render_page(notebook: Path, student: str, record: Record, marks: Marks) -> str:
    name = notebook.stem
    files = {
        file: path
        for file, path in list_files(notebook.parent).items()
        if mimetypes.guess_type(file)[0] in IMAGE_TYPES
    }

    def prose(cell: Cell) -> str:
        pictures = {
            f"attachment:{key}": picture_in(bundle) for key, bundle in cell.attachments.items()
        }
        for file, path in files.items():
            if cell.is_editable and path.name in cell.source:
                encoded = base64.b64encode(path.read_bytes()).decode()
                pictures[file] = str(mimetypes.guess_type(file)[0]), encoded
        urls = ((key, "data:{};base64,{}".format(*p)) for key, p in pictures.items() if p)
        return markup.prose(cell.source, tuple(urls))

    return _template().render(
        name=name,
        student=student,
        cells=parse_cells(notebook.read_bytes()),
        marks=marks,
        # A failure of the grader is for the instructor, and can name files on their machine.
        flags=record.flags if record.inputs else ["This work hasn't been graded yet."],
        results={result.cell: result for result in record.results if result.notebook == name},
        cell_marks={cell: mark for (owner, cell), mark in marks.cells.items() if owner == name},
        comments={cell: text for (owner, cell), text in marks.comments.items() if owner == name},
        prose=prose,
        image_types=IMAGE_TYPES,
        stand_in=STAND_IN,
    )
