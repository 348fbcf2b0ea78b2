"""Work that nbgrader itself graded, or a logitlab that kept no digest of the submitted files.

The notebooks in autograded/ are what its markers saw, so they are compared with submitted/.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from logitlab.course.assignment import Assignment
from logitlab.course.submission import read_submission
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.store import NO_ENTRY, MarkStore
from logitlab.notebook.cells import Cell, NotANotebook, parse_cells
from logitlab.support.files import digest_tree

SAMPLED = 3


class GradedComparison:
    def __init__(self, assignment: Assignment, student: str) -> None:
        files = read_submission(assignment, student).files
        self.files = digest_tree(files)
        folder = assignment.course.autograded(student, assignment.name)
        paths = {name: folder / f"{name}.ipynb" for name in assignment.masters}
        self.graded = {name: _cells(p.read_bytes()) for name, p in paths.items() if p.is_file()}
        others = [n for n in files if n.endswith(".ipynb") and n[:-6] not in assignment.masters]
        self._renamed = [cell for name in others for cell in _cells(files[name])]
        # nbgrader keeps a copy of the student's modules beside the notebooks.
        copies = (name for name in files if name.endswith(".py") and (folder / name).is_file())
        self._same_modules = all((folder / name).read_bytes() == files[name] for name in copies)
        self._submitted = {name: _cells(files.get(f"{name}.ipynb", b"")) for name in paths}

    @property
    def is_whole(self) -> bool:
        """Whether all that nbgrader would grade now is what was graded."""
        return self._same_modules and all(
            _same_work(self.graded.get(name, []), cells) for name, cells in self._submitted.items()
        )

    def lacks(self, notebook: str) -> bool:
        return not (self._submitted.get(notebook) or self._renamed)

    def is_same(self, key: CellKey) -> bool:
        """Compare an answer by itself, a test by all the code, and a task by everything."""
        notebook, name = key
        graded = self.graded.get(notebook, [])
        submitted = self._submitted.get(notebook) or (self._renamed if graded else [])
        cell = next((cell for cell in graded if cell.grade_id == name), None)
        if cell and cell.is_answer:
            own = [each for each in submitted if each.grade_id == name] or submitted
            return _content(cell) in map(_content, own)
        if cell and cell.is_test:
            graded, submitted = ([c for c in cells if c.is_code] for cells in (graded, submitted))
        return self._same_modules and _same_work(graded, submitted)


def is_as_graded(assignment: Assignment, student: str) -> bool:
    """Return whether nbgrader's marks are for the work in submitted/, as far as it shows."""
    comparison = GradedComparison(assignment, student)
    return comparison.is_whole or not comparison.graded


def adopt_entries(assignment: Assignment, store: MarkStore) -> None:
    """Tie entries to the submitted files, where those hold the work that the marker saw."""
    for student, submission in store.submissions.items():
        entered = {key: mark for key, mark in submission.cells.items() if mark.entry != NO_ENTRY}
        folder = assignment.course.autograded(student, assignment.name)
        if submission.files or not entered or not folder.is_dir():
            continue
        comparison = GradedComparison(assignment, student)
        for key, mark in entered.items():
            was_ungradable = submission.inputs is not None and not mark.graded.work
            is_same = comparison.is_same(key) or was_ungradable and comparison.lacks(key[0])
            # It stays right for the version in the gradebook, until that is graded again.
            adopted = mark.graded._replace(answer="", files=comparison.files if is_same else "")
            if mark.entry.scored_on.is_same_work(mark.graded):
                mark.entry = replace(mark.entry, scored_on=adopted)
            if mark.entry.commented_on.is_same_work(mark.graded):
                mark.entry = replace(mark.entry, commented_on=adopted)


def graded_cell_ids(assignment: Assignment, store: MarkStore) -> dict[CellKey, tuple[str, str]]:
    """Return the cells' ids from a graded notebook, for a gradebook that kept no note of them."""
    known = {key for _, key, _ in store}
    return {
        (name, cell.grade_id): ("", cell.id)
        for student in islice(store.submissions, SAMPLED)
        for name, cells in GradedComparison(assignment, student).graded.items()
        for cell in cells
        if (name, cell.grade_id) in known
    }


def _cells(content: bytes) -> list[Cell]:
    with suppress(NotANotebook):
        return parse_cells(content)
    return []


def _content(cell: Cell) -> tuple[str, tuple[str, ...]]:
    # A graded notebook has an invisible joiner in each of the student's HTML tags.
    return cell.source.replace("\u2060", "").strip(), tuple(sorted(cell.attachments))


def _same_work(first: list[Cell], second: list[Cell]) -> bool:
    def lacking(cells: list[Cell], others: list[Cell]) -> bool:
        own = {_content(cell) for cell in cells if cell.is_editable and cell.source.strip()}
        return bool(own.difference(map(_content, others)))

    return not (lacking(first, second) or lacking(second, first))
