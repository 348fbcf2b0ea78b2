"""The plain CSV file of marks."""

import csv
import io

from logitlab.lms.export.entries import Recipient
from logitlab.support.sheet import as_text_cell

HEADINGS = ["student", "name", "email", "mark", "out_of", "late_penalty", "days_late", "note"]


def number(value: float) -> str:
    return f"{value + 1e-9:.2f}".rstrip("0").rstrip(".")


def marks_table(entries: list[Recipient]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(HEADINGS)
    for entry in entries:
        person, figures, notes = entry.person, [""] * 4, [entry.why_blank]
        if marks := entry.marks:
            work = entry.submissions[0]
            values = marks.total, marks.points, marks.penalty, work.lateness.days
            figures, notes = list(map(number, values)), work.flags
            if work.student.id != person.id:
                notes = [f"Handed in by {work.student.id}.", *notes]
        cells = [person.id, person.name, person.email, *figures, " ".join(notes)]
        writer.writerow(map(as_text_cell, cells))
    # Without the byte-order mark, Excel misreads names that aren't ASCII.
    return text.getvalue().encode("utf-8-sig", errors="replace")
