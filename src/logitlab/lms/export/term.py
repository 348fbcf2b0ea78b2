"""A term's marks in one file, with a column for each assignment."""

from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.gradebook.history import ExportLog, Snapshot
from logitlab.gradebook.marks import graded_assignments
from logitlab.gradebook.status import read_statuses
from logitlab.gradebook.students import is_temporary, read_students
from logitlab.lms.export.entries import allocate, class_list
from logitlab.lms.export.run import write_export
from logitlab.lms.roster import read_roster
from logitlab.support.errors import CourseError
from logitlab.support.listing import section
from logitlab.support.overwriting import check_output
from logitlab.support.sheet import count, csv_file, number

TERM = ".term"
"""The totals' name in the log of exports. No assignment can have it."""
UNNAMED = "any work is under another id, as some was collected without a roster or anonymously"


def export_term(course: Course, output: Path | None, groups_file: Path | None) -> list[str]:
    """Write the file, and return the lines to print."""
    output = output or course.exports / "term-marks.csv"
    check_output(output, ".csv")
    groups = read_roster(groups_file) if groups_file else None
    with course.exclusively():
        students, maximums = read_students(course), graded_assignments(course)
        names = [name for name in course.assignments() if name in maximums or course.students(name)]
        if not names:
            raise CourseError("No assignment has submissions. Run `logitlab collect` first.")
        statuses = {
            name: list(read_statuses(Assignment(course, name))[0].values()) for name in names
        }
    people = class_list(students, [each for own in statuses.values() for each in own], groups)
    columns = {
        name: {entry.person: entry for entry in allocate(own, people, groups).entries}
        for name, own in statuses.items()
    }

    # A group's folder leaves the list once its mark has gone to its members.
    listed = [each for each in people.all if all(each in column for column in columns.values())]
    # Work under an id that lasts for one assignment could be that of anyone who seems to have none.
    unnamed = {
        name
        for name, column in columns.items()
        if any(column[each].submissions and is_temporary(each.id) for each in listed)
    }

    out_of = number(sum(maximums.get(name, 0) for name in names))
    rows, withheld = [["student", "name", "email", *names, "total", "out_of", "note"]], []
    log = ExportLog(course, TERM)
    last, totals, changed = log.latest(), {}, []
    for person in listed:
        own = {name: column[person] for name, column in columns.items()}
        blanks = {name: entry.why_blank for name, entry in own.items() if not entry.marks}
        missed = {name for name in blanks if not own[name].submissions}
        unsure = missed if is_temporary(person.id) else missed & unnamed
        blanks |= dict.fromkeys(unsure, UNNAMED)
        note = "; ".join(f"{name}: {why}" for name, why in blanks.items())
        marks = [number(entry.marks.total) if entry.marks else "" for entry in own.values()]
        if unsure or blanks.keys() - missed:
            total = ""
            withheld.append(f"{person}: {note}")
        else:
            total = number(sum(float(mark or 0) for mark in marks))  # So that the row adds up.
            totals[person.id] = person.id, Snapshot(float(total), float(out_of), 0, "", "", {})
        if (sent := last.get(person.id)) and (old := number(sent.marks.total)) != total:
            changed.append(f"{person}: {old} → {total or 'no total'}")
        rows.append([person.id, person.name, person.email, *marks, total, out_of, note])
    kept = write_export(course, output, csv_file(rows))
    log.add(totals, in_sheet=False)
    return [
        *section("No total", withheld),
        *section("Left out, as its folder is gone from source/", sorted(maximums.keys() - names)),
        *section("Changed since it was exported", changed),
        *kept,
        f"Wrote totals of {', '.join(names)} for {len(listed) - len(withheld)} of "
        f"{count(len(listed), 'student')} to {output}.",
    ]
