"""Hands nbgrader's commands and the formgrader's buttons over to logitlab.

A converter gives up on nested notebooks, deletes the old output and skips resubmissions, all
before any plugin runs. So naming one of these as its `exporter_class` replaces the whole run. The
work is done by a logitlab command, which keeps forking out of the Jupyter server.
"""

import subprocess
import sys
import textwrap
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from nbconvert.exporters import Exporter
from nbgrader.converters.base import BaseConverter, NbGraderException
from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.utils import temp_attrs

from logitlab.course.folder import Course
from logitlab.support.errors import CourseError


class Handover(Exporter):
    command: str

    @classmethod
    def options(cls, app: Any, course: Course, assignment: str) -> list[str]:
        wanted = app.coursedir.student_id
        if wanted in ("*", ".", ""):
            return []
        return [f"--student={each}" for each in _matching(wanted, course.students(assignment))]

    @classmethod
    def run(cls, app: Any) -> None:
        """Do this command for the assignments and students that `app` was asked about."""
        try:
            course = Course(Path(app.coursedir.root))
        except CourseError as error:
            app.log.error("%s", error)
            raise NbGraderException(str(error)) from None
        for assignment in _matching(app.coursedir.assignment_id or "*", course.assignments()):
            arguments = [cls.command, *cls.options(app, course, assignment), "--", assignment]
            with subprocess.Popen(
                [sys.executable, "-P", "-m", "logitlab", *arguments],
                cwd=course.root,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
            ) as process:
                cause = f"logitlab {cls.command} {assignment} failed. Its log says why."
                for line in map(str.rstrip, process.stdout or ()):
                    is_error = line.startswith("Error: ")
                    (app.log.error if is_error else app.log.info)("%s", line)
                    cause = textwrap.fill(line.removeprefix("Error: "), 90) if is_error else cause
            if process.returncode:
                raise NbGraderException(cause)


class Build(Handover):
    command = "build"


class Grade(Handover):
    command = "grade"

    @classmethod
    def options(cls, app: Any, course: Course, assignment: str) -> list[str]:
        options = super().options(app, course, assignment)
        return [*options, "--force"] if app.force else options


class Feedback(Handover):
    command = "feedback"


class FreshFeedback:
    """Makes any exchange's release of feedback bring the pages up to date first."""

    def start(self: Any) -> None:
        try:
            Feedback.run(self)
        except NbGraderException as error:
            self.fail(f"Nothing was released: {error}")
        super().start()  # type: ignore[misc]


class ReleaseFeedback(FreshFeedback, ExchangeReleaseFeedback):
    def copy_files(self) -> None:
        from logitlab.feedback.writer import came_by_exchange

        course, assignment = Course(Path(self.coursedir.root)), self.coursedir.assignment_id
        asked = _matching(self.coursedir.student_id or "*", course.students(assignment))
        graded = [student for student in asked if course.feedback(student, assignment).is_dir()]
        by_hand = [each for each in graded if not came_by_exchange(course, each, assignment)]
        for student in by_hand:
            folder = course.feedback(student, assignment)
            self.log.warning("%s didn't use the exchange, so send the page in %s.", student, folder)
        if by_hand == graded:
            self.fail("Nothing was released, as none of this work came through the exchange.")
        excluded = ",".join([self.coursedir.student_id_exclude, *by_hand])
        with temp_attrs(self.coursedir, student_id_exclude=excluded):
            super().copy_files()


def _matching(pattern: str, names: list[str]) -> list[str]:
    """Return the names that fit, or else the pattern, for the command to say what is wrong."""
    found = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
    return found or [pattern]


def _start(converter: BaseConverter, nbgraders_own: Any = BaseConverter.start) -> None:
    if issubclass(converter.exporter_class, Handover):
        converter.exporter_class.run(converter)
    else:
        nbgraders_own(converter)


BaseConverter.start = _start
