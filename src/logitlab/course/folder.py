"""A course folder, with the settings in its nbgrader_config.py."""

import difflib
import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from nbgrader.coursedir import CourseDirectory
from traitlets import TraitError
from traitlets.config import Config, Configurable, PyFileConfigLoader

from logitlab.support.errors import CourseError
from logitlab.support.files import is_clutter

CONFIG_FILE = "nbgrader_config.py"

Settings = TypeVar("Settings", bound=Configurable)


class Course:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        try:
            self.config: Config = PyFileConfigLoader(CONFIG_FILE, str(self.root)).load_config()
        except Exception as error:
            raise CourseError(f"{self.root / CONFIG_FILE}: {error}") from error
        self.directory = CourseDirectory(config=self.config, root=str(self.root))
        self.private = self.root / "private"
        self.exports = self.root / "exports"

    @classmethod
    def find(cls, start: Path | None = None) -> "Course":
        """The course that holds `start`, by default the working directory."""
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            if (folder / CONFIG_FILE).is_file():
                return cls(folder)
        raise CourseError(
            f"{start} is not in a course: there is no {CONFIG_FILE} in it or above it. "
            "Change to your course's folder, or start one with `logitlab init DIR`."
        )

    def settings(self, section: type[Settings]) -> Settings:
        """One of logitlab's own sections of the config. traitlets would ignore a misspelling."""
        name = section.__name__
        for written in self.config.keys() - {name}:
            if difflib.get_close_matches(written.casefold(), [name.casefold()], cutoff=0.8):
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

    def submitted(self, student: str, assignment: str) -> Path:
        return self._path(self.directory.submitted_directory, student, assignment)

    def autograded(self, student: str, assignment: str) -> Path:
        return self._path(self.directory.autograded_directory, student, assignment)

    def feedback(self, student: str, assignment: str) -> Path:
        return self._path(self.directory.feedback_directory, student, assignment)

    def confidential(self) -> list[Path]:
        """What student code must not read, wherever the course is kept."""
        # A virtual environment, or logitlab's own source, may be inside the course's folder.
        needed = [Path(sys.prefix).resolve(), Path(__file__).resolve()]
        entries = [entry.resolve() for entry in self.root.iterdir()]
        return [entry for entry in entries if not any(p.is_relative_to(entry) for p in needed)]

    def assignments(self) -> list[str]:
        folders = self.source(".").glob("*/")
        return sorted(f.name for f in folders if not is_clutter(f.name) and any(f.glob("*.ipynb")))

    def require(self, assignment: str) -> None:
        if assignment not in self.assignments():
            known = ", ".join(self.assignments()) or "none"
            raise CourseError(f"There is no assignment {assignment!r}. This course has: {known}.")

    def students(self, assignment: str) -> list[str]:
        """Ids of the students who have a folder for this assignment under submitted/."""
        before, after = str(self.submitted("\0", assignment)).split("\0")
        pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
        folders = filter(os.path.isdir, glob.glob(f"{glob.escape(before)}*{glob.escape(after)}"))
        return sorted(match[1] for match in map(pattern.fullmatch, folders) if match)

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
