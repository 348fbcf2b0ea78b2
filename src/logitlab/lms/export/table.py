"""The plain CSV file of marks."""

from logitlab.course.assignment import Assignment
from logitlab.lms.export.entries import Recipient
from logitlab.support.sheet import csv_file, number

HEADINGS = ["student", "name", "email", "mark", "out_of", "late_penalty", "days_late", "note"]


def marks_table(assignment: Assignment, entries: list[Recipient], questions: bool) -> bytes:
    """Return the file. With `questions`, it ends with a column for each cell that has points."""
    columns = _question_columns(assignment) if questions else {}
    rows = [[*HEADINGS, *columns.values()]]
    for entry in entries:
        person, figures, notes, scores = (
            entry.person,
            [""] * 4,
            [entry.why_blank],
            [""] * len(columns),
        )
        if marks := entry.marks:
            work = entry.submissions[0]
            values = marks.total, marks.points, marks.taken_off, work.lateness.days
            figures, notes = list(map(number, values)), list(map(assignment.describe, work.flags))
            scores = [
                number(marks.cells[k].score or 0) if k in marks.cells else "" for k in columns
            ]
            if work.student.id != person.id:
                notes = [f"Handed in by {work.student.id}.", *notes]
        rows.append([person.id, person.name, person.email, *figures, " ".join(notes), *scores])
    return csv_file(rows)


def _question_columns(assignment: Assignment) -> dict[tuple[str, str], str]:
    """Return a heading for each cell. It has the grade id, as titles can repeat."""
    several, columns = len(assignment.masters) > 1, {}
    for name, master in assignment.masters.items():
        for cell in (cell for cell in master.cells if cell.is_test or cell.is_manual):
            heading = f"{cell.grade_id} ({number(cell.points)})"
            columns[name, cell.grade_id] = f"{name}/{heading}" if several else heading
    return columns
