"""Looking something up in the gradebook, without making or changing it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sqlalchemy import NullPool, create_engine, inspect

from logitlab.course.folder import Course
from logitlab.course.gradebook_url import gradebook_url

WAIT_SECONDS = 600


def stored_rows(course: Course, query: Any) -> Sequence[Any]:
    """Nothing, where there is no gradebook yet."""
    url = gradebook_url(course.directory)
    is_file = url.startswith("sqlite")
    waiting = {"timeout": WAIT_SECONDS} if is_file else {}
    engine = create_engine(url, poolclass=NullPool, connect_args=waiting)
    if is_file and not Path(url2pathname(urlsplit(engine.url.database or "").path)).exists():
        return []
    with engine.connect() as database:
        return database.execute(query).all() if inspect(database).has_table("assignment") else []
