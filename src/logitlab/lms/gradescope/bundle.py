"""The autograder zip: logitlab itself, and one assignment with its secrets."""

import io
import zipfile
from importlib.metadata import requires, version
from pathlib import Path

from packaging.requirements import Requirement

from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.support.files import read_tree, write_atomically

HERE = Path(__file__).parent
SCRIPTS = ("setup.sh", "run_autograder")
NOT_NEEDED = ("scikit-image",)


def write_bundle(course: Course, assignment: str, output: Path | None) -> Path:
    package = read_tree(HERE.parents[1])
    folders = {
        # Student code can read the installed package, so the course inside it stays out.
        "logitlab": {n: c for n, c in package.items() if not n.startswith("template/")},
        f"course/source/{assignment}": read_tree(course.source(assignment)),
        f"course/private/{assignment}": read_tree(course.private / assignment),
    }
    files = {f"{folder}/{n}": c for folder, tree in folders.items() for n, c in tree.items()}
    files |= {name: (HERE / name).read_bytes() for name in SCRIPTS}
    files["course/private/seed.txt"] = (course.private / "seed.txt").read_bytes()
    files[f"course/{CONFIG_FILE}"] = _settings(course).encode()
    files["requirements.txt"] = "".join(f"{line}\n" for line in _requirements()).encode()

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, body in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in SCRIPTS else 0o100644) << 16
            archive.writestr(entry, body, zipfile.ZIP_DEFLATED)
    output = output or course.exports / f"{assignment}-gradescope.zip"
    write_atomically(output, content.getvalue())
    return output


def _settings(course: Course) -> str:
    """Limits that fit Gradescope's 768 MB and 10 minutes. It applies deadlines itself."""
    lines = ["c = get_config()", "c.Limits.seconds = 30", "c.Limits.memory_mb = 384"]
    for name, value in course.config.Limits.items():
        lines.append(f"c.Limits.{name} = {value!r}")
    return "\n".join(lines) + "\n"


def _requirements() -> list[str]:
    """logitlab's own, with nbgrader held at the version that built the release."""
    wanted = [Requirement(line) for line in requires("logitlab") or []]
    return [
        f"nbgrader=={version('nbgrader')}" if each.name == "nbgrader" else str(each)
        for each in wanted
        if "extra" not in str(each.marker) and each.name not in NOT_NEEDED
    ]
