"""A small working assignment, to change into one's own."""

import re
from pathlib import Path

from logitlab.authoring.template import SEED_FILE, write_seed
from logitlab.course.folder import Course
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, replace_tree

STARTER = Path(__file__).with_name("starter")


def start_assignment(course: Course, name: str) -> Path:
    """Returns its master notebook."""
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
