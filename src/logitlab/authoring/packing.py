"""An assignment's release as files and as a zip, after a last look for secrets."""

import copy
import io
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from nbformat.v4 import new_markdown_cell
from nbgrader import api
from sqlalchemy import select

from logitlab.course.folder import Course
from logitlab.course.gradebook_url import stored_rows
from logitlab.course.handout import Handout
from logitlab.course.side_files import Release
from logitlab.gradebook.late.policy import Deadlines
from logitlab.notebook.document import cell_name, dump_document
from logitlab.notebook.notice import notice_text
from logitlab.support.errors import CourseError
from logitlab.support.files import digest_tree, write_atomically, zip_files
from logitlab.support.times import find_zone


def release_files(course: Course, assignment: str, handout: Handout) -> dict[str, bytes]:
    notice = notice_text(course.settings(Release).course_name, _due(course, assignment))
    files = dict(handout.files.released)
    for name, stripped in handout.notebooks.items():
        document = copy.deepcopy(stripped.document)
        if notice:
            locked = {"editable": False, "deletable": False}
            document.cells.insert(0, new_markdown_cell(notice, id="due-date", metadata=locked))
        files[f"{name}.ipynb"] = dump_document(document)
    return files


def _due(course: Course, assignment: str) -> str:
    settings = Deadlines.of(course)
    due: datetime | None = None
    if written := settings.due.get(assignment):
        due = settings.time(written, "due")
    elif written is None:
        query = select(api.Assignment.duedate).filter_by(name=assignment)
        due = next((row.duedate for row in stored_rows(course.directory, query)), None)
    if due is None:
        return ""
    zone = settings.timezone or "UTC"
    local = due.replace(tzinfo=UTC).astimezone(find_zone(zone))
    return f"{local:%A} {local.day} {local:%B %Y, %H:%M} ({zone})"


def refuse_leaks(handout: Handout, *, plain: bool) -> list[str]:
    """A plain assignment may show a solution on purpose, so there that is only reported."""
    notes = []
    for where, name, content in _texts(handout):
        if secret := handout.leaks.secret_in(name, content):
            raise CourseError(f"{where} would be released with {secret}.")
        if solution := handout.leaks.solution_in(name, content):
            if not plain:
                raise CourseError(f"{where} would be released with {solution}.")
            notes.append(f"{where} shows {solution}.")
    return notes


def _texts(handout: Handout) -> Iterator[tuple[str, str, bytes]]:
    """Each part of the release: where the instructor finds it, its file name and its content."""
    for name, stripped in handout.notebooks.items():
        for cell in stripped.document.cells:
            yield f"{name}.ipynb, cell {cell_name(cell)}", f"{name}.ipynb", cell.source.encode()
    for name, content in handout.files.released.items():
        yield name, name, content
        if name.lower().endswith(".zip") and zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                for member in archive.infolist():
                    # An encrypted member can't be read, by us or by students.
                    if not member.flag_bits & 1:
                        yield f"{member.filename} in {name}", member.filename, archive.read(member)


def write_zip(path: Path, files: dict[str, bytes]) -> None:
    """The same bytes for the same files, with the assignment's folder at the top."""
    label = digest_tree(files).encode()
    # A zip ends with its comment, so an unchanged one needn't be packed again.
    if path.is_file() and path.read_bytes().endswith(label):
        return
    in_folder = {f"{path.stem}/{name}": content for name, content in files.items()}
    write_atomically(path, zip_files(in_folder, compressed=True, comment=label))
