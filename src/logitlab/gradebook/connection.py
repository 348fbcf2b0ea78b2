"""Transactions on the gradebook that outlast another process's lock."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar
from urllib.parse import unquote

from nbgrader import api
from nbgrader.dbutil import ALEMBIC_DIR
from sqlalchemy import Engine, MetaData, NullPool, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.gradebook_url import gradebook_url
from logitlab.gradebook.stray import take_in_stray
from logitlab.support.errors import CourseError

T = TypeVar("T")

OWN_TABLES = MetaData()
"""Tables that logitlab keeps beside nbgrader's. Each is made on first use."""


def transact(course: Course, work: Callable[[Session], T]) -> T:
    """Run `work` in one transaction, starting it again for as long as the gradebook is locked."""
    engine = _engine(gradebook_url(course.directory))
    waiting = False
    while True:
        try:
            with Session(engine) as session, session.begin():
                _add_missing_tables(course, session)
                return work(session)
        except DatabaseError as error:
            if "is locked" not in str(error.orig):
                raise CourseError(f"{_where(engine)}: {error.orig}") from error
            if not waiting:
                print("Another program has locked the gradebook. Waiting.", flush=True)
            waiting = True


@cache
def _engine(url: str) -> Engine:
    # No pool: forked workers must not inherit an open connection.
    engine = create_engine(url, poolclass=NullPool)
    if engine.dialect.name == "sqlite":
        # SQLite would lock only at the first write, and a marker could change what we had read.
        event.listen(engine, "begin", lambda begun: begun.exec_driver_sql("BEGIN IMMEDIATE"))
    return engine


def _where(engine: Engine) -> str:
    return unquote(engine.url.database or "").removeprefix("file://")


def _add_missing_tables(course: Course, session: Session) -> None:
    present = inspect(session.connection()).get_table_names()
    if "alembic_version" not in present:
        _create_schema(session)
    if not any(name.startswith("logitlab_") for name in present):
        take_in_stray(course, session)
    if OWN_TABLES.tables.keys() - present:
        OWN_TABLES.create_all(session.connection())


def _create_schema(session: Session) -> None:
    # nbgrader asks the `alembic` on PATH for this, which fails outside an activated environment.
    from alembic.script import ScriptDirectory

    head = ScriptDirectory(ALEMBIC_DIR).get_current_head()
    api.Base.metadata.create_all(session.connection())
    session.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL)"))
    session.execute(text("INSERT INTO alembic_version VALUES (:head)"), {"head": head})
