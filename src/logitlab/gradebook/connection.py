"""Transactions on the gradebook that outlast another process's lock."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from sqlalchemy import Connection, Engine, NullPool, create_engine, event
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from logitlab.course.folder import Course
from logitlab.course.gradebook_url import gradebook_file, gradebook_url
from logitlab.gradebook.migrations.schema import upgrade
from logitlab.support.errors import CourseError

T = TypeVar("T")


def transact(course: Course, work: Callable[[Session], T], *, commit: bool = True) -> T:
    """Run `work` in one transaction, starting it again for as long as the gradebook is locked."""
    file = gradebook_file(course.directory)
    is_absent = not commit and file and not file.exists()
    engine = _engine("sqlite://" if is_absent else gradebook_url(course.directory))
    locks, waiting = commit, False
    while True:
        try:
            with Session(engine) as session:
                session.connection(execution_options={"locks": locks})
                upgrade(course, session)
                outcome = work(session)
                if commit:
                    session.commit()
                return outcome
        except DatabaseError as error:
            if "is locked" not in str(error.orig):
                raise CourseError(f"{file or engine.url.database}: {error.orig}") from error
            if locks and not waiting:
                print("Another program has locked the gradebook. Waiting.", flush=True)
            # Reading an older gradebook converts it, and only a lock taken first is waited for.
            locks, waiting = True, locks


def read(course: Course, work: Callable[[Session], T]) -> T:
    """Run `work` in a transaction that is rolled back, so that nothing can change."""
    return transact(course, work, commit=False)


@cache
def _engine(url: str) -> Engine:
    # No pool: forked workers must not inherit an open connection.
    engine = create_engine(url, poolclass=NullPool)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "begin", _begin)
    return engine


def _begin(connection: Connection) -> None:
    # SQLite would lock only at the first write, and a marker could change what we had read.
    locks = connection.get_execution_options()["locks"]
    connection.exec_driver_sql("BEGIN IMMEDIATE" if locks else "BEGIN")
