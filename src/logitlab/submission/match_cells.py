"""Matching submitted cells to the course's: by label, then by text, then by what they define."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache

from logitlab.checks.names import names_in, statements_in
from logitlab.notebook.cells import Cell
from logitlab.submission.newer_python import backport

# The share of a given cell's words that an edited copy still has, in their order.
KEPT_WHEN_EDITED = 0.6
MOST_WORDS_COMPARED = 2000
LAB_IMPORT = re.compile(r"\Aimport \w+_lab\n\n")


def _words(source: str) -> list[str]:
    """Return a cell's words, less the import of the support package, which it may lack."""
    return LAB_IMPORT.sub("", source).split()


def same_text(first: str, second: str) -> bool:
    return first == second or _words(first) == _words(second)


def is_untouched(cell: Cell, stub: Cell) -> bool:
    return not cell.source.strip() or same_text(cell.source, stub.source)


@dataclass
class MatchedCells:
    released: list[Cell]
    submitted: list[Cell]
    place: dict[int, int] = field(default_factory=dict)
    """From a submitted cell's index to a released one's. The other cells are the student's own."""
    holder: dict[int, int] = field(default_factory=dict)
    """From a released cell's index to the submitted cell that counts for it."""
    inferred: list[str] = field(default_factory=list)
    """Answers that were found by what they hold, and not by an id."""
    repeated: list[str] = field(default_factory=list)

    def answer(self, index: int) -> Cell | None:
        return self.submitted[self.holder[index]] if index in self.holder else None

    def is_answered(self, index: int) -> bool:
        cell = self.answer(index)
        return cell is not None and not is_untouched(cell, self.released[index])

    def claim(self, position: int, index: int) -> None:
        self.place[position], self.holder[index] = index, position


def match_cells(
    released: list[Cell], submitted: list[Cell], defines: dict[str, set[str]]
) -> MatchedCells:
    """Match the cells. `defines` holds the names that each code answer must bind."""
    found = MatchedCells(released, submitted)
    _by_labels(found)
    _by_text(found)
    _by_likeness(found, defines)
    for index, cell in enumerate(released):
        if cell.is_answer and not found.is_answered(index):
            wanted = defines.get(cell.grade_id)
            position = _defining(found, index, wanted) if wanted else _following(found, index)
            if position is not None:
                found.claim(position, index)
                found.inferred.append(cell.grade_id)
    _by_position(found)
    return found


def _by_labels(found: MatchedCells) -> None:
    # Some tools number the cells afresh on saving, so a small number identifies nothing.
    ids = {c.id: i for i, c in enumerate(found.released) if len(c.id) > 3 or not c.id.isdigit()}
    grade_ids = {cell.grade_id: i for i, cell in enumerate(found.released) if cell.grade_id}
    labelled = [(p, ids.get(cell.id)) for p, cell in enumerate(found.submitted)]
    labelled += [(p, grade_ids.get(cell.grade_id)) for p, cell in enumerate(found.submitted)]
    settled = set()
    for position, index in labelled:
        if index is None or position in settled:
            continue
        settled.add(position)
        original, cell = found.released[index], found.submitted[position]
        if index not in found.holder:
            found.claim(position, index)
        elif not original.is_answer:
            found.place[position] = index
        else:
            # A second copy of an answer stays where it is, as one of the student's own cells.
            found.repeated.append(original.grade_id)
            if not found.is_answered(index) and not is_untouched(cell, original):
                found.claim(position, index)


def _by_text(found: MatchedCells) -> None:
    texts: dict[tuple[str, ...], list[int]] = {}
    for index, cell in enumerate(found.released):
        texts.setdefault(tuple(_words(cell.source)), []).append(index)
    previous = -1
    for position, cell in enumerate(found.submitted):
        matches = texts.get(tuple(_words(cell.source)), []) if position not in found.place else []
        # Stubs can read alike, so a match that follows on from the last cell is preferred.
        free = sorted((i for i in matches if i not in found.holder), key=lambda i: i < previous)
        if free:
            found.claim(position, free[0])
        elif matches and not found.released[matches[0]].is_answer:
            found.place[position] = matches[0]
        previous = found.place.get(position, previous)


def _lost_given_cells(found: MatchedCells) -> Iterator[tuple[int, list[int]]]:
    """Yield each unmatched given cell, and the unmatched cells of its kind where it belongs."""
    for index, cell in enumerate(found.released):
        if index not in found.holder and not cell.is_answer:
            before = max((i for i in found.holder if i < index), default=None)
            after = min((i for i in found.holder if i > index), default=None)
            start = 0 if before is None else found.holder[before] + 1
            end = len(found.submitted) if after is None else found.holder[after]
            free = (position for position in range(start, end) if position not in found.place)
            yield index, [p for p in free if found.submitted[p].kind == cell.kind]


def _by_likeness(found: MatchedCells, defines: dict[str, set[str]]) -> None:
    """Match the given cells that have been edited, and have no label to go by."""
    for index, positions in _lost_given_cells(found):
        original = found.released[index].source
        kept = {}
        for position in positions:
            cell = found.submitted[position]
            if share := _share_kept(original, cell.source):
                new = names_in(cell.source).binds - names_in(original).binds if cell.is_code else ()
                if not any(wanted and wanted.issubset(new) for wanted in defines.values()):
                    kept[position] = share
        if kept:
            found.claim(max(kept, key=kept.__getitem__), index)


@lru_cache(maxsize=4096)
def _share_kept(original: str, edited: str) -> float:
    """Return the share of the original's words that is kept, or 0 if it is too small."""
    before, after = (_words(source)[:MOST_WORDS_COMPARED] for source in (original, edited))
    # Counting rules most pairs out, and is far quicker than lining them up.
    if not before or sum(map(set(after).__contains__, before)) < KEPT_WHEN_EDITED * len(before):
        return 0
    blocks = SequenceMatcher(None, before, after).get_matching_blocks()
    share = sum(block.size for block in blocks) / len(before)
    return share if share >= KEPT_WHEN_EDITED else 0


def _by_position(found: MatchedCells) -> None:
    """Match cells that students may rewrite. Put back beside theirs, one could undo that."""
    for index, positions in _lost_given_cells(found):
        cell = found.released[index]
        if cell.is_editable and cell.is_code:
            binds = names_in(cell.source).binds
            same = [p for p in positions if binds & names_in(found.submitted[p].source).binds]
            if same:
                found.claim(same[0], index)


def _defining(found: MatchedCells, index: int, wanted: set[str]) -> int | None:
    """Return the last cell that binds the answer's names above its test, else the first below."""
    candidates = [
        position
        for position, cell in enumerate(found.submitted)
        if position not in found.place and cell.is_code
        if wanted <= names_in(backport(cell.source)).binds
    ]
    test = next((i for i, cell in enumerate(found.released) if i > index and cell.is_test), None)
    limit = found.holder.get(test, len(found.submitted)) if test else len(found.submitted)
    in_time = [position for position in candidates if position < limit]
    return in_time[-1] if in_time else next(iter(candidates), None)


def _following(found: MatchedCells, index: int) -> int | None:
    """Return the student's first own cell between a question and the course's next cell."""
    start = found.holder.get(index - 1, found.holder.get(index))
    for position in range(start + 1, len(found.submitted)) if start is not None else ():
        cell = found.submitted[position]
        if found.place.get(position, index) != index:
            break
        # Scratch code below a question is no answer to it.
        is_scratch = (
            cell.is_code and not found.released[index].is_code and statements_in(cell.source)
        )
        if position not in found.place and cell.source.strip() and not is_scratch:
            return position
    return None
