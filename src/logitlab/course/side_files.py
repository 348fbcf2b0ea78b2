"""Which of the files beside an assignment's notebooks are meant for students.

A search can't see into an archive or a PDF, so a file is released only for a reason: the notebooks
use it, the instructor lists it, or it is plainly data or a module.
"""

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from traitlets import List, Unicode
from traitlets.config import Configurable

from logitlab.course.folder import Course
from logitlab.course.generated import is_generated, stale_data
from logitlab.course.leaks import Leaks
from logitlab.course.secrets import CASES_FILE
from logitlab.notebook.master import find_lab
from logitlab.support.files import is_tooling

MODULES = {".py", ".r", ".jl", ".m", ".sql", ".sh", ".c", ".h", ".cpp", ".java", ".js", ".css"}
DATA = set(
    """.csv .tsv .txt .dat .data .names .json .jsonl .geojson .xml .yaml .yml .toml .xls .xlsx .ods
    .npy .npz .mat .h5 .hdf5 .nc .fits .parquet .feather .arrow .arff .pkl .pickle .p .pt .pth .onnx
    .db .sqlite .sqlite3 .rds .rdata .dta .sav .shp .shx .dbf .prj .fa .fasta .fastq .png .jpg .jpeg
    .gif .svg .bmp .webp .tif .tiff .ppm .pgm .wav .mp3 .ogg .flac .mp4""".split()  # noqa: SIM905
)
COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
DOCUMENTS = re.compile(r"\.(zip|tar|tgz|7z|rar|pdf|docx?|pptx?|odt|html?|ipynb|bak|orig)\b|~$")
UNNAMED = "no cell names it"
FOR_EVERYONE = re.compile(r"(readme|licen[cs]e)(\.md|\.rst|\.txt)?|requirements\.txt|makefile")
FOR_STAFF = re.compile(
    r"(?<![a-z])(solutions?|solns?|answers?|hidden|secret|private|staff|instructors?|teachers?"
    r"|rubric|mark(ing)?[ _-]?scheme|marking|master|autotests)(?![a-z])"
)


class Release(Configurable):
    course_name = Unicode(help="Shown at the top of each notebook.").tag(config=True)
    include = List(Unicode(), help="Patterns of further files to release.").tag(config=True)


@dataclass
class SideFiles:
    released: dict[str, bytes] = field(default_factory=dict)
    for_tests: dict[str, bytes] = field(default_factory=dict)
    """Kept from students, but named by a hidden test that runs beside their code."""
    withheld: dict[str, str] = field(default_factory=dict)
    """Why each of the others is left out."""


def sort_files(
    course: Course, assignment: str, lab: str, public: str, hidden: str, leaks: Leaks
) -> SideFiles:
    """Sort the files by who gets them, going by the `public` text and the `hidden` tests'."""
    listed = course.settings(Release).include
    waiting, result = source_files(course, assignment), SideFiles()
    barred = {name: why for name, path in waiting.items() if (why := _barred(course, name, path))}
    # The text names what students download and hand in, and the master may lie here in that form.
    copies = {assignment, *(path.stem for path in course.notebooks(assignment))}
    doubtful = {n for n in waiting if DOCUMENTS.search(n.lower()) and Path(n).stem in copies}
    doubts = {name: _doubt(name, path, lab, leaks) for name, path in waiting.items()}
    unread = [public]
    # A released module may name further files.
    while unread:
        words, unread = _Words("\n".join(unread)), []
        for name in [name for name in waiting if name not in barred]:
            wanted = any(fnmatch(name, p) or fnmatch(f"{assignment}/{name}", p) for p in listed)
            is_used = words.use(name) and name not in doubtful
            if wanted or is_used or not doubts[name]:
                content = result.released[name] = waiting.pop(name).read_bytes()
                if _suffix(name) in MODULES:
                    unread.append(content.decode(errors="replace"))
    words = _Words(hidden)
    for name, path in waiting.items():
        why = "it may be a copy of the master" if name in doubtful else doubts[name]
        if words.use(name) and name not in doubtful:
            result.for_tests[name], why = path.read_bytes(), "only hidden tests use it, and get it"
        result.withheld[name] = barred.get(name, why)
    return result


