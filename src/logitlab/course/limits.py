"""What a student's code may use."""

from typing import TYPE_CHECKING

from traitlets import Float, Integer
from traitlets.config import Configurable

if TYPE_CHECKING:
    from logitlab.course.folder import Course

MB = 2**20
UNLIMITED_SECONDS = 3600


class Limits(Configurable):
    seconds = Float(60, min=0.1, help="Time for one cell or one test.").tag(config=True)
    memory_mb = Integer(2048, min=64, help="Memory, on top of the libraries.").tag(config=True)
    file_mb = Integer(100, min=1, help="All that is written to disk.").tag(config=True)
    processes = Integer(64, min=1, help="Processes of its own at one time.").tag(config=True)

    @classmethod
    def of(cls, course: "Course", default_seconds: float) -> "Limits":
        """Read the limits. nbgrader's own time limit applies where ours isn't set."""
        limits = course.settings(cls)
        written = {
            **course.config.get("ExecutePreprocessor", {}),
            **course.config.get("Execute", {}),
        }
        if "seconds" not in course.config.get("Limits", {}):
            seconds = written.get("timeout", default_seconds) or -1
            limits.seconds = seconds if seconds > 0 else UNLIMITED_SECONDS
        return limits
