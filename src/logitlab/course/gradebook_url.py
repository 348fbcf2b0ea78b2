"""Where the gradebook is. nbgrader puts the course's path into a URL without escaping ? or %."""

import os
from pathlib import Path

from nbgrader.coursedir import CourseDirectory
from sqlalchemy import make_url


def gradebook_url(directory: CourseDirectory) -> str:
    url = make_url(directory.db_url.replace(f"sqlite:///{directory.root}{os.sep}", "sqlite:///", 1))
    if url.get_backend_name() != "sqlite" or not url.database or "uri" in url.query:
        return directory.db_url
    # Of the ways to write a path, only a file URI is read alike by SQLAlchemy 2.0 and 2.1.
    uri = Path(directory.root, url.database).as_uri()
    return url.set(database=uri).update_query_dict({"uri": "true"}).render_as_string()


def is_misread(directory: CourseDirectory) -> bool:
    inside = directory.db_url.startswith(f"sqlite:///{directory.root}")
    return inside and not misread_path(directory).is_relative_to(directory.root)


def misread_path(directory: CourseDirectory) -> Path:
    """The file that nbgrader's own commands open."""
    return Path(make_url(directory.db_url).database or "")
