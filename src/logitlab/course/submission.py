"""The files that a student handed in."""

import os
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from logitlab.checks.summary import UPLOAD_SUFFIX
from logitlab.course.assignment import Assignment
from logitlab.course.generated import is_generated
from logitlab.course.limits import MB
from logitlab.support.files import digest, digest_tree, list_files

MAX_FILES = 1000
MAX_BYTES = 100 * MB
TIMESTAMP_FILE = "timestamp.txt"
# nbgrader's exchange needs these beside the feedback. They have no bearing on the marks.
EXCHANGE_FILES = (TIMESTAMP_FILE, "submission_secret.txt")

DEVICE = r"(?:con|prn|aux|nul|com[1-9]|lpt[1-9])"
RESERVED_NAME = re.compile(rf"^({DEVICE})(?=_* *(?:\.|$))", re.IGNORECASE)
ESCAPED_NAME = re.compile(rf"(?<![^/])({DEVICE})_(?=_* *(?:[./]|$))", re.IGNORECASE)


def escape_reserved(name: str) -> str:
    """Return `aux_.py` for `aux.py`, and so for every name that Windows keeps for a device."""
    return RESERVED_NAME.sub(r"\1_", name)


@dataclass
class Submission:
    files: dict[str, bytes] = field(default_factory=dict)
    problem: str = ""
    """Why it couldn't be read."""

    def inputs(self, assignment: Assignment) -> str:
        return digest([assignment.digest, digest_tree(self.files), self.problem])

    def beside(self, notebook: str) -> dict[str, bytes]:
        """Return the student's other files, by their paths from the notebook's folder."""
        folder = PurePosixPath(notebook).parent
        files: dict[str, bytes] = {}
        for name, content in self.files.items():
            path = PurePosixPath(name)
            if path.parent == folder and path.suffix == ".py":
                # An LMS flattens an upload, so this may have been in deps/.
                files.setdefault(f"deps/{path.name}", content)
            if folder in path.parents and path.suffix != ".ipynb":
                files[str(path.relative_to(folder))] = content
            elif name.startswith("deps/"):
                files[name] = content
        if os.name != "nt":
            # The student's code still imports or opens aux.py.
            files = {ESCAPED_NAME.sub(r"\1", name): files[name] for name in files} | files
        return files


def read_submission(assignment: Assignment, student: str) -> Submission:
    """Read a student's files, less copies of the course's own, which grading never takes."""
    course_files = tuple(
        f"/{name}" for name in assignment.support.keys() - assignment.students_may_edit
    )
    paths = {
        name: path
        for name, path in list_files(assignment.course.submitted(student, assignment.name)).items()
        if name.startswith("deps/")
        or not (name in EXCHANGE_FILES or f"/{name}".endswith(course_files))
        and not is_generated(name, assignment.lab)
        and not any(map(assignment.course.ignores, name.split("/")))
    }
    if any(name.endswith(".ipynb") for name in paths):
        # nbgrader's Submit sends the whole folder, with the copy that the last cell packed.
        paths.pop(f"{assignment.name}{UPLOAD_SUFFIX}", None)
    try:
        if len(paths) > MAX_FILES:
            return Submission(problem=f"It has more than {MAX_FILES} files.")
        if sum(path.stat().st_size for path in paths.values()) > MAX_BYTES:
            return Submission(problem=f"It is larger than {MAX_BYTES // MB} MB.")
        return Submission({name: path.read_bytes() for name, path in paths.items()})
    except OSError as error:
        return Submission(problem=f"{error.filename} can't be read: {error.strerror}.")
