"""A student's work outside the answers' cells, kept where the marker sees it."""

import mimetypes
from collections.abc import Collection
from itertools import takewhile
from pathlib import PurePosixPath
from urllib.parse import quote

from logitlab.course.assignment import Assignment
from logitlab.course.result import RESULT_FILE
from logitlab.course.submission import Submission
from logitlab.notebook.cells import Cell
from logitlab.notebook.outputs import IMAGE_TYPES
from logitlab.submission.match_files import MatchedFiles
from logitlab.submission.rebuild import Rebuilt
from logitlab.support.files import digest

ASIDE = "also-handed-in"
MOST_LISTED = 30


class LooseWork:
    def __init__(self, files: dict[str, bytes], notebooks: Collection[Rebuilt]) -> None:
        self.files = files
        self._cells = [cell for each in notebooks for cell in each.loose]
        answers = [cell for each in notebooks for cell in each.cells if cell.is_answer]
        text = "\n".join(cell.source for cell in answers)
        shown = {name for name in files if _is_picture(name) and _is_named(name, text)}
        self._free = [name for name in files if name not in shown and not name.endswith(".py")]
        """Files that could hold any answer. A document can, even where one answer names it."""

    @property
    def places(self) -> list[str]:
        """Where an answer may be, when its own cell is blank."""
        return (["other cells"] if self._cells else []) + self._free[:3]

    def digest_of(self, cell: Cell, notebook: Rebuilt) -> str:
        """Return a digest of all that a marker reads for this answer or task."""
        cells, files = [cell], [name for name in self.files if _is_named(name, cell.source)]
        if not cell.is_answer:
            cells = [each for each in notebook.cells if each.is_answer]
        if cell.is_manual and (cell.grade_id in notebook.blank or not cell.is_answer):
            cells += self._cells + [c for c in notebook.cells if c.is_added and not cell.is_answer]
            files = self._free
        elif cell.is_manual:
            below = notebook.cells[notebook.cells.index(cell) + 1 :]
            cells += takewhile(lambda each: each.is_added, below)
        texts = (f"{each.source}{each.attachments}" for each in cells)
        return digest([*texts, *(self.files[name] for name in files)])

    def listing(self) -> list[Cell]:
        """Return a cell that shows the pictures that no answer shows, and links to other files."""
        lines = ["**Also handed in**"]
        for name in self._free[:MOST_LISTED]:
            label = "".join(c if c.isalnum() or c in " ./-" else " " for c in name)
            shown = "!" if _is_picture(name) else ""
            lines.append(f"{shown}[{label}]({quote(name, errors='replace')})")
        return [Cell("markdown", "\n\n".join(lines), ASIDE)] if self._free else []


def other_files(
    assignment: Assignment, submission: Submission, found: MatchedFiles
) -> dict[str, bytes]:
    """Return all but the graded notebooks and their copies, by their names in autograded/."""
    graded = {submission.files[candidate.file] for candidate in found.chosen.values()}
    reserved = {RESULT_FILE, ASIDE, *(name.partition("/")[0] for name in assignment.support)}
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


def _is_picture(file: str) -> bool:
    return mimetypes.guess_type(file)[0] in IMAGE_TYPES


def _is_named(file: str, text: str) -> bool:
    name = PurePosixPath(file).name
    return name in text or quote(name, errors="replace") in text
