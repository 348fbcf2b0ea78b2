"""Putting a student's answers and own cells into the course's notebook."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field, replace

import nbformat
from nbgrader.utils import compute_checksum

from logitlab.checks.names import has_words, names_in, statements_in
from logitlab.course.flags import Flag, FlagKind
from logitlab.notebook.cells import ADDED, EXPERIMENT, Cell, without_experiments
from logitlab.notebook.outputs import picture_in
from logitlab.submission.match_cells import LAB_IMPORT, MatchedCells, same_text


@dataclass
class Rebuilt:
    cells: list[Cell] = field(default_factory=list)
    blank: set[str] = field(default_factory=set)
    """Grade ids of the answers that hold nothing of the student's."""
    written: set[str] = field(default_factory=set)
    """Ids of the cells that hold anything of the student's."""
    loose: list[Cell] = field(default_factory=list)
    """What the student wrote outside the answers' cells, which could be a written answer."""
    flags: list[Flag] = field(default_factory=list)

    def own_code(self) -> list[Cell]:
        return [c for c in self.cells if c.is_code and c.is_editable]

    def needs_experiments(self) -> bool:
        """Whether the student's code reads a name that an experiment cell sets."""
        experiments = [cell for cell in self.cells if EXPERIMENT in cell.tags]
        sources = (LAB_IMPORT.sub("", cell.source) for cell in experiments)
        bound = {name for source in sources for name in names_in(source).binds}
        others = without_experiments(self.own_code())
        return any(bound & names_in(cell.source).reads for cell in others)


def rebuild(found: MatchedCells, leading: int) -> Rebuilt:
    """Return the notebook to run. The first `leading` cells run before any of the student's."""
    rebuilt = Rebuilt()
    added = _added_cells(found, leading)
    edited = [
        index
        for position, index in found.place.items()
        if _was_edited(found.submitted[position], found.released[index])
    ]
    for index in dict.fromkeys(edited):
        if code := _code_added_to(found, index):
            added[max(index - found.released[index].is_test, leading - 1)].append(code)
        if text := _text_added_to(found, index):
            added[index].insert(0, text)

    rebuilt.cells += added[-1]
    for index, original in enumerate(found.released):
        rebuilt.cells += [_merged(original, found.answer(index)), *added[index]]
        if original.is_answer and not found.is_answered(index):
            rebuilt.blank.add(original.grade_id)
        if original.is_editable and found.is_answered(index):
            rebuilt.written.add(original.id)
            if not original.is_answer and (text := _text_added_to(found, index)):
                rebuilt.loose.append(text)
    for number, cell in enumerate(rebuilt.cells):
        if not cell.id:
            cell.id = f"{ADDED}{number}"
            rebuilt.written.add(cell.id)
            if _says_something(cell):
                rebuilt.loose.append(cell)
    rebuilt.flags = _flags(found, rebuilt, edited)
    return rebuilt


def _merged(original: Cell, submitted: Cell | None) -> Cell:
    cell = replace(original, outputs=submitted.outputs if submitted else [])
    if submitted is None and original.is_answer and original.is_code:
        # The stub could undo a definition that the student made in another answer's cell.
        cell.source = ""
    elif submitted is not None and original.is_editable:
        cell.source, cell.attachments = submitted.source, submitted.attachments
    return cell


def _added_cells(found: MatchedCells, leading: int) -> dict[int, list[Cell]]:
    """Return the student's own cells, by the index of the released cell that they follow."""
    answers = {p: i for i, p in found.holder.items() if found.released[i].is_answer}
    added: dict[int, list[Cell]] = defaultdict(list)
    slot = -1
    for position, cell in enumerate(found.submitted):
        if position in answers:
            slot = answers[position]
        elif position in found.place:
            # A given cell that was moved mustn't carry the cells after it past an answer.
            upcoming = min((p for p in answers if p > position), default=None)
            if upcoming is None or found.place[position] < answers[upcoming]:
                slot = max(slot, found.place[position])
        elif cell.source.strip():
            kind = "code" if cell.is_code else "markdown"
            own = Cell(kind, cell.source, outputs=cell.outputs, attachments=cell.attachments)
            added[max(slot, leading - 1) if cell.is_code else slot].append(own)
    return added


