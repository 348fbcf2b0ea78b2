"""Building one assignment. The release changes only if all of it can be built."""

import contextlib
import copy
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from nbformat.v4 import new_markdown_cell
from nbgrader import api
from nbgrader.converters import GenerateAssignment
from sqlalchemy import select
from traitlets import TraitError

from logitlab.authoring.generated import refresh_support
from logitlab.authoring.lint import refuse_leaks, refuse_slips
from logitlab.authoring.trial import try_out
from logitlab.course.assignment import Assignment
from logitlab.course.config import CONFIG_FILE, refuse_unsupported
from logitlab.course.folder import Course
from logitlab.course.gradebook_url import stored_rows
from logitlab.course.handout import Handout
from logitlab.course.side_files import Release
from logitlab.gradebook.late.policy import Deadlines
from logitlab.gradebook.structure import save_structure
from logitlab.notebook.document import SILENT, dump_document
from logitlab.notebook.notice import notice_text
from logitlab.support.errors import CourseError
from logitlab.support.files import (
    differing,
    digest_tree,
    is_tooling,
    read_tree,
    replace_tree,
    write_atomically,
    zip_files,
)
from logitlab.support.times import find_zone

MOST_NAMED = 20


@dataclass
class Built:
    stale: list[str]
    """The files of the release that were out of date."""
    faults: list[str]
    """What the trial found that doesn't stop a release."""


def build(course: Course, name: str, *, check: bool = False, trial: bool = True) -> Built:
    """Update the release. With `check`, only find what is out of date."""
    course.require(name)
    converter = _converter(course)
    if not check:
        _call_hook(converter, "pre_convert_hook", course, name)
    refuse_slips(course, name)
    assignment = refresh_support(course, name)
    assignment.handout.is_for_release = True
    _tell(name, _withheld(assignment))
    _tell(name, refuse_leaks(assignment.handout, plain=assignment.is_plain))
    files, target = release_files(course, name, assignment.handout), course.release(name)
    ours = {part for file in files for part in file.split("/")}
    stale = differing(read_tree(target, lambda part: is_tooling(part) and part not in ours), files)
    faults = try_out(assignment) if trial and not check else []
    _tell(name, faults)
    if not check:
        save_structure(assignment)
        assignment.handout.note_release()
        if stale:
            replace_tree(target, files)
        write_zip(course.exports / f"{name}.zip", files)
        converter.set_permissions(name, ".")
        _call_hook(converter, "post_convert_hook", course, name)
    return Built([str(target / file) for file in stale], faults)


def _tell(assignment: str, notes: list[str]) -> None:
    for note in notes:
        print(f"{assignment}: {note}", flush=True)


def _converter(course: Course) -> GenerateAssignment:
    """Return nbgrader's converter, which holds the settings for hooks and permissions."""
    refuse_unsupported(course.config, "build")
    try:
        return GenerateAssignment(course.directory, config=course.config, log=SILENT)
    except (TraitError, ImportError, AttributeError) as error:
        raise CourseError(f"{CONFIG_FILE}: {error}") from None


def _call_hook(converter: GenerateAssignment, setting: str, course: Course, name: str) -> None:
    if hook := getattr(converter, setting):
        try:
            with contextlib.chdir(course.root):
                hook(assignment=name, student=".", notebooks=list(map(str, course.notebooks(name))))
        except Exception as error:
            raise CourseError(f"c.GenerateAssignment.{setting} raised {error!r}") from error


def _withheld(assignment: Assignment) -> list[str]:
    by_reason = defaultdict(list)
    for name, why in assignment.handout.files.withheld.items():
        by_reason[why].append(name)
    lines = ["not released:"]
    for why, names in by_reason.items():
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        lines.append(f"{', '.join(names[:MOST_NAMED])}{more}: {why}.")
    lines.append('To release a file, set c.Release.include = ["its name"] in nbgrader_config.py.')
    return ["\n  ".join(lines)] if by_reason else []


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


def write_zip(path: Path, files: dict[str, bytes]) -> None:
    """Write the zip that is handed out, with the assignment's folder at the top."""
    label = digest_tree(files).encode()
    # A zip ends with its comment, so an unchanged one needn't be packed again.
    if path.is_file() and path.read_bytes().endswith(label):
        return
    in_folder = {f"{path.stem}/{name}": content for name, content in files.items()}
    write_atomically(path, zip_files(in_folder, compressed=True, comment=label))
