"""What Moodle's worksheet adds to a download: the time, lateness and the student's own due time."""

import re
from datetime import datetime

from logitlab.course.receipt import Receipt
from logitlab.lms.moodle import MODIFIED, read_time
from logitlab.support.sheet import Row, Sheet
from logitlab.support.times import to_utc


def read_timing(sheet: Sheet, row: Row, zone: str, receipt: Receipt) -> datetime | None:
    """Return when the work was handed in, and put what the status says on the receipt."""

    def time(text: str) -> datetime | None:
        local = read_time(text)
        try:
            return to_utc(local, zone) if local and zone else None
        except ValueError as error:
            receipt.notes.append(f"Moodle's time {text!r} {error}.")
            return None

    modified = row[sheet.column(MODIFIED)]
    if local := read_time(modified):
        receipt.modified = local.isoformat()
    status = row[sheet.column("Status")]
    if status.startswith("Draft"):
        receipt.notes.append("Moodle has this as a draft that was not submitted.")
    if status.startswith("Submitted"):
        receipt.late = bool(re.search(r"\d \w+ late\b", status))
    granted = re.search(r"Extension granted until:?(.*?)(?: - |$)", status)
    own_dates = row[sheet.column("Due date")].strip("- "), granted[1] if granted else ""
    due, until = times = [time(text) for text in own_dates]
    receipt.due, receipt.extension = (each.isoformat() if each else "" for each in times)
    if own_dates[1] and not until or own_dates[0] and not (due or until):
        return None  # The time alone would make work that met its own deadline look late.
    return time(modified)
