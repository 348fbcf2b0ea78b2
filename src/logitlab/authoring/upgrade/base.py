"""The lessons that a course started from, as digests: what tells an edit from an old version."""

import json
import re
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from packaging.version import Version

from logitlab.notebook.document import parse_document
from logitlab.notebook.points import TYPED
from logitlab.support.errors import CourseError
from logitlab.support.files import digest

BASE_FILE = "lessons.lock"
# Courses that logitlab 0.1 started have no such file of their own.
FIRST_BASE = Path(__file__).with_name("first_release.json")
DIGITS = 8
BY_LINE = (".py", ".toml")
# The build writes these figures anew, so changing one is no edit.
FIGURES = re.compile(rf"(?<=\(){TYPED}(?= points?\))|{TYPED}(?=\** \|$)")

Base = dict[str, Any]
"""By path: a file's digests, or for a notebook those of each cell."""


def read_base(root: Path, installed: str) -> Base:
    path = root / BASE_FILE if (root / BASE_FILE).exists() else FIRST_BASE
    try:
        stored = json.loads(path.read_bytes())
        made_by, files = Version(stored["version"]), stored["files"]
    except (ValueError, KeyError, TypeError):
        raise CourseError(f"{path} is damaged. Restore it from git or a backup.") from None
    if made_by > Version(installed):
        raise CourseError(
            f"This course has the lessons of logitlab {made_by}, and {installed} is installed. "
            "Install a newer logitlab first."
        )
    return files


def dump_base(files: dict[str, bytes], version: str) -> bytes:
    described = {name: _described(name, content) for name, content in files.items()}
    return json.dumps({"version": version, "files": described}, indent=0).encode() + b"\n"


def _described(name: str, content: bytes) -> Any:
    if name.endswith(".ipynb"):
        return {
            cell.id: {"lines": "".join(cell_lines(cell)), **short_settings(cell)}
            for cell in parse_document(content, name).cells
        }
    return "".join(map(short, lines_of(content))) if name.endswith(BY_LINE) else whole(content)


def short(text: str | bytes) -> str:
    return digest([text])[:DIGITS]


def unpacked(digests: str) -> list[str]:
    return re.findall(f".{{{DIGITS}}}", digests)


def whole(content: bytes) -> str:
    """Return a file's digest, whatever line endings git has given it."""
    return digest([content.replace(b"\r\n", b"\n")])


def lines_of(content: bytes) -> list[bytes]:
    return content.splitlines()


def cell_lines(cell: NotebookNode) -> list[str]:
    lines = cell.source.rstrip().split("\n")
    is_prose = cell.cell_type == "markdown"
    return [short(FIGURES.sub("", line) if is_prose else line) for line in lines]


def settings_of(cell: NotebookNode) -> dict[str, Any]:
    """Return a cell's role, points and tags. JupyterLab rewrites its other metadata."""
    grading = cell.metadata.get("nbgrader", {})
    kinds = [name for name in ("grade", "solution", "locked", "task") if grading.get(name)]
    return {
        "role": [cell.cell_type, grading.get("grade_id") if kinds else None, kinds],
        "points": float(grading.get("points") or 0),
        "tags": sorted(cell.metadata.get("tags", [])),
    }


def short_settings(cell: NotebookNode) -> dict[str, str]:
    return {name: short(json.dumps(value)) for name, value in settings_of(cell).items()}
