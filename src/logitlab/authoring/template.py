"""Starting a course from the one that comes with logitlab."""

import re
import secrets
from importlib.metadata import version
from pathlib import Path

import logitlab
from logitlab.authoring.upgrade.base import BASE_FILE, dump_base
from logitlab.course.config import CONFIG_FILE
from logitlab.course.generated import GENERATED
from logitlab.support.errors import CourseError
from logitlab.support.files import list_files, write_atomically, write_tree

FOLDERS = ("source", "data", "private", "notebooks")
SEED_FILE = "private/seed.txt"
BUILT = re.compile(rf"source/[^/]+/(data/|\w+_lab/({GENERATED}))")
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


def lesson_files(release: Path) -> dict[str, bytes]:
    """What a release of logitlab gives a course, by path."""
    paths = {
        f"{folder}/{name}": path
        for folder in FOLDERS
        for name, path in list_files(release / folder).items()
    }
    paths[CONFIG_FILE] = release / CONFIG_FILE
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if name != SEED_FILE and not BUILT.match(name)
    }


def start_course(folder: Path, *, lessons: bool = True) -> None:
    require_empty(folder)
    files = {CONFIG_FILE: (template() / CONFIG_FILE).read_bytes()}
    if lessons:
        files = lesson_files(template())
    files[BASE_FILE] = dump_base(files, version("logitlab"))
    (folder / "source").mkdir(parents=True)
    write_tree(folder, files | {".gitignore": IGNORED_BY_GIT.encode()})
    write_seed(folder)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(f"{folder} exists and isn't an empty folder. Choose another name.")


def write_seed(root: Path) -> None:
    write_atomically(root / SEED_FILE, f"{secrets.token_hex(16)}\n".encode())