def source_files(course: Course, assignment: str) -> dict[str, Path]:
    """Return the instructor's files beside the masters, with the data brought up to date."""
    source = course.source(assignment)
    patterns = [*course.settings(Release).include, *course.directory.include]
    listed = {part for pattern in patterns for part in pattern.split("/")}

    def is_skipped(name: str) -> bool:
        return (is_tooling(name) or course.ignores(name)) and name not in listed

    found: dict[str, Path | None] = {}
    # Unlike a student's, an instructor's links are followed: data is often shared that way.
    for parent, folders, names in os.walk(source, followlinks=True):
        here = Path(parent).resolve()
        folders[:] = [
            name
            for name in folders
            if not (is_skipped(name) or here.is_relative_to((here / name).resolve()))
        ]
        for path in (Path(parent, name) for name in names):
            is_master = path.parent == source and path.suffix == ".ipynb"
            if not (is_master or is_skipped(path.name)) and path.is_file():
                found[path.relative_to(source).as_posix()] = path
    if lab := find_lab(source):
        for name, original in stale_data(course, assignment).items():
            if not any(map(is_skipped, name.split("/"))):
                found[name] = original
        found.pop(CASES_FILE, None)
        found = {name: path for name, path in found.items() if not is_generated(name, lab)}
    return {name: path for name, path in sorted(found.items()) if path}


def _barred(course: Course, name: str, path: Path) -> str:
    """Return why nbgrader's own rules keep a file back, if they do."""
    if any(map(course.ignores, name.split("/"))):
        return "it is in c.CourseDirectory.ignore"
    if path.suffix == ".ipynb":
        return "nbgrader releases no notebook in a subfolder"
    if not any(fnmatch(path.name, pattern) for pattern in course.directory.include or "*"):
        return "it is not in c.CourseDirectory.include"
    if 0 < course.directory.max_file_size * 1000 < path.stat().st_size:
        return "it is over c.CourseDirectory.max_file_size"
    return ""


def _suffix(name: str) -> str:
    return PurePosixPath(COMPRESSED.sub("", name.lower())).suffix


def _doubt(name: str, path: Path, lab: str, leaks: Leaks) -> str:
    """Return why a file is kept back unless it is named. Ordinary data and modules aren't."""
    if FOR_STAFF.search(name.lower().removeprefix(f"{lab.lower()}/")) or "/." in f"/{name}":
        return f"{UNNAMED}, and its name suggests that it is for staff"
    if lab and not name.startswith((f"{lab}/", "data/")):
        return UNNAMED
    if _suffix(name) not in DATA | MODULES and not FOR_EVERYONE.fullmatch(path.name.lower()):
        return f"{UNNAMED}, and it isn't data or a module"
    # An assignment of ours needs these files, so there a leak stops the build instead.
    return "it holds a solution or another secret" if not lab and leaks.in_file(path) else ""


class _Words:
    """The files, folders and modules that a text names."""

    def __init__(self, text: str) -> None:
        self._text = text
        imports = re.findall(r"^[ \t]*(?:from|import) .*", text, re.MULTILINE)
        self._modules = set(re.findall(r"\w+", "\n".join(imports)))
        self._words = {word.rstrip(".") for word in re.findall(r"[\w.-]+", text)}
        self._folders = set(re.findall(r"""["'/](\.?[\w-]+)(?=["'/])""", text))

    def use(self, name: str) -> bool:
        path = PurePosixPath(name)
        if path.suffix == ".py" and {*path.with_suffix("").parts} - {"__init__"} <= self._modules:
            return True
        if "." in path.name and (
            path.name in self._words or " " in name and self._spells(path.name)
        ):
            return True
        is_doubtful = DOCUMENTS.search(name.lower()) or FOR_STAFF.search(name.lower())
        is_quoted = not self._folders.isdisjoint(path.parts)
        return is_quoted and not is_doubtful and _suffix(name) not in MODULES | {".md"}

    def _spells(self, name: str) -> bool:
        return name in self._text or name.replace(" ", "%20") in self._text
