"""Keeping the work that a resubmission leaves out."""

from pathlib import Path, PurePosixPath

from logitlab.course.assignment import Assignment
from logitlab.course.submission import Submission
from logitlab.lms.collect.tidy import FreeNames
from logitlab.submission.match_files import match_files
from logitlab.support.files import read_tree

CARRIED = "Carried over from the replaced work, because the resubmission has none: "


def carried_over(assignment: Assignment, files: dict[str, bytes], folder: Path) -> dict[str, bytes]:
    """The notebooks in `folder` that `files` lacks, and the files that they import or name."""
    old = read_tree(folder)
    missing = [name for name in assignment.masters if f"{name}.ipynb" not in files]
    chosen = match_files(assignment, Submission(old)).chosen if missing else {}
    wanted = {f"{name}.ipynb": old[chosen[name].file] for name in missing if name in chosen}
    notebooks = b"".join(c for name, c in (files | wanted).items() if name.endswith(".ipynb"))
    for name, content in old.items():
        is_module = name.startswith("deps/") or (name.endswith(".py") and "/" not in name)
        is_named = "." in name and PurePosixPath(name).name.encode(errors="replace") in notebooks
        if is_module and chosen.keys() & missing or is_named and not name.endswith(".ipynb"):
            wanted[name] = content
    taken = FreeNames([])
    for name in files:
        taken.free((*name.split("/"),))
    return {n: c for n, c in wanted.items() if n not in files and taken.free((*n.split("/"),)) == n}
