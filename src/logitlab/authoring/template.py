"""Copying the course that comes with logitlab."""

import secrets
from pathlib import Path

import logitlab
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_tree

FOLDERS = ("source", "data", "private", "notebooks")
IGNORED_BY_GIT = """\
submitted/
autograded/
feedback/
exports/
gradebook.db*
.logitlab.lock
.ipynb_checkpoints/
__pycache__/
"""


def template() -> Path:
    """Inside the package when it was installed from a wheel, and otherwise the checkout."""
    package = Path(logitlab.__file__).parent
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def start_course(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(f"{folder} exists and isn't an empty folder. Choose another name.")
    for name in FOLDERS:
        write_tree(folder / name, read_tree(template() / name))
    own_files = {
        "nbgrader_config.py": (template() / "nbgrader_config.py").read_bytes(),
        "private/seed.txt": f"{secrets.token_hex(16)}\n".encode(),
        ".gitignore": IGNORED_BY_GIT.encode(),
    }
    write_tree(folder, own_files)
