"""A Jupyter Server extension that gives the formgrader logitlab's buttons and totals.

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
from logitlab.course.folder import Course
from logitlab.course.gradebook_url import gradebook_url, is_misread
from logitlab.course.result import RESULT_FILE
from logitlab.gradebook.connection import transact
from logitlab.gradebook.status import read_class_marks
from logitlab.support.errors import CourseError
from logitlab.support.sheet import number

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
        return self._less_penalties(super().get_submissions(assignment_id))

    def get_student_submissions(self, student_id: str) -> Any:
        return self._less_penalties(super().get_student_submissions(student_id))

    def _less_penalties(self, submissions: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """nbgrader's own totals leave the late penalty out."""
        graded = [each for each in submissions if each["autograded"] and self._is_ours]
        try:
            marks = {
                name: read_class_marks(Course(Path(self.coursedir.root)), name).marks
                for name in {each["name"] for each in graded}
            }
        except CourseError as error:
            self.log.error("The totals are shown without late penalties: %s", error)
            return submissions
        for each in graded:
            each["score"] = float(number(marks[each["name"]][each["student"]].total))
        return submissions


def _load_jupyter_server_extension(server: Any) -> None:
    # The formgrader has no setting for either, and makes a new API object for each request.
    base.NbGraderAPI = CourseAPI
    base.BaseHandler.db_url = property(lambda handler: gradebook_of(handler.coursedir))
