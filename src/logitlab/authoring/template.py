"""Starting a course, or an assignment, from the one that comes with logitlab."""

import re
import secrets
from importlib.metadata import version
from pathlib import Path

import logitlab
from logitlab.authoring.upgrade.base import BASE_FILE, dump_base
from logitlab.course.config import CONFIG_FILE
from logitlab.course.folder import Course
from logitlab.course.generated import GENERATED
from logitlab.support.errors import CourseError
from logitlab.support.files import list_files, read_tree, replace_tree, write_atomically, write_tree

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
STARTER = Path(__file__).with_name("starter")


def template() -> Path:
    """Return the folder of our own course: inside a wheel's package, or else the checkout."""
    package = Path(logitlab.__file__).parent
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def lesson_files(release: Path) -> dict[str, bytes]:
    """Return the files that a release of logitlab gives a course, by path."""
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


def start_assignment(course: Course, name: str) -> Path:
    """Write a small working assignment, and return its master notebook."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise CourseError(
            f"{name!r} can't name an assignment. Use up to 64 English letters, digits, - and _."
        )
    source = course.source(name)
    taken = {each.casefold() for each in course.assignments()} | {"catalogue"}
    if source.exists() or name.casefold() in taken or course.ignores(name):
        raise CourseError(f"The name {name} is taken in this course. Choose another.")
    package = re.sub(r"^(?=\d)", "hw", name.lower().replace("-", "_")) + "_lab"

    def renamed(text: str) -> str:
        return re.sub("starter(_lab)?", lambda match: package if match[1] else name, text)

    files = {
        renamed(path).removesuffix(".txt"): renamed(content.decode()).encode()
        for path, content in read_tree(STARTER).items()
    }
    replace_tree(source, files)
    if not (course.root / SEED_FILE).exists():
        write_seed(course.root)
    return source / f"{name}.ipynb"
