"""A student's earlier versions, and whether a hand-in is older than the one on file."""

from datetime import datetime
from pathlib import Path

from logitlab.course.folder import Course
from logitlab.course.receipt import Receipt, read_receipt
from logitlab.gradebook.late.deadlines import read_timestamp
from logitlab.support.errors import CourseError


def replaced_folder(course: Course) -> Path:
    return course.root / course.directory.submitted_directory / ".replaced"


def why_older(
    receipt: Receipt, time: datetime | None, earlier: Receipt, folder: Path, replaced: Path
) -> str:
    """What shows that a hand-in came before the work in `folder`, if anything does."""
    # Moodle's own times come first: those in UTC move when c.Deadlines.timezone is corrected.
    if receipt.modified and earlier.modified:
        if receipt.modified < earlier.modified:
            ours, theirs = (each.modified.replace("T", " ") for each in (receipt, earlier))
            return f"the worksheet dates it {ours}, and the work on file is from {theirs}"
        if receipt.modified > earlier.modified:
            return ""
    elif time and (filed := _time_on_file(folder)) and time != filed:
        dates = f"it is dated {time} UTC, and the work on file is from {filed} UTC"
        return dates if time < filed else ""
    if receipt.attachment and earlier.attachment and receipt.attachment != earlier.attachment:
        older = receipt.attachment < earlier.attachment
        return "it was uploaded to Canvas before the work on file" if older else ""
    if receipt.content != earlier.content:
        for version in sorted(replaced.glob("*/")):
            if read_receipt(version).content == receipt.content:
                return f"it is version {version.name} in .replaced, which later work replaced"
    return ""


def _time_on_file(folder: Path) -> datetime | None:
    try:
        return read_timestamp(folder)
    except CourseError:
        return None  # Collecting again is how a damaged timestamp is repaired.