def _was_edited(cell: Cell, original: Cell) -> bool:
    if original.is_editable or same_text(cell.source, original.source):
        return False
    # A cell that still fits its own checksum is just from an earlier release.
    earlier = replace(original, source=cell.source)
    if cell.grade_id == original.grade_id and isinstance(cell.nbgrader.get("points"), int | float):
        earlier.metadata = {"nbgrader": original.nbgrader | {"points": cell.nbgrader["points"]}}
    return cell.nbgrader.get("checksum") != _checksum(earlier)


def _checksum(cell: Cell) -> str:
    node = {"source": cell.source, "cell_type": cell.kind, "metadata": cell.metadata}
    return compute_checksum(nbformat.from_dict(node))


def _copies_of(found: MatchedCells, index: int) -> list[Cell]:
    return [found.submitted[position] for position, place in found.place.items() if place == index]


def _code_added_to(found: MatchedCells, index: int) -> Cell | None:
    """Return the new statements that a student put into a given cell."""
    if not found.released[index].is_code:
        return None
    given = [cell for cell in found.released if cell.is_code and not cell.is_answer]
    taken = {name for cell in given for name in names_in(cell.source).binds}
    original = statements_in(found.released[index].source)
    kept = [
        statement
        for cell in _copies_of(found, index)
        for statement in statements_in(cell.source)
        if statement not in original and _is_new(statement, taken)
    ]
    return Cell("code", "\n".join(kept)) if kept else None


def _is_new(statement: str, taken: set[str]) -> bool:
    """Whether it sets a name of the student's own, or says where to import from."""
    return bool(names_in(statement).binds - taken) or statement.startswith("sys.path.")


def _text_added_to(found: MatchedCells, index: int) -> Cell | None:
    """Return words typed into a given cell, such as an answer in its question."""
    original = found.released[index]
    lines = {_bare(line) for line in original.source.split("\n")}
    copies = _copies_of(found, index)
    typed = (line for cell in copies for line in cell.source.split("\n"))
    typed = (line for line in typed if _bare(line) not in lines - {""})
    if original.is_code:
        # Filling in a given variable, such as NAME, answers no question.
        given = names_in(original.source).binds
        typed = (line for line in typed if "#" in line or not names_in(line.strip()).binds & given)
    text = "\n".join(typed).strip()
    if not text or original.is_code and not has_words(text):
        return None
    attachments = {name: bundle for cell in copies for name, bundle in cell.attachments.items()}
    text = textwrap.indent(text, "    ") if original.is_code else text
    return Cell("markdown", text, attachments=attachments)


def _bare(line: str) -> str:
    """Return a line without its spaces or a leading #, which say nothing new."""
    return "".join(line.split()).lstrip("#")


def _says_something(cell: Cell) -> bool:
    """Return whether it has comments, text or a picture, any of which could be an answer."""
    pictured = any(picture_in(output.get("data")) for output in cell.outputs)
    return not cell.is_code or pictured or has_words(cell.source)


def _flags(found: MatchedCells, rebuilt: Rebuilt, edited: list[int]) -> list[Flag]:
    released = found.released
    answers = [index for index, cell in enumerate(released) if cell.is_answer]
    retyped = [i for i in answers if (c := found.answer(i)) and c.kind != released[i].kind]
    missing = [index for index in answers if index not in found.holder]
    cells = {
        FlagKind.ANSWERS_MISSING: [released[index].grade_id for index in missing],
        FlagKind.ANSWERS_INFERRED: found.inferred,
        FlagKind.ANSWERS_REPEATED: found.repeated,
        FlagKind.ANSWERS_RETYPED: [released[index].grade_id for index in retyped],
        FlagKind.GIVEN_EDITED: [released[index].grade_id for index in edited],
    }
    flags = [Flag(kind, cells=tuple(dict.fromkeys(ids))) for kind, ids in cells.items() if ids]
    given = [index for index, cell in enumerate(released) if cell.is_code and not cell.is_answer]
    order = [index for _, index in sorted(found.place.items()) if index in given]
    has_own_code = any(cell.is_code and cell.is_added for cell in rebuilt.cells)
    if has_own_code and list(dict.fromkeys(order)) != given:
        flags.append(Flag(FlagKind.GIVEN_MOVED))
    return flags
