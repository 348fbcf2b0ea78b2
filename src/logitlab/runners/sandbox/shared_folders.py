"""Folders outside the course that the instructor lets student code read, such as a data set's."""

import tempfile
from pathlib import Path

from traitlets import List, Unicode
from traitlets.config import Configurable

from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.support.errors import CourseError


class SharedData(Configurable):
    folders = List(Unicode(), help="Folders that student code may read.").tag(config=True)


def shared_folders(course: Course) -> dict[str, Path]:
    """Return the shared folders, by the name that each is written with."""
    closed = [course.root, Path(__file__).resolve().parents[2]]
    folders = {
        written: Path(written).expanduser() for written in course.settings(SharedData).folders
    }
    for written, folder in folders.items():
        setting, real = f"{CONFIG_FILE}: c.SharedData.folders has {written!r}", folder.resolve()
        if not (folder.is_absolute() and folder.is_dir()):
            raise CourseError(f"{setting}, which isn't the full path of a folder.")
        holds_work = Path(tempfile.gettempdir()).resolve().is_relative_to(real)
        if holds_work or any(real.is_relative_to(p) or p.is_relative_to(real) for p in closed):
            raise CourseError(
                f"{setting}, which could show solutions or other students' work. "
                "Name a folder that is outside the course and holds only data."
            )
    return folders
