"""The plain CSV file of marks."""

from logitlab.course.assignment import Assignment
from logitlab.lms.export.entries import Recipient
from logitlab.support.sheet import csv_file, number

HEADINGS = ["student", "name", "email", "mark", "out_of", "late_penalty", "days_late", "note"]


def marks_table(assignment: Assignment, entries: list[Recipient]) -> bytes:
    rows = [HEADINGS]
    for entry in entries:
        person, figures, notes = entry.person, [""] * 4, [entry.why_blank]
        if marks := entry.marks:
            work = entry.submissions[0]
            values = marks.total, marks.points, marks.taken_off, work.lateness.days
            figures, notes = list(map(number, values)), list(map(assignment.describe, work.flags))
            if work.student.id != person.id:
                notes = [f"Handed in by {work.student.id}.", *notes]
        rows.append([person.id, person.name, person.email, *figures, " ".join(notes)])
    return csv_file(rows)
