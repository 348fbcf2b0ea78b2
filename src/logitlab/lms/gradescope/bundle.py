"""The autograder zip: logitlab itself, and one assignment with its secrets."""

import ast
import io
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from logitlab.course.assignment import Assignment
from logitlab.course.config import CONFIG_FILE
from logitlab.course.folder import Course
from logitlab.gradebook.connection import transact
from logitlab.gradebook.structure import update_structure
from logitlab.grading.prepare import prepare
from logitlab.runners.sandbox.image import imported_by, required_by, versions_of
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_atomically, write_tree
from logitlab.support.overwriting import check_output

HERE = Path(__file__).parent
SCRIPTS = ("setup.sh", "run_autograder")
NOT_NEEDED = ("scikit-image", "nh3")
# Gradescope has its own deadlines and students, and the copy has nbgrader's usual folders.
LEFT_OUT = ("Deadlines", "Exchange", "CourseDirectory", "Authenticator", "AssignLatePenalties")
FILE_RULES = ("ignore", "include", "max_file_size")
AUTOTESTS = "autotests.yml"


def write_bundle(course: Course, assignment: str, output: Path | None) -> Path:
    with course.exclusively():
        work, package = prepare(course, assignment), read_tree(HERE.parents[1])
    if other := [each.path for each in work.masters.values() if not each.is_python]:
        raise CourseError(f"{other[0]} isn't in Python, and the autograder has no other kernel.")
    output = output or course.exports / f"{assignment}-gradescope.zip"
    check_output(output, ".zip")
    folders = {
        # Student code can read the installed package, so the course inside it stays out.
        "logitlab": {n: c for n, c in package.items() if not n.startswith("template/")},
        "course": _course_copy(work),
    }
    files = {f"{folder}/{n}": c for folder, tree in folders.items() for n, c in tree.items()}
    files |= {name: (HERE / name).read_bytes() for name in SCRIPTS}
    files["requirements.txt"] = "".join(f"{line}\n" for line in _requirements(work)).encode()
    files["python-version.txt"] = _python_version().encode()

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, body in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in SCRIPTS else 0o100644) << 16
            archive.writestr(entry, body, zipfile.ZIP_DEFLATED)
    write_atomically(output, content.getvalue())
    return output


def _requirements(assignment: Assignment) -> list[str]:
    """Return what logitlab needs and the assignment imports, at the versions installed here."""
    wanted = [each for each in required_by("logitlab", {""}) if each.name not in NOT_NEEDED]
    wanted += map(Requirement, imported_by(assignment))
    names = {canonicalize_name(each.name) for each in wanted}
    pinned, linux_only = versions_of(wanted)
    return sorted(line for line in pinned | linux_only if Requirement(line).name in names)


def _python_version() -> str:
    """Return this Python's series, without release candidates, such as Ubuntu 22.04's 3.11."""
    major, minor, micro = sys.version_info[:3]
    return f">={major}.{minor}.{min(micro, 1)},<{major}.{minor + 1}"


def _course_copy(assignment: Assignment) -> dict[str, bytes]:
    """Return the files of a course that has this one assignment, and all that grading needs."""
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
