"""The last cell of a notebook: the state of every answer, and what to upload."""

import json
import os
import re
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZipFile

from .names import plain_python
from .wording import laid_out

if TYPE_CHECKING:
    from .checker import Checker

OUTLINE_FILE = "outline.json"
UPLOAD_SUFFIX = "-upload.zip"
COPY_RECORD = ".copied.json"
"""Only the folder of the instructor's own notebooks has this file."""
TEMPORARY = re.compile(r"__pycache__|\.ipynb_checkpoints|\.DS_Store")
LINKED_FILE = re.compile(r"""(?:\]\(|src=["'])([^)"'\n]+)""")


@dataclass
class Outline:
    """What a released notebook asks for."""

    exercises: dict[str, str]
    """By each name that a check takes, its answer cell."""
    questions: dict[str, str]
    """By answer cell, the title of each question that a person marks."""
    given: dict[str, list[str]]
    """By answer cell, the lines that it may hold before anything is written in it."""


class Work:
    """A student's copy of one notebook. `path` is None for the notebook that is open in Colab."""

    def __init__(self, outline: Outline, content: bytes, path: Path | None = None) -> None:
        self.content, self.path = content, path
        self.sources: list[str] = []
        self.answers: dict[str, str] = {}
        for cell in json.loads(content)["cells"]:
            self.sources.append("".join(cell["source"]))
            name = cell["metadata"].get("nbgrader", {}).get("grade_id", cell.get("id"))
            if name in outline.given:
                self.answers[name] = f"{self.answers.get(name, '')}\n{self.sources[-1]}"
        self.written = {
            name
            for name, source in self.answers.items()
            if {line.strip() for line in source.split("\n")} - {"", *outline.given[name]}
        }

    def holds(self, code: str) -> bool:
        return any(plain_python(source).split() == code.split() for source in self.sources)

    def describe(self) -> str:
        if self.path is None:
            return "this notebook, as it is now"
        minutes = int(time.time() - self.path.stat().st_mtime) // 60
        ago = f"{minutes // 60} h" if minutes >= 120 else f"{minutes} min"
        return f"{self.path.name}, as saved {ago if minutes > 0 else 'under a minute'} ago"


def summarise(checker: "Checker", namespace: dict[str, Any], notebook: str) -> str:
    """Check every answer afresh, pack the work if it is several files, and return what to show."""
    stored = json.loads((checker.folder / OUTLINE_FILE).read_bytes())
    outlines = {name: Outline(**each) for name, each in stored["notebooks"].items()}
    name = notebook if len(outlines) > 1 else next(iter(outlines))
    if name not in outlines:
        return f"○ check_all needs this notebook's name: {' or '.join(map(repr, outlines))}."
    folder, outline = checker.folder.parent, outlines[name]
    work = {each: _find(folder, each, outlines[each], is_open=each == name) for each in outlines}
    own = work[name]

    rows = [_exercise_row(checker, namespace, each, outline, own) for each in outline.exercises]
    passed = sum(row.startswith("✓") for row in rows)
    headline = f"{name}: {passed} of {len(rows)} checks pass"
    rows += [_question_row(cell, title, own) for cell, title in outline.questions.items()]
    if outline.questions and own:
        written = len(own.written & outline.questions.keys())
        headline += f", and {written} of {len(outline.questions)} written answers are filled in"

    if passed < len(outline.exercises):
        rows.append("Start with the first that hasn't passed: run its cell, and then its check.")

    checked = {each: checker.source(each, namespace) for each in outline.exercises}
    unsaved = [each for each, code in checked.items() if own and code and not own.holds(code)]
    archive = folder / f"{stored['assignment']}{UPLOAD_SUFFIX}"
    # An older one would lack the latest work.
    with suppress(OSError):
        archive.unlink()
    if (folder / COPY_RECORD).exists():
        advice = ["This is the instructor's copy. Students are told here what to upload."]
    elif own and unsaved:
        advice = [
            f"✗ Not ready to upload. In {own.describe()}, {unsaved[0]} isn't the code "
            "that was checked. Run that answer's cell, save, and run this cell again."
        ]
    else:
        advice = _upload_advice(folder, archive, name, work, outlines)
    symbols = {line[0] for line in [*rows, *advice]}
    symbol = "✗" if "✗" in symbols else "○" if "○" in symbols else "✓"
    return laid_out([f"{symbol} {headline}.", *rows, "", *advice])


