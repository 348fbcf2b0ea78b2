"""One assignment, with all that grading it needs, as a course of its own."""

import ast
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from logitlab.course.assignment import Assignment
from logitlab.course.config import CONFIG_FILE
from logitlab.course.folder import Course
from logitlab.gradebook.connection import transact
from logitlab.gradebook.structure import update_structure
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_tree

# Gradescope has its own deadlines and students, and the copy has nbgrader's usual folders.
LEFT_OUT = ("Deadlines", "Exchange", "CourseDirectory", "Authenticator", "AssignLatePenalties")
FILE_RULES = ("ignore", "include", "max_file_size")
AUTOTESTS = "autotests.yml"


def course_copy(assignment: Assignment) -> dict[str, bytes]:
    course, name = assignment.course, assignment.name
    files = {f"source/{name}/{n}": c for n, c in read_tree(assignment.source).items()}
    if not assignment.is_plain:
        files |= {f"private/{name}/{n}": c for n, c in read_tree(course.private / name).items()}
        files["private/seed.txt"] = assignment.secrets.seed.encode()
    if (course.root / AUTOTESTS).is_file():
        files[AUTOTESTS] = (course.root / AUTOTESTS).read_bytes()
    settings = _settings(course)
    for part in ("header", "footer"):
        if path := settings.get(f"IncludeHeaderFooter.{part}"):
            files[f"{part}.ipynb"] = (course.root / path).read_bytes()
            settings[f"IncludeHeaderFooter.{part}"] = f"{part}.ipynb"
    lines = ["c = get_config()", *(f"c.{key} = {value!r}" for key, value in settings.items())]
    files[CONFIG_FILE] = "".join(f"{line}\n" for line in lines).encode()

    with tempfile.TemporaryDirectory() as folder:
        write_tree(Path(folder), files)
        copy = Course(Path(folder))
        # A gradebook with no students in it holds the tests that AUTOTEST lines became.
        transact(copy, lambda session: update_structure(session, assignment))
        if Assignment(copy, name).whole_tests != assignment.whole_tests:
            raise CourseError(
                f"{name}'s tests depend on code in {CONFIG_FILE}, such as a preprocessor of your "
                "own, which Gradescope can't be given."
            )
        return files | {"gradebook.db": Path(folder, "gradebook.db").read_bytes()}


def _settings(course: Course) -> dict[str, Any]:
    written = {
        f"{section}.{name}": value
        for section, values in course.config.items()
        if isinstance(values, dict) and not section.startswith(LEFT_OUT)
        for name, value in values.items()
        if _is_literal(value) and not name.endswith(("_hook", "_class", "preprocessors"))
    }
    rules = {f"CourseDirectory.{name}": getattr(course.directory, name) for name in FILE_RULES}
    # These fit Gradescope's 768 MB and 10 minutes.
    limits = {"Limits.memory_mb": 384}
    if not any(key.endswith(".timeout") for key in written):
        limits["Limits.seconds"] = 30
    return limits | rules | written


def _is_literal(value: Any) -> bool:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(repr(value)) == value
    return False
