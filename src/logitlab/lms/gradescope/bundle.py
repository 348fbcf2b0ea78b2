"""The autograder zip: logitlab itself, and one assignment with its secrets."""

import io
import re
import zipfile
from importlib.metadata import packages_distributions, requires, version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.lms.gradescope.course_copy import course_copy
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree, write_atomically
from logitlab.support.overwriting import check_output

HERE = Path(__file__).parent
SCRIPTS = ("setup.sh", "run_autograder")
NOT_NEEDED = ("scikit-image", "nh3")
NBGRADER = canonicalize_name("nbgrader")
IMPORTED = re.compile(r"^\s*(?:import|from)\s+(\w+)", re.MULTILINE)


def write_bundle(course: Course, assignment: str, output: Path | None) -> Path:
    work, package = Assignment(course, assignment), read_tree(HERE.parents[1])
    if other := [each.path for each in work.masters.values() if not each.is_python]:
        raise CourseError(f"{other[0]} isn't in Python, and the autograder has no other kernel.")
    output = output or course.exports / f"{assignment}-gradescope.zip"
    check_output(output, ".zip")
    folders = {
        # Student code can read the installed package, so the course inside it stays out.
        "logitlab": {n: c for n, c in package.items() if not n.startswith("template/")},
        "course": course_copy(work),
    }
    files = {f"{folder}/{n}": c for folder, tree in folders.items() for n, c in tree.items()}
    files |= {name: (HERE / name).read_bytes() for name in SCRIPTS}
    files["requirements.txt"] = "".join(f"{line}\n" for line in _requirements(work)).encode()

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, body in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in SCRIPTS else 0o100644) << 16
            archive.writestr(entry, body, zipfile.ZIP_DEFLATED)
    write_atomically(output, content.getvalue())
    return output


def _requirements(assignment: Assignment) -> list[str]:
    """logitlab's own, and what the assignment imports at the versions that are installed here."""
    wanted = [Requirement(line) for line in requires("logitlab") or []]
    lines = {
        canonicalize_name(each.name): str(each)
        for each in wanted
        if "extra" not in str(each.marker) and each.name not in NOT_NEEDED
    }
    sources = [
        cell.source for each in assignment.masters.values() for cell in each.cells if cell.is_code
    ]
    sources += [
        c.decode(errors="replace") for n, c in assignment.support.items() if n[-3:] == ".py"
    ]
    modules = set(IMPORTED.findall("\n".join(sources))) - {"logitlab"}
    installed = packages_distributions()
    imported = {canonicalize_name(each) for name in modules for each in installed.get(name, [])}
    lines |= {name: f"{name}=={version(name)}" for name in imported - lines.keys() | {NBGRADER}}
    return sorted(lines.values())
