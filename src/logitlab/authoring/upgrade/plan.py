"""What an upgrade would change in a course."""

import difflib
import tomllib
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from nbformat import NotebookNode

from logitlab.authoring.upgrade.base import BY_LINE, Base, lines_of, short, unpacked, whole
from logitlab.authoring.upgrade.merge import FileVersion, NotebookMerge, merge_lines, parses
from logitlab.course.folder import Course
from logitlab.notebook.document import dump_document, give_ids, parse_document
from logitlab.notebook.master import find_lab
from logitlab.support.errors import CourseError


@dataclass
class Plan:
    files: dict[str, bytes | None] = field(default_factory=dict)
    """New contents by path in the course. None removes a file."""
    updated: list[str] = field(default_factory=list)
    combined: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)
    """By place, how the new release differs from what was kept."""
    marks: list[str] = field(default_factory=list)
    """Where marks may change."""
    absent: list[str] = field(default_factory=list)
    """Lessons that the instructor removed, which stay removed."""


class Planner:
    def __init__(self, course: Course, base: Base, new: dict[str, bytes]) -> None:
        self._course, self._base, self._new = course, base, new
        self._plan = Plan()
        self._names = self._assignment_names()

    def plan(self) -> Plan:
        if not any(self._names.values()):
            raise CourseError(
                "This course has none of logitlab's lessons, so none can be upgraded."
            )
        self._plan.absent += [name for name, ours in self._names.items() if not ours]
        for name in sorted(self._base.keys() | self._new.keys()):
            if (path := self._path(name)) is not None:
                self._plan_file(name, path)
        return self._plan

    def _assignment_names(self) -> dict[str, str | None]:
        """Return each lesson's name in this course. A renamed one is found by its package."""
        course, present = self._course, self._course.assignments()
        by_lab = {find_lab(course.source(name)): name for name in present}
        names: dict[str, str | None] = {}
        for path in map(PurePosixPath, self._base):
            if path.match("source/*/*_lab/examples.py"):
                name, lab = path.parts[1:3]
                is_in_place = name in present and find_lab(course.source(name)) == lab
                names[name] = name if is_in_place else by_lab.get(lab)
        return names

    def _path(self, name: str) -> Path | None:
        """Return where the course keeps a file of the release, or None if its lesson is gone."""
        parts = PurePosixPath(name).parts
        if len(parts) < 3:
            return self._course.root / name
        folder, assignment, *rest = parts
        if not (ours := self._names.get(assignment, assignment)):
            return None
        top = self._course.source(ours) if folder == "source" else self._course.root / folder / ours
        return top.joinpath(*rest)

    def _plan_file(self, name: str, path: Path) -> None:
        root, base, new = self._course.root, self._base.get(name), self._new.get(name)
        place = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
        ours = path.read_bytes() if path.is_file() else None
        if ours is None and base is not None:
            if name.endswith(".ipynb"):
                self._plan.absent.append(place)
            return
        if name.endswith(".ipynb") and ours and new:
            self._plan_notebook(place, base or {}, ours, new, graded=name.startswith("source/"))
            return
        merged, clashed = _merged_file(name, base, ours, new)
        if clashed:
            is_text = name.endswith((*BY_LINE, ".md"))
            texts = [each.decode(errors="replace") for each in (merged or b"", new or b"")]
            self._plan.conflicts[place] = _difference(*texts) if is_text else ""
        if merged != ours:
            self._plan.files[place] = merged
            self._plan.updated.append(place)
            if merged != new and not clashed:
                self._plan.combined.append(place)
            if name.startswith(("data/", "private/")) and not name.endswith((*BY_LINE, ".md")):
                self._plan.marks.append(f"every test that reads {place}")

    def _plan_notebook(
        self, place: str, base: Base, ours: bytes, new: bytes, *, graded: bool
    ) -> None:
        notebook = parse_document(ours, place)
        give_ids(notebook)
        merge = NotebookMerge(base, notebook, parse_document(new, place)).run()
        for cell, texts in merge.conflicts.items():
            self._plan.conflicts[f"{place}, cell {cell}"] = _difference(*texts)
        self._plan.combined += [f"{place}, cell {cell}" for cell in merge.combined]
        if merge.changed:
            self._plan.files[place] = dump_document(notebook)
            self._plan.updated.append(f"{place}: {len(merge.changed)} of its cells")
        if graded and (affected := _affected(notebook, merge.changed)):
            self._plan.marks.append(f"{place}: {', '.join(affected)}")


def _merged_file(
    name: str, base: str | None, ours: bytes | None, new: bytes | None
) -> tuple[bytes | None, bool]:
    """Return the file's next content, and whether any of our changes were left out."""
    if ours is None or new is not None and whole(ours) == whole(new):
        return ours or new, False
    if not name.endswith(BY_LINE):
        if whole(ours) == base:
            return new, False
        return ours, new is None or whole(new) != base
    mine, theirs = (
        FileVersion(lines, [short(line) for line in lines])
        for lines in map(lines_of, (ours, new or b""))
    )
    before = unpacked(base or "")
    if base is not None and mine.digests == before:
        return new, False
    if base is None or new is None or theirs.digests == before:
        return ours, theirs.digests != before
    lines, clashed = merge_lines(before, mine, theirs)
    merged = b"\n".join(lines) + b"\n"
    return (merged, clashed) if _is_valid(name, merged) else (ours, True)


def _is_valid(name: str, content: bytes) -> bool:
    if name.endswith(".py"):
        return parses(content)
    try:
        tomllib.loads(content.decode("utf-8-sig"))
    except ValueError:
        return False
    return True


def _affected(notebook: NotebookNode, changed: dict[str, NotebookNode]) -> list[str]:
    """Return the graded cells that changed, and the tests whose answer did."""
    affected, answer_changed = [], False
    for cell in notebook.cells:
        grading = cell.metadata.get("nbgrader", {})
        if grading.get("solution"):
            answer_changed = cell.id in changed
        if grading.get("grade") and answer_changed:
            affected.append(grading.grade_id)
    for cell in changed.values():
        if (grading := cell.metadata.get("nbgrader", {})).get("grade"):
            affected.append(grading.grade_id)
    return sorted(set(affected))


def _difference(ours: str, new: str) -> str:
    lines = difflib.unified_diff(ours.split("\n"), new.split("\n"), "yours", "new", lineterm="")
    return "\n".join(lines)
