"""A course folder, with the settings in its nbgrader_config.py."""

import difflib
import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from nbgrader.coursedir import CourseDirectory
from traitlets import TraitError
from traitlets.config import Configurable

from logitlab.course.config import CONFIG_FILE, load_config, read_config, refuse_unsupported
from logitlab.course.secrets import BUILT
from logitlab.support.errors import CourseError
from logitlab.support.files import is_clutter, write_atomically, write_if_changed

Settings = TypeVar("Settings", bound=Configurable)


class Course:
    def __init__(self, root: Path, found_in: Path | None = None) -> None:
        self.root = root.resolve()
        self.config = load_config([found_in, self.root] if found_in else [self.root])
        try:
            self.directory = CourseDirectory(config=self.config, root=str(self.root))
        except TraitError as error:
            raise CourseError(f"{CONFIG_FILE}: {error}") from None
        refuse_unsupported(self.config, "every command")
        self.private = self.root / "private"
        self.exports = self.root / "exports"
        self.state = self.root / ".logitlab"

    @classmethod
    def find(cls, start: Path | None = None) -> "Course":
        """Return the course that holds `start`, by default the working directory."""
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            if (folder / CONFIG_FILE).is_file() or any(folder.glob("source/*/*.ipynb")):
                return cls(folder)._at_its_root()
        course = cls(start)._at_its_root()
        if course.assignments():
            return course
        raise CourseError(
            f"{start} is not in a course: there is no {CONFIG_FILE} or source/ in it or above it. "
            "Change to your course's folder, or start one with `logitlab init DIR`."
        )

    def _at_its_root(self) -> "Course":
        """Follow c.CourseDirectory.root, but never from a copy of a course to its original."""
        named = (self.root / self.config.CourseDirectory.get("root", "")).resolve()
        if named == self.root or not named.is_dir():
            return self
        if not self.assignments():
            return Course(named, found_in=self.root)
        if "root" in read_config(self.root).CourseDirectory:
            raise CourseError(
                f"{CONFIG_FILE}: c.CourseDirectory.root is {named}, but {self.root} has "
                "assignments of its own. Remove that setting, or work in that folder."
            )
        return self

    def settings(self, section: type[Settings]) -> Settings:
        """Return one of our sections of the config, and raise for a misspelt name in it."""
        name = section.__name__
        for written in self.config.keys() - {name}:
            is_close = difflib.get_close_matches(written.casefold(), [name.casefold()], cutoff=0.8)
            if is_close and not written.endswith("App"):
                raise CourseError(f"{CONFIG_FILE}: there is no c.{written}. Write c.{name}.")
        known = section.class_trait_names(config=True)
        if unknown := sorted(self.config.get(name, {}).keys() - known):
            raise CourseError(f"{CONFIG_FILE}: there is no setting c.{name}.{unknown[0]}.")
        try:
            return section(config=self.config)
        except TraitError as error:
            raise CourseError(f"{CONFIG_FILE}: {error}") from None

    def _path(self, step: str, student: str, assignment: str) -> Path:
        return Path(self.directory.format_path(step, student, assignment))

    def source(self, assignment: str) -> Path:
        return self._path(self.directory.source_directory, ".", assignment)

    def release(self, assignment: str) -> Path:
        return self._path(self.directory.release_directory, ".", assignment)

    def built(self, assignment: str) -> Path:
        """Return the copy of the assignment's folder that grading runs from."""
        return self.root / BUILT / assignment

    def submitted(self, student: str, assignment: str) -> Path:
        return self._path(self.directory.submitted_directory, student, assignment)

    def autograded(self, student: str, assignment: str) -> Path:
        return self._path(self.directory.autograded_directory, student, assignment)

    def feedback(self, student: str, assignment: str) -> Path:
        return self._path(self.directory.feedback_directory, student, assignment)

    def confidential(self) -> list[Path]:
        """Return the paths that student code must not read, wherever the course is kept."""
        # A virtual environment, or logitlab's own source, may be inside the course's folder.
        needed = [Path(sys.prefix).resolve(), Path(__file__).resolve()]
        settings = self.config.CourseDirectory
        steps = [value for name, value in settings.items() if name.endswith("_directory")]
        elsewhere = [self.root / step for step in steps if (self.root / step).exists()]
        entries = dict.fromkeys(entry.resolve() for entry in [*self.root.iterdir(), *elsewhere])
        return [entry for entry in entries if not any(p.is_relative_to(entry) for p in needed)]

    def assignments(self) -> list[str]:
        names = _matching(self.source("\0"))
        return [name for name in names if not is_clutter(name) and self.notebooks(name)]

    def notebooks(self, assignment: str) -> list[Path]:
        """Return the master notebooks."""
        paths = sorted(self.source(assignment).glob("[!.]*.ipynb"))
        return [path for path in paths if not self.ignores(path.name)]

    def ignores(self, name: str) -> bool:
        """Whether the settings keep a file or folder of this name from students."""
        return any(fnmatch(name, pattern) for pattern in self.directory.ignore)

    def require(self, assignment: str) -> None:
        if assignment not in self.assignments():
            known = ", ".join(self.assignments()) or "none"
            raise CourseError(f"There is no assignment {assignment!r}. This course has: {known}.")

    def students(self, assignment: str) -> list[str]:
        """Ids of the students who have a folder for this assignment under submitted/."""
        excluded = self.directory.student_id_exclude.split(",")
        return [
            each for each in _matching(self.submitted("\0", assignment)) if each not in excluded
        ]

    def hide_state(self) -> None:
        """Keep logitlab's working files out of git."""
        write_if_changed(self.state / ".gitignore", b"*\n")

    def keep(self, name: str, content: bytes) -> Path:
        """Store a working file of logitlab's own."""
        self.hide_state()
        write_atomically(self.state / name, content)
        return self.state / name

    def set_aside(self, name: str, content: bytes) -> Path:
        """Save a file of the instructor's that is about to be replaced."""
        path = Path("replaced", *Path(name).parts[Path(name).is_absolute() :])
        while (self.state / path).exists() and (self.state / path).read_bytes() != content:
            path = path.with_stem(f"{path.stem}-later")
        return self.keep(str(path), content)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keep a second logitlab command from changing the course at the same time."""
        lock = FileLock(self.root / ".logitlab.lock", is_singleton=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            print("Another logitlab command is working on this course. Waiting.", flush=True)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


def _matching(template: Path) -> list[str]:
    """Return the names that, put in place of the template's NUL, give a folder's path."""
    before, after = str(template).split("\0")
    pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
    folders = filter(os.path.isdir, glob.glob(f"{glob.escape(before)}*{glob.escape(after)}"))
    return sorted(match[1] for match in map(pattern.fullmatch, folders) if match)
