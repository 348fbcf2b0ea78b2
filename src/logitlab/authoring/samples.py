"""Generated students, whose answers come from the reference and the catalogue."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import KnownAnswer, read_catalogue
from logitlab.grading.reference import filled_in
from logitlab.notebook.cells import Cell, dump_cells
from logitlab.notebook.master import Master
from logitlab.support.files import write_tree

Notebooks = dict[str, list[Cell]]

_catalogue = lru_cache(read_catalogue)
WRITTEN = "This written answer was generated, to give the marker something to mark."


def hand_in(assignment: Assignment, student: str, notebooks: Notebooks) -> None:
    files = {f"{name}.ipynb": dump_cells(cells) for name, cells in notebooks.items()}
    write_tree(assignment.course.submitted(student, assignment.name), files)


def answered(assignment: Assignment, notebook: str, changes: dict[str, str]) -> list[Cell]:
    """Return a notebook as a student would have it: the reference, apart from `changes`."""
    master = assignment.masters[notebook]
    return [_as_typed(cell, master) for cell in filled_in(assignment, notebook, changes)]


def _as_typed(cell: Cell, master: Master) -> Cell:
    if not cell.is_answer:
        return cell
    delimited = re.compile(rf"[^\n]*{master.solution.pattern}[^\n]*\n?", re.DOTALL)
    return replace(cell, source=delimited.sub(r"\1", cell.source) if cell.is_code else WRITTEN)


def _with_own_words(cell: Cell, master: Master, rng: random.Random) -> Cell:
    """Return a written answer made of some of the model answer's sentences."""
    if cell.is_code or not cell.is_answer:
        return cell
    source = next((each.source for each in master.cells if each.grade_id == cell.grade_id), "")
    model = "\n".join(master.solution_regions(source)).partition("**Mark scheme")[0]
    sentences = re.split(r"(?<=\.)\s+(?=[A-Z])", model.strip())
    chosen = [sentence for sentence in sentences if rng.random() < 0.5]
    return replace(cell, source=f"{WRITTEN}\n\n{' '.join(chosen)}".strip())


def generated(
    assignment: Assignment,
    rng: random.Random,
    *,
    wrong: float,
    varied: float = 0,
    usable: Callable[[KnownAnswer], bool] = lambda entry: True,
) -> Notebooks:
    """Return notebooks with a `wrong` share of mistakes, and a `varied` one of other ways."""
    notebooks = {}
    for name, master in assignment.masters.items():
        catalogue = _catalogue(assignment.course.private, master)
        answers = rng.sample(list(master.answers), len(master.answers))
        count = int(wrong * len(answers) + rng.random())
        changes = {}
        for position, answer in enumerate(answers):
            pool = catalogue.right if rng.random() < varied else []
            pool = [m for m in catalogue.mistakes if not m.zero] if position < count else pool
            if choices := [e.source for e in pool if e.exercise == answer and usable(e)]:
                changes[answer] = rng.choice(choices)
        notebooks[name] = answered(assignment, name, changes)
    return notebooks


def mixed_class(
    assignment: Assignment,
    size: int,
    rng: random.Random,
    usable: Callable[[KnownAnswer], bool] = lambda entry: True,
) -> Iterator[tuple[str, Notebooks]]:
    """Yield students and their notebooks, from flawless to mostly wrong."""
    for number in range(1, size + 1):
        wrong = rng.choice([0, 0.1, 0.2, 0.3, 0.6])
        student = f"sample-{number:0{max(2, len(str(size)))}}"
        notebooks = generated(assignment, rng, wrong=wrong, varied=0.5, usable=usable)
        for name, cells in notebooks.items():
            wording = random.Random(f"{student}/{name}")
            cells[:] = [_with_own_words(cell, assignment.masters[name], wording) for cell in cells]
            cells.append(Cell("markdown", f"Generated for {student}.", "generated"))
        yield student, notebooks
