"""Three-way merges of lines and of notebooks, where only the digests of the base are known.

nbdime needs the base itself, writes conflict markers into cells, and brings back a dropped
exercise whose test has changed.
"""

import ast
import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Generic, NamedTuple, TypeVar

from nbformat import NotebookNode

from logitlab.authoring.upgrade.base import cell_lines, short_settings, unpacked

Line = TypeVar("Line", str, bytes)


class FileVersion(NamedTuple, Generic[Line]):
    lines: Sequence[Line]
    digests: list[str]


class Hunk(NamedTuple):
    """Lines `start` to `end` of the base became lines `first` to `last` of a version."""

    start: int
    end: int
    first: int
    last: int

    def overlaps(self, other: "Hunk") -> bool:
        return self.start < other.end and other.start < self.end


def merge_lines(
    base: list[str], ours: FileVersion[Line], new: FileVersion[Line]
) -> tuple[list[Line], bool]:
    """Return both sides' changes, and whether any clashed. In a clash, ours are kept."""
    edits = {hunk: ours.digests[hunk.first : hunk.last] for hunk in _hunks(base, ours.digests)}
    updates, clashed = [], False
    for hunk in _hunks(base, new.digests):
        same = (hunk[:2], new.digests[hunk.first : hunk.last])
        if any((edit[:2], lines) == same for edit, lines in edits.items()):
            continue
        if any(hunk.overlaps(edit) for edit in edits):
            clashed = True
        else:
            updates.append(hunk)
    # An update touches none of our edits, so its place in our lines is its place in the base,
    # moved by the edits above it. Lines that both sides added at one place go newest first.
    merged = list(ours.lines)
    for hunk in reversed(updates):
        above = [edit for edit in edits if edit.end <= hunk.start and edit.start < hunk.end]
        shift = sum((edit.last - edit.first) - (edit.end - edit.start) for edit in above)
        merged[hunk.start + shift : hunk.end + shift] = new.lines[hunk.first : hunk.last]
    return merged, clashed


def _hunks(base: list[str], changed: list[str]) -> list[Hunk]:
    steps = SequenceMatcher(None, base, changed, autojunk=False).get_opcodes()
    return [Hunk(*span) for kind, *span in steps if kind != "equal"]


def parses(source: str | bytes) -> bool:
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


@dataclass
class NotebookMerge:
    """Merges the new release's notebook into `ours`, in place."""

    base: dict[str, dict[str, str]]
    ours: NotebookNode
    new: NotebookNode
    changed: dict[str, NotebookNode] = field(default_factory=dict)
    """The cells that were added, removed or updated, by id."""
    combined: list[str] = field(default_factory=list)
    """Those of them that hold the instructor's edits too."""
    conflicts: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By id, our text that was kept, and the new release's."""

    def run(self) -> "NotebookMerge":
        new = {cell.id: cell for cell in self.new.cells}
        ours = self._by_id({*self.base, *new})
        for name in [name for name in ours if name in self.base or name in new]:
            if name in new:
                self._merge_cell(name, ours[name], new[name])
            elif self._is_edited(name, ours[name]):
                self.conflicts[name] = (ours[name].source, "")
            else:
                self.changed[name] = ours.pop(name)
        added = {
            name: new[name]
            for name in new
            if name not in self.base and name not in ours and not self._is_dropped(name, ours)
        }
        self.changed |= added
        cells = ours | added
        kept = [name for name in ours if name in self.base]
        we_moved = kept != [name for name in self.base if name in ours]
        orders = list(ours), [name for name in new if name in cells]
        order = _woven(*orders) if we_moved else _woven(*reversed(orders))
        self.changed |= {
            a: cells[a] for a, b in zip(kept, _only(order, kept), strict=True) if a != b
        }
        self.ours.cells = [cells[name] for name in order]
        return self

    def _by_id(self, known: set[str]) -> dict[str, NotebookNode]:
        """Match cells by grade id where an editor has replaced their own ids."""
        cells: dict[str, NotebookNode] = {}
        present = {cell.id for cell in self.ours.cells}
        by_text = {cell["lines"]: name for name, cell in self.base.items()}
        for cell in self.ours.cells:
            grade_id = cell.metadata.get("nbgrader", {}).get("grade_id")
            former = grade_id if grade_id in known else by_text.get("".join(cell_lines(cell)))
            if cell.id not in known and former and former not in present | cells.keys():
                cell.id = former
            cells[cell.id] = cell
        return cells

    def _is_edited(self, name: str, cell: NotebookNode) -> bool:
        return {"lines": "".join(cell_lines(cell)), **short_settings(cell)} != self.base[name]

    def _is_dropped(self, name: str, ours: dict[str, NotebookNode]) -> bool:
        """Whether a new cell lies in a stretch of the lesson that the instructor took out."""
        order = [cell.id for cell in self.new.cells if cell.id in self.base or cell.id == name]
        place = order.index(name)
        neighbours = order[max(place - 1, 0) : place] + order[place + 1 : place + 2]
        return bool(neighbours) and not any(each in ours for each in neighbours)

    def _merge_cell(self, name: str, ours: NotebookNode, new: NotebookNode) -> None:
        base, before = self.base.get(name, {}), copy.deepcopy(ours)
        source, clashed = _merged_source(unpacked(base.get("lines", "")), ours, new)
        clashed |= not base and source != ours.source
        our_settings, updated = short_settings(ours), []
        for setting, value in short_settings(new).items():
            if value not in (base.get(setting), our_settings[setting]):
                clashed |= our_settings[setting] != base.get(setting)
                updated.append(setting)
        if clashed:
            self.conflicts[name] = (ours.source, new.source)
            return
        ours.source = source
        _take_settings(ours, new, updated)
        if ours != before:
            self.changed[name] = ours
            if source.rstrip() != new.source.rstrip():
                self.combined.append(name)


def _merged_source(base: list[str], ours: NotebookNode, new: NotebookNode) -> tuple[str, bool]:
    mine, theirs = (FileVersion(c.source.rstrip().split("\n"), cell_lines(c)) for c in (ours, new))
    if theirs.digests in (base, mine.digests):
        return ours.source, False
    lines, clashed = merge_lines(base, mine, theirs)
    source = "\n".join(lines)
    is_broken = new.cell_type == "code" and parses(new.source) and not parses(source)
    return source, clashed or is_broken


def _take_settings(ours: NotebookNode, new: NotebookNode, settings: list[str]) -> None:
    grading = ours.metadata.get("nbgrader", {})
    points = new.metadata.get("nbgrader", {}) if "points" in settings else grading
    if "role" in settings:
        kept = {"source": ours.source, "metadata": ours.metadata}
        ours.clear()
        ours.update(new | kept)
        ours.metadata.pop("nbgrader", None)
        ours.metadata.update({k: copy.copy(v) for k, v in new.metadata.items() if k == "nbgrader"})
    if "points" in points and "points" in ours.metadata.get("nbgrader", {}):
        ours.metadata.nbgrader.points = points["points"]
    if "tags" in settings:
        ours.metadata.tags = new.metadata.get("tags", [])


def _woven(order: list[str], other: list[str]) -> list[str]:
    """Return `order` with the names that only `other` has, each where it stands there."""
    woven, place = list(order), 0
    for name in other:
        if name not in woven:
            woven.insert(place, name)
        place = woven.index(name) + 1
    return woven


def _only(order: list[str], names: list[str]) -> list[str]:
    return [name for name in order if name in names]
