"""Keeping the notebooks that a resubmission leaves out."""

from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.submission import Submission
from logitlab.grading.match_files import match_files
from logitlab.lms.collect.tidy import FreeNames
from logitlab.support.files import read_tree

CARRIED = "Carried over from the replaced work, because the resubmission has none: "


def carried_over(assignment: Assignment, files: dict[str, bytes], folder: Path) -> dict[str, bytes]:
    """The notebooks in `folder` that `files` lacks, and the modules that they may import."""
    missing = [name for name in assignment.masters if f"{name}.ipynb" not in files]
    if not missing:
        return {}
    old = read_tree(folder)
    chosen = match_files(assignment, Submission(old)).chosen
    wanted = {f"{name}.ipynb": old[chosen[name].file] for name in missing if name in chosen}
    if wanted:
        wanted |= {
            name: content
            for name, content in old.items()
            if name.startswith("deps/") or (name.endswith(".py") and "/" not in name)
        }
    taken = FreeNames([])
    for name in files:
        taken.free((*name.split("/"),))
    return {n: c for n, c in wanted.items() if n not in files and taken.free((*n.split("/"),)) == n}