def _exercise_row(
    checker: "Checker", namespace: dict[str, Any], name: str, outline: Outline, work: Work | None
) -> str:
    diagnosis = checker.diagnose(name, namespace)
    if diagnosis.passed:
        return f"✓ passed     {name}"
    if not diagnosis.unwritten:
        return f"✗ failed     {name}"
    if work and outline.exercises[name] in work.written:
        return f"○ not run    {name}"
    return f"○ unwritten  {name}"


def _question_row(cell: str, title: str, work: Work | None) -> str:
    if not work or cell not in work.answers:
        return f"○ not found  {title}"
    return f"✓ filled in  {title}" if cell in work.written else f"○ blank      {title}"


def _find(folder: Path, name: str, outline: Outline, *, is_open: bool) -> Work | None:
    """Return the student's copy of a notebook: the open one, or else the fullest and latest."""
    on_colab = "google.colab" in sys.modules
    if is_open and on_colab:
        # Colab keeps the notebook elsewhere. The file of that name is the blank one from the zip.
        with suppress(Exception):
            reply = import_module("google.colab._message").blocking_request("get_ipynb")
            return Work(outline, json.dumps(reply["ipynb"]).encode())
        return None
    # Jupyter gives the path that the notebook had when its kernel started.
    session = Path(os.environ.get("JPY_SESSION_NAME", name)).absolute()
    folders = {folder, folder.parent if on_colab else session.parent}
    paths = {path for each in folders for path in each.glob(f"*{Path(name).stem}*.ipynb")}
    copies = []
    for path in sorted({session, *paths}):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            work = Work(outline, path.read_bytes(), path)
            if work.answers:
                copies.append(((path == session, len(work.written), path.stat().st_mtime), work))
    return max(copies, key=itemgetter(0))[1] if copies else None


def _upload_advice(
    folder: Path,
    archive: Path,
    name: str,
    work: dict[str, Work | None],
    outlines: dict[str, Outline],
) -> list[str]:
    on_colab, own = "google.colab" in sys.modules, work[name]
    download = "Choose File → Download → Download .ipynb"
    advice, found = [], {}
    for each, copy in work.items():
        if copy and (each == name or copy.written):
            found[each] = copy
            if each != name and (blank := len(outlines[each].given) - len(copy.written)):
                advice.append(f"○ {copy.describe()}, has {blank} of its answers still blank.")
        elif each != name and on_colab:
            advice.append(f"Hand in {each} too: in its own tab, choose File → Download.")
        elif each != name:
            advice.append(f"○ {each} is part of this assignment too. No copy here has answers.")
    extras = _files_needed(folder, list(found.values()))

    if own is None:
        how = download if on_colab else "Save it"
        others = "".join(f", {each}" for each in [*found, *extras])
        return [*advice, f"○ This notebook couldn't be read. {how}, and upload it{others}."]
    if len(found) == 1 and not extras:
        if own.path is None:
            return [f"{download}, and upload that file.", *advice]
        return [f"Save, and upload {own.path.name}.", f"This list is of {own.describe()}.", *advice]

    try:
        with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as packed:
            for each, copy in found.items():
                packed.writestr(each, copy.content)
            for each in extras:
                packed.write(folder / each, each)
    except OSError as error:
        files = ", ".join([*found, *extras])
        return [*advice, f"○ Packing failed: {error.strerror}. Upload a zip of {files}."]
    if on_colab:
        import_module("google.colab").files.download(str(archive))
    contents = [*(copy.describe() for copy in found.values()), *extras]
    return [
        f"Upload {archive.name}, from the folder {folder.name}. It holds:",
        *(f"  - {each}" for each in contents),
        "If you have changed or run anything since, save and run this cell again.",
        *advice,
    ]


def _files_needed(folder: Path, notebooks: list[Work]) -> list[str]:
    """Return the files in deps/, and any in the folder that an answer shows or links to."""
    paths = {path for path in folder.glob("deps/**/*") if not TEMPORARY.search(str(path))}
    for answer in (text for work in notebooks for text in work.answers.values()):
        paths |= {
            Path(os.path.normpath(folder / unquote(to))) for to in LINKED_FILE.findall(answer)
        }
    inside = (path for path in paths if folder in path.parents and os.path.isfile(path))
    return sorted(path.relative_to(folder).as_posix() for path in inside)
