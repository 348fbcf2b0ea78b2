"""Matching submitted files to the assignment's notebooks, by their content."""

import re
from dataclasses import dataclass, field, replace
from itertools import chain, product
from pathlib import PurePosixPath

from logitlab.checks.names import names_in, only_defines
from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.submission import Submission
from logitlab.notebook.cells import Cell, NotANotebook, parse_cells
from logitlab.notebook.notice import is_notice
from logitlab.submission.match_cells import MatchedCells, match_cells, same_text

MAX_CELLS = 1000
MAX_CHARACTERS = {"code": 500_000, "text": 10_000_000}
# Colab pastes a picture into the text in this form.
PASTED_PICTURE = re.compile(r"data:image/[\w.+-]+;base64,[A-Za-z0-9+/=]+")
# Below this, a notebook is recognised partly by its name, which the student chose.
CLEAR_LIKENESS = 0.6


@dataclass
class Candidate:
    """A submitted file, read as one of the notebooks."""

    file: str
    notebook: str
    found: MatchedCells
    likeness: float
    cells: list[Cell]
    """All of the file's cells."""
    merged: bool = False
    """Whether the file holds another of the notebooks too."""

    @property
    def answered(self) -> int:
        cells = enumerate(self.found.released)
        return sum(cell.is_answer and self.found.is_answered(index) for index, cell in cells)

    @property
    def rank(self) -> tuple[int, bool, bool]:
        return self.answered, not self.merged, self.file == f"{self.notebook}.ipynb"


@dataclass
class MatchedFiles:
    chosen: dict[str, Candidate] = field(default_factory=dict)
    passed_over: list[Candidate] = field(default_factory=list)
    """Other versions of the chosen notebooks."""
    flags: list[Flag] = field(default_factory=list)
    untouched: set[str] = field(default_factory=set)
    """Files that are one of the notebooks, with nothing of the student's in it."""
    unusable: list[str] = field(default_factory=list)
    """A sentence about each file that might have been a missing notebook."""


def match_files(assignment: Assignment, submission: Submission) -> MatchedFiles:
    result = MatchedFiles(unusable=[submission.problem] if submission.problem else [])
    candidates: list[Candidate] = []
    for file, content in submission.files.items():
        path = PurePosixPath(file.lower())
        if path.parts[0] == "deps":
            continue
        try:
            candidates += _fits(assignment, file, _cells(content))
        except NotANotebook as reason:
            result.unusable.append(f"{file} {reason}.")
            if ".ipynb" in path.suffixes:
                result.flags.append(Flag(FlagKind.UNUSABLE_FILE, detail=result.unusable[-1]))

    result.untouched = {
        each.file
        for each in candidates
        if len(each.found.submitted) <= len(each.found.released) and _given_share(each.found) == 1
    }
    for notebook in assignment.masters:
        fitting = [candidate for candidate in candidates if candidate.notebook == notebook]
        if fitting:
            best = result.chosen[notebook] = max(fitting, key=lambda candidate: candidate.rank)
            content = submission.files[best.file]
            different = [each for each in fitting if submission.files[each.file] != content]
            result.passed_over += different
            if best.merged:
                result.flags.append(Flag(FlagKind.MERGED, notebook, detail=best.file))
            if others := [each.file for each in different]:
                choice = f"{best.file} was graded as {notebook}.ipynb, and not {', '.join(others)}"
                result.flags.append(Flag(FlagKind.OTHER_VERSIONS, detail=choice))
    return result


def add_moved_answers(assignment: Assignment, matched: MatchedFiles) -> None:
    """Fill each notebook's blank answers from cells that are left over in the student's others.

    They are there if the student answered a question before it was moved to another notebook.
    """
    if len(assignment.masters) == 1:
        return
    is_damaged = any(flag.kind is FlagKind.UNUSABLE_FILE for flag in matched.flags)
    files = [*matched.chosen.values(), *matched.passed_over]
    for other, notebook in product(files, assignment.masters):
        own = matched.chosen.get(notebook)
        if notebook == other.notebook:
            # An old notebook that holds more of its answers may have been chosen over the new one.
            spare = other.cells if own and own.merged and own.file != other.file else []
        else:
            used = {id(other.found.submitted[position]) for position in other.found.place}
            is_graded = other.file == matched.chosen[other.notebook].file
            spare = [cell for cell in other.cells if is_graded and id(cell) not in used]
        # A notebook that may be in a damaged file has no mark, which one answer mustn't change.
        if not spare or (is_damaged and not own):
            continue
        released = assignment.released[notebook]
        own = own or _as_notebook(assignment, notebook, other.file, released)
        offered = match_cells(released, spare, assignment.defines[notebook])
        moved = [
            index
            for index, cell in enumerate(released)
            if cell.is_answer and offered.is_answered(index) and not own.found.is_answered(index)
        ]
        cells = [[cell] for cell in own.found.submitted]
        for index in moved:
            stub, answer = released[index], spare[offered.holder[index]]
            new = _helpers(answer, other.cells, _bound([*released, *chain(*cells)]))
            new.append(replace(answer, id=stub.id, metadata=stub.metadata))
            if index in own.found.holder:
                cells[own.found.holder[index]] = new
            else:
                cells.append(new)
        if moved:
            filled = list(chain(*cells))
            matched.chosen[notebook] = _as_notebook(assignment, notebook, own.file, filled)
            names = tuple(released[index].grade_id for index in moved)
            matched.flags.append(Flag(FlagKind.ANSWERS_MOVED, notebook, names, other.file))


