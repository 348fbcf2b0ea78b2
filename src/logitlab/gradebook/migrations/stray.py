"""Bringing home the marks that were written to a gradebook outside the course.

That file may be shared with another course whose path begins alike, so it is only read, and only
for this course's students and assignments.
"""

from collections import defaultdict
from typing import Any

from nbgrader import api
from sqlalchemy import URL, NullPool, Table, UniqueConstraint, create_engine, event, inspect, select
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.gradebook_url import is_misread, misread_path

SQLITE_SIGNATURE = b"SQLite format 3"


def take_in_stray(course: Course, session: Session) -> None:
    """Copy the course's rows from a gradebook that nbgrader made outside it, if there is one."""
    path = misread_path(course.directory)
    if not (is_misread(course.directory) and path.is_file()):
        return
    with path.open("rb") as file:
        is_database = file.read(len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE
    assignments = course.assignments()
    students = {student for name in assignments for student in course.students(name)}
    if not (is_database and students):
        return

    def belongs(table: Table, row: Any) -> bool:
        if table is api.Assignment.__table__:
            return row.name in assignments
        return table is not api.Student.__table__ or row.id in students

    # By table, the id here of each row there.
    ids: dict[str, dict[str, str]] = defaultdict(dict)
    with create_engine(
        URL.create("sqlite", database=str(path)), poolclass=NullPool
    ).connect() as stray:
        for table in api.Base.metadata.sorted_tables:
            if inspect(stray).has_table(table.name):
                rows = [
                    row._asdict() for row in stray.execute(select(table)) if belongs(table, row)
                ]
                _merge(session, table, rows, ids)
    done = f"Brought this course's marks in from {path}, which is no longer used."
    event.listen(session, "after_commit", lambda _: print(done, flush=True))


def _merge(
    session: Session, table: Table, rows: list[dict[str, Any]], ids: dict[str, dict[str, str]]
) -> None:
    unique = (each.columns for each in table.constraints if isinstance(each, UniqueConstraint))
    key = [column.name for column in next(unique, table.primary_key.columns)]
    here = {
        tuple(row[name] for name in key): row for row in session.execute(select(table)).mappings()
    }
    links = {link.parent.name: ids[link.column.table.name] for link in table.foreign_keys}
    for row in rows:
        if any(row[name] not in known for name, known in links.items()):
            continue
        values = row | {name: known[row[name]] for name, known in links.items()}
        if old := here.get(tuple(values[name] for name in key)):
            # The stray one was in use last, so its values win. Those that it lacks are kept.
            values = {name: value for name, value in values.items() if value is not None}
            values["id"] = old["id"]
            if old.get("manual_score") not in (None, row.get("manual_score")):
                values["needs_manual_grade"] = True
            session.execute(table.update().filter_by(id=old["id"]).values(values))
        else:
            session.execute(table.insert(), values)
        ids[table.name][row["id"]] = values["id"]
