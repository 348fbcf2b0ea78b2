"""The tables that marking adds to the gradebook, beside nbgrader's own."""

from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import JSON, Boolean, Column, Float, MetaData, Row, String, Table, Text, inspect
from sqlalchemy.orm import Session
from sqlalchemy.schema import CreateTable

from logitlab.course.folder import Course
from logitlab.gradebook.connection import transact

T = TypeVar("T")

_metadata = MetaData()


def _table(name: str, keys: str, *columns: Column[Any]) -> Table:
    # Keyed by names, as nbgrader's ids change when an assignment is generated again.
    key = [Column(each, String(128), primary_key=True) for each in ["assignment", *keys.split()]]
    return Table(f"logitlab_{name}", _metadata, *key, *columns)


RUBRICS = _table("rubric", "notebook cell", Column("scheme", Text), Column("rubric", JSON))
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
    "notebook cell student",
    Column("holder", Text),
    Column("marker", Text),
    Column("until", Float),
)
SHARES = _table("share", "id", Column("marker", Text), Column("contents", JSON))
CLEARED_FLAGS = _table("cleared_flag", "student flag", Column("marker", Text))


def change(course: Course, work: Callable[[Session], T]) -> T:
    """Run `work` in a transaction in which nobody else can change what it has read."""

    def locked(session: Session) -> T:
        for table in _metadata.tables.values():
            session.execute(CreateTable(table, if_not_exists=True))
        # SQLite locks at the first write, even one that touches no row.
        session.execute(CLAIMS.delete().where(CLAIMS.c.until < 0))
        return work(session)

    return transact(course, locked)


def rows(session: Session, table: Table, **where: str) -> list[Row[Any]]:
    """Empty in a gradebook that has never been marked in."""
    if not inspect(session.connection()).has_table(table.name):
        return []
    return list(session.connection().execute(table.select().filter_by(**where)))


def put(session: Session, table: Table, **values: Any) -> None:
    """Add a row, in place of any that has the same key."""
    key = {column.name: values[column.name] for column in table.primary_key}
    session.execute(table.delete().filter_by(**key))
    session.execute(table.insert(), values)