def _bound(cells: list[Cell]) -> set[str]:
    return {name for cell in cells if cell.is_code for name in names_in(cell.source).binds}


def _helpers(answer: Cell, file: list[Cell], bound: set[str]) -> list[Cell]:
    """Return copies of the cells above an answer that set what it reads and `bound` lacks."""
    needed = names_in(answer.source).reads - bound if answer.is_code else frozenset()
    helpers: list[Cell] = []
    for cell in reversed(file[: file.index(answer)] if needed else []):
        if cell.is_code and needed & (names := names_in(cell.source)).binds:
            helpers.insert(0, Cell("code", cell.source))
            needed = (needed - names.binds) | (names.reads - bound)
    return helpers


def _cells(content: bytes) -> list[Cell]:
    cells = [cell for cell in parse_cells(content) if not is_notice(cell.source)]
    if len(cells) > MAX_CELLS:
        raise NotANotebook(f"has more than {MAX_CELLS} cells")
    sizes = {
        "code": sum(len(cell.source) for cell in cells if cell.is_code),
        "text": sum(len(PASTED_PICTURE.sub("", cell.source)) for cell in cells if not cell.is_code),
    }
    for kind, limit in MAX_CHARACTERS.items():
        if sizes[kind] > limit:
            raise NotANotebook(f"has more than {limit:,} characters of {kind}")
    return cells


def _fits(assignment: Assignment, file: str, cells: list[Cell]) -> list[Candidate]:
    """Return the notebook that these cells are, or several where a student has merged them."""
    fits = [_as_notebook(assignment, name, file, cells) for name in assignment.released]
    named = {c.notebook for c in fits if c.notebook.lower() in PurePosixPath(file).name.lower()}
    # Notebooks share a few names, such as sigmoid, so the file's name settles a weak likeness.
    fits = [c for c in fits if c.likeness >= (0.1 if c.notebook in named else CLEAR_LIKENESS)]
    if not fits:
        raise NotANotebook(f"is not a notebook of the assignment {assignment.name}")
    fits.sort(key=lambda c: (round(c.likeness, 1), _given_share(c.found), c.notebook in named))
    held = [fits.pop()]
    for other in reversed(fits):
        taken = {position for each in held for position in _code_answers(each.found)}
        if other.likeness >= CLEAR_LIKENESS and _code_answers(other.found) - taken:
            held.append(other)
    if len(held) == 1:
        return held
    candidates = []
    for each, part in zip(held, _divided(cells, [c.found for c in held]), strict=True):
        bound = _bound([*each.found.released, *part])
        whole = [c for cell in part for c in (*_helpers(cell, cells, bound), cell)]
        candidate = _as_notebook(assignment, each.notebook, file, whole)
        candidates.append(replace(candidate, cells=cells, merged=True))
    return candidates


def _as_notebook(assignment: Assignment, notebook: str, file: str, cells: list[Cell]) -> Candidate:
    released, defines = assignment.released[notebook], assignment.defines[notebook]
    found = match_cells(released, cells, defines)
    bound = _bound(cells)
    defined = [names <= bound for names in defines.values() if names]
    labels = {cell.grade_id for cell in cells}
    labelled = [cell.grade_id in labels for cell in released if cell.is_answer or cell.is_test]
    # Labels such as q1 recur from one assignment to the next, so alone they are never clear.
    shares = [_given_share(found), _share(defined), _share(labelled) / 2]
    return Candidate(file, notebook, found, max(shares), cells)


def _share(facts: list[bool]) -> float:
    return sum(facts) / max(len(facts), 1)


def _given_share(found: MatchedCells) -> float:
    cells = enumerate(found.released)
    return _share(
        [bool((c := found.answer(i)) and same_text(c.source, g.source)) for i, g in cells]
    )


def _code_answers(found: MatchedCells) -> set[int]:
    answers = (i for i, cell in enumerate(found.released) if cell.is_answer and cell.is_code)
    return {found.holder[index] for index in answers if found.is_answered(index)}


def _divided(cells: list[Cell], matches: list[MatchedCells]) -> list[list[Cell]]:
    """Split a merged file by notebook. An added cell goes with the cells on either side."""

    def claim(found: MatchedCells, position: int) -> int:
        if position not in found.place:
            return 0
        original, cell = found.released[found.place[position]], cells[position]
        return 1 + (original.id == cell.id) + 2 * same_text(original.source, cell.source)

    owners = []
    for position in range(len(cells)):
        claims = [claim(found, position) for found in matches]
        owners.append({n for n, strength in enumerate(claims) if strength == max(claims) > 0})
    parts: list[list[Cell]] = [[] for _ in matches]
    for position, cell in enumerate(cells):
        before = next(filter(None, reversed(owners[:position])), set())
        after = next(filter(None, owners[position:]), set())
        shared = cell.is_code and only_defines(cell.source)
        for part in owners[position] or (range(len(parts)) if shared else before | after):
            parts[part].append(cell)
    return parts
