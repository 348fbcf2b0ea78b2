"""The tables that marking adds to the gradebook, beside nbgrader's own."""

from typing import Any

from sqlalchemy import JSON, Boolean, Column, Float, Row, String, Table, Text, bindparam
from sqlalchemy.orm import Session

from logitlab.gradebook.connection import OWN_TABLES
from logitlab.gradebook.marks import CellKey


def _table(name: str, keys: str, *columns: Column[Any]) -> Table:
    # Keyed by names, as nbgrader's ids change when an assignment is generated again.
    key = [Column(each, String(128), primary_key=True) for each in ["assignment", *keys.split()]]
    return Table(f"logitlab_{name}", OWN_TABLES, *key, *columns)


RUBRICS = _table(
    "rubric",
    "notebook cell",
    Column("scheme", Text),
    Column("rubric", JSON),
    Column("out_of", Float),
)
TICKS = _table(
    "ticks",
    "notebook cell student",
    Column("ticked", JSON),
    Column("points", Float),
    Column("finished", Boolean),
    Column("marker", Text),
    # The score that these gave. Where the gradebook has another, someone has changed it since.
    Column("score", Float),
)
CLAIMS = _table(
    "claim",
    "notebook cell student holder",
    Column("marker", Text),
    Column("until", Float),
)
SHARES = _table("share", "id", Column("marker", Text), Column("contents", JSON))
PARTNERS = _table("partner", "student", Column("team", Text))
CLEARED_FLAGS = _table("cleared_flag", "student flag", Column("marker", Text))


def rows(session: Session, table: Table, **where: str) -> list[Row[Any]]:
    return list(session.connection().execute(table.select().filter_by(**where)).all())


def put(session: Session, table: Table, *new: dict[str, Any]) -> None:
    """Add rows, in place of any that have the same keys."""
    if new:
        same_key = (column == bindparam(column.name) for column in table.primary_key)
        session.execute(table.delete().where(*same_key), new)
        session.execute(table.insert(), new)


def about(assignment: str, key: CellKey) -> dict[str, str]:
    """The columns that name a question."""
    return {"assignment": assignment, "notebook": key[0], "cell": key[1]}
