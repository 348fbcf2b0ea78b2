"""A Jupyter Server extension that gives the formgrader logitlab's buttons, totals and notes.

It acts only in a course whose config names logitlab, or in which logitlab has graded something.
"""

import glob
from copy import deepcopy
from pathlib import Path
from typing import Any

from nbgrader.api import Gradebook
from nbgrader.apps.api import NbGraderAPI
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.server_extensions.formgrader import base

from logitlab import handover
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.course.gradebook_url import gradebook_url, is_misread
from logitlab.course.result import RESULT_FILE
from logitlab.gradebook.connection import transact
from logitlab.gradebook.status import SubmissionStatus, read_statuses
from logitlab.handover.marker_notes import NotesExporter
from logitlab.support.errors import CourseError
from logitlab.support.sheet import number

Row = dict[str, Any]
CONVERTERS = {
    "GenerateAssignment": handover.Build,
    "Autograde": handover.Grade,
    "GenerateFeedback": handover.Feedback,
}


def is_ours(directory: CourseDirectory) -> bool:
    if "logitlab" in str(directory.config.Autograde.get("exporter_class")):
        return True
    folders = glob.escape(directory.format_path(directory.autograded_directory, "\0", "\0"))
    return any(glob.iglob(str(Path(folders.replace("\0", "*"), RESULT_FILE))))


def gradebook_of(directory: CourseDirectory) -> str:
    if not (is_misread(directory) and is_ours(directory)):
        return directory.db_url
    transact(Course(Path(directory.root)), lambda _: None)  # Brings in any stray gradebook.
    return gradebook_url(directory)


class CourseAPI(NbGraderAPI):
    def __init__(self, coursedir: CourseDirectory, authenticator: Any, parent: Any) -> None:
        config, self._is_ours = deepcopy(parent.config), is_ours(coursedir)
        for name, exporter in CONVERTERS.items() if self._is_ours else ():
            config[name].setdefault("exporter_class", exporter)
        super().__init__(coursedir, authenticator, parent=parent, config=config)
        self._url = gradebook_of(coursedir)
        release = self.exchange.release_feedback
        if self._is_ours and release is ExchangeReleaseFeedback:
            self.exchange.release_feedback = handover.ReleaseFeedback
        elif self._is_ours and not issubclass(release, handover.FreshFeedback):
            bases = handover.FreshFeedback, release
            self.exchange.release_feedback = type(release.__name__, bases, {})

    @property
    def gradebook(self) -> Gradebook:
        return Gradebook(self._url, self.course_id)

    def get_submissions(self, assignment_id: str) -> Any:
        return self._with_statuses(super().get_submissions(assignment_id))

    def get_student_submissions(self, student_id: str) -> Any:
        return self._with_statuses(super().get_student_submissions(student_id))

    def get_notebook_submissions(self, assignment_id: str, notebook_id: str) -> Any:
        rows = super().get_notebook_submissions(assignment_id, notebook_id)
        for row, status in self._statuses(assignment_id, rows):
            row["needs_manual_grade"] |= status.is_held_back or not status.has_mark
        return rows

    def _with_statuses(self, submissions: list[Row]) -> list[Row]:
        """Put in our totals and statuses. nbgrader's know of no late penalty or held-back mark."""
        graded = [each for each in submissions if each["autograded"]]
        for name in {each["name"] for each in graded}:
            for row, status in self._statuses(name, [e for e in graded if e["name"] == name]):
                if status.last_marks:
                    row["score"] = float(number(status.last_marks.total))
                    row["needs_manual_grade"] = not status.final
        return submissions

    def _statuses(self, name: str, rows: list[Row]) -> list[tuple[Row, SubmissionStatus]]:
        if not self._is_ours:
            return []
        try:
            assignment = Assignment(Course(Path(self.coursedir.root)), name)
            found, _ = read_statuses(assignment, [row["student"] for row in rows])
        except CourseError as error:
            self.log.error("%s is shown without late penalties: %s", name, error)
            return []
        return [(row, found[row["student"]]) for row in rows if row["student"] in found]


def _exporter(handler: Any) -> Any:
    own = handler.settings["nbgrader_exporter"]
    return NotesExporter(own, Path(handler.coursedir.root)) if is_ours(handler.coursedir) else own


def _load_jupyter_server_extension(server: Any) -> None:
    # The formgrader has no setting for these, and makes a new API object for each request.
    base.NbGraderAPI = CourseAPI
    base.BaseHandler.db_url = property(lambda handler: gradebook_of(handler.coursedir))
    base.BaseHandler.exporter = property(_exporter)
