"""Finding the gradebook, and looking something up in it without making or changing it.

nbgrader puts the course's path into a URL without escaping ? or %.
"""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from nbgrader.coursedir import CourseDirectory
from sqlalchemy import URL, NullPool, create_engine, inspect, make_url

WAIT_SECONDS = 600


def _written_url(directory: CourseDirectory) -> URL:
    return make_url(
        directory.db_url.replace(f"sqlite:///{directory.root}{os.sep}", "sqlite:///", 1)
    )


def gradebook_file(directory: CourseDirectory) -> Path | None:
    """Return the gradebook's path, or None if the settings name a server or a URI."""
    url = _written_url(directory)
    if url.get_backend_name() != "sqlite" or not url.database or "uri" in url.query:
        return None
    return Path(directory.root, url.database)


def gradebook_url(directory: CourseDirectory) -> str:
    if not (file := gradebook_file(directory)):
        return directory.db_url
    # Of the ways to write a path, only a file URI is read alike by SQLAlchemy 2.0 and 2.1.
    url = _written_url(directory).set(database=sqlite_uri(file))
    return url.update_query_dict({"uri": "true"}).render_as_string()


def sqlite_uri(file: PurePath) -> str:
    """Return a file URI with no host, which SQLite refuses. A network drive's goes in the path."""
    return "file:///" + quote(os.fsencode(file.as_posix()), safe="/:").removeprefix("/")


def is_misread(directory: CourseDirectory) -> bool:
    inside = directory.db_url.startswith(f"sqlite:///{directory.root}")
    return inside and not misread_path(directory).is_relative_to(directory.root)


def misread_path(directory: CourseDirectory) -> Path:
    """Return the file that nbgrader's own commands open."""
    return Path(make_url(directory.db_url).database or "")


def stored_rows(directory: CourseDirectory, query: Any) -> Sequence[Any]:
    """Return a query's rows, or none where there is no gradebook yet."""
    file = gradebook_file(directory)
    if file and not file.exists():
        return []
    waiting = {"timeout": WAIT_SECONDS} if file else {}
    engine = create_engine(gradebook_url(directory), poolclass=NullPool, connect_args=waiting)
    with engine.connect() as database:
        return database.execute(query).all() if inspect(database).has_table("assignment") else []
