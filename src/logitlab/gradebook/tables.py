"""The tables that logitlab keeps in the gradebook, beside nbgrader's own."""

from typing import Any

from sqlalchemy import JSON, Boolean, Column, Float, MetaData, Row, String, Table, Text, bindparam
from sqlalchemy.orm import Session

from logitlab.gradebook.entries import CellKey

OWN_TABLES = MetaData()


def _table(name: str, keys: str, **types: Any) -> Table:
    # Keyed by names, as nbgrader's ids change when an assignment is generated again.
    key = [Column(each, String(128), primary_key=True) for each in keys.split()]
    columns = [Column(column, kind) for column, kind in types.items()]
    return Table(f"logitlab_{name}", OWN_TABLES, *key, *columns)


GRADED = _table("graded", "assignment student", inputs=Text, files=Text)
"""The version of each submission that the gradebook's automatic scores are for."""
VERSIONS = _table("version", "assignment notebook cell student", work=Text, answer=Text, tests=Text)
"""The same for each cell. `tests` is the grade id of the answer that a test marks."""
ENTRIES = _table(
    "hand_mark",  # Its other columns are the fields of an `Entry`, in their order.
    "assignment notebook cell student",
    score=Float,
    extra=Float,
    ticked=JSON,
    typed=Float,
    finished=Boolean,
    marker=Text,
    scored_on=Text,
    out_of=Float,
    auto=Float,
    comment=Text,
    commented_on=Text,
    flagged=Boolean,
)
CELLS = _table("cell", "assignment notebook cell", text=Text, cell_id=Text)
"""How to recognise each cell of a master when its grade id changes."""
RUBRICS = _table("rubric", "assignment notebook cell", scheme=Text, rubric=JSON, out_of=Float)
CLAIMS = _table("claim", "assignment notebook cell student holder", marker=Text, until=Float)
SHARES = _table("share", "assignment id", marker=Text, contents=JSON)
PARTNERS = _table("partner", "assignment student", team=Text)
CLEARED_FLAGS = _table("cleared_flag", "assignment student flag", marker=Text)
STUDENT_DETAILS = _table("student", "id", other_ids=JSON, section=Text)
"""What a roster says and nbgrader has no column for: logins, school ids and the section."""


def rows(session: Session, table: Table, **where: str) -> list[Row[Any]]:
    return list(session.connection().execute(table.select().filter_by(**where)).all())


def put(session: Session, table: Table, *new: dict[str, Any]) -> None:
    """Add rows, in place of any that have the same keys."""
    if new:
        remove(session, table, *new)
        session.execute(table.insert(), new)


def remove(session: Session, table: Table, *keys: dict[str, Any]) -> None:
    if keys:
        same_key = (column == bindparam(column.name) for column in table.primary_key)
        session.execute(table.delete().where(*same_key), keys)


def update_by_id(session: Session, table: Any, changes: list[dict[str, Any]]) -> None:
    """Update rows of one of nbgrader's tables. Each change has the row's id as `row`."""
    if changes:
        session.execute(table.update().where(table.c.id == bindparam("row")), changes)


def about(assignment: str, key: CellKey) -> dict[str, str]:
    """Return the columns that name a cell."""
    return {"assignment": assignment, "notebook": key[0], "cell": key[1]}
