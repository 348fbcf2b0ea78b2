"""The courses that `logitlab mark` has been run in, which are all that the server will open.

Opening a course runs its nbgrader_config.py, so a link must not be able to name just any folder.
"""

from pathlib import Path
from urllib.parse import quote

from jupyter_core.paths import jupyter_data_dir

from logitlab.support.files import digest, write_atomically

PREFIX = "logitlab/mark"


def register(root: Path, assignment: str) -> str:
    """The page's address, relative to the server's."""
    name = digest([str(root)])[:12]
    write_atomically(_folder() / name, str(root).encode())
    return f"{PREFIX}/{name}/{quote(assignment, safe='')}/"


def registered(name: str) -> Path | None:
    file = _folder() / name
    return Path(file.read_text(encoding="utf-8")) if file.is_file() else None


def _folder() -> Path:
    return Path(jupyter_data_dir(), "logitlab", "courses")
