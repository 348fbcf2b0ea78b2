"""What the download said about a submission, kept beside it in a file that is never graded."""

import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from logitlab.course.people import CANVAS, MOODLE, Person
from logitlab.support.errors import CourseError

RECEIPT_FILE = ".collected.json"
DEFAULT_GROUP = "default"
"""Stands for the number that Moodle leaves out for the students who are in no group."""


@dataclass
class Receipt:
    system: str = ""
    number: str = ""
    """Canvas's user id or Moodle's participant number."""
    name: str = ""
    prefix: str = ""
    """How the download named the work. The LMS expects feedback under the same name."""
    late: bool | None = None
    """None where the download doesn't say."""
    extension: str = ""
    """A later due time that the LMS granted, in UTC."""
    due: str = ""
    """The student's own due time in the LMS, before any extension, in UTC."""
    modified: str = ""
    """When the LMS last saw it change, in the LMS's own time zone."""
    anonymous: bool = False
    attachment: int = 0
    """Canvas's id for the newest file. Ids rise with time."""
    uploads: dict[str, str] = field(default_factory=dict)
    """The name of each file in Canvas, by its prefix in the download."""
    is_team: bool = False
    """Whether `number` is that of a Moodle group."""
    content: str = ""
    """A digest of what was filed."""
    notes: list[str] = field(default_factory=list)
    """Choices made while filing that a person should check."""

    @property
    def version(self) -> str:
        """A short form of `content`, with a letter first so that a spreadsheet leaves it alone."""
        return self.content and f"v{self.content[:8]}"

    def person(self, student: Person) -> Person:
        """Return the gradebook's student, with what the download adds to identify them."""
        if self.system == MOODLE:
            return replace(student, name=self.name, participant=self.number)
        if self.system == CANVAS and not self.anonymous:
            return replace(student, canvas_id=self.number)
        return student

    def dump(self) -> bytes:
        return json.dumps(vars(self)).encode()


def read_receipt(folder: Path) -> Receipt:
    """Read a folder's receipt. It is empty for work that `collect` didn't file."""
    path = folder / RECEIPT_FILE
    try:
        receipt = Receipt(**json.loads(path.read_bytes()))
        for name, default in vars(Receipt()).items():
            if name != "late" and type(getattr(receipt, name)) is not type(default):
                raise TypeError(name)
        for time in filter(None, (receipt.extension, receipt.due, receipt.modified)):
            datetime.fromisoformat(time)
    except FileNotFoundError:
        return Receipt()
    except (OSError, ValueError, TypeError):
        raise CourseError(f"{path} is damaged. Collect the work again.") from None
    return receipt


def receipt_or_empty(folder: Path) -> Receipt:
    """Read a folder's receipt, and take a damaged one for empty. Its student's status flags it."""
    try:
        return read_receipt(folder)
    except CourseError:
        return Receipt()
