"""A student's files that grading doesn't read, kept where the marker sees them."""

import mimetypes
from collections.abc import Collection
from pathlib import PurePosixPath
from urllib.parse import quote

from logitlab.course.assignment import Assignment
from logitlab.course.record import RECORD_FILE
from logitlab.course.submission import Submission
from logitlab.grading.match_files import MatchedFiles
from logitlab.notebook.cells import Cell
from logitlab.notebook.outputs import IMAGE_TYPES

ASIDE = "also-handed-in"
MOST_LISTED = 30


def other_files(
    assignment: Assignment, submission: Submission, found: MatchedFiles
) -> dict[str, bytes]:
    """By their names in autograded/: everything but the graded notebooks and their copies."""
    graded = {submission.files[candidate.file] for candidate in found.chosen.values()}
    reserved = {RECORD_FILE, ASIDE, *(name.partition("/")[0] for name in assignment.support)}
    files = {}
    for name, content in submission.files.items():
        if content in graded or name in found.untouched:
            continue
        top = name.partition("/")[0]
        if top in reserved or top.lower().endswith(".ipynb"):
            name = f"{ASIDE}/{name}"
        # The formgrader serves these files from its own address, where a script could act.
        kind = mimetypes.guess_type(name)[0] or ""
        active = kind.endswith(("html", "xml", "javascript"))
        files[f"{name}.txt" if active else name] = content
    return files


def unaccounted(files: Collection[str], cells: list[Cell]) -> list[str]:
    """Those that are neither a module nor named in an answer, and so could be an answer."""
    answers = "\n".join(cell.source for cell in cells if cell.is_answer)
    paths = map(PurePosixPath, files)
    return [
        str(path)
        for path in paths
        if path.suffix != ".py"
        and path.name not in answers
        and quote(path.name, errors="replace") not in answers
    ]


def listing(files: list[str]) -> Cell:
    """A cell that shows the pictures among these files, and links to the rest."""
    lines = ["**Also handed in**"]
    for name in files[:MOST_LISTED]:
        label = "".join(c if c.isalnum() or c in " ./-" else " " for c in name)
        shown = "!" * (mimetypes.guess_type(name)[0] in IMAGE_TYPES)
        lines.append(f"{shown}[{label}]({quote(name, errors='replace')})")
    return Cell("markdown", "\n\n".join(lines), ASIDE)
