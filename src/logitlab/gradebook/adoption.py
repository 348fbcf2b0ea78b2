"""Work that nbgrader itself graded, or a logitlab that kept no digest of the submitted files.

The notebooks in autograded/ are what its markers saw, so they are compared with submitted/.
"""

from contextlib import suppress
from dataclasses import replace

from sqlalchemy.orm import Session

from logitlab.course.assignment import Assignment
from logitlab.course.record import read_record
from logitlab.course.submission import read_submission
from logitlab.gradebook.connection import transact
from logitlab.gradebook.entries import Entries, notebooks_of
from logitlab.gradebook.marks import CellKey, keys_of
from logitlab.notebook.cells import Cell, NotANotebook, parse_cells
from logitlab.support.files import digest_tree


class Comparison:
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
        """An answer is compared by itself, a test by all the code, and a task by everything."""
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
    """Whether nbgrader's marks are for the work in submitted/, as far as anything shows."""
    comparison = Comparison(assignment, student)
    return comparison.is_whole or not comparison.graded


def adopt_hand_marks(assignment: Assignment, students: list[str]) -> None:
    """Tie entries to the submitted files, where those hold the work that the marker saw."""
    course, name = assignment.course, assignment.name

    def adopt(session: Session) -> None:
        keys = keys_of(session, name)
        for student in students:
            record = read_record(course, student, name)
            if record and record.files or not course.autograded(student, name).is_dir():
                continue
            entries = Entries(session, notebooks_of(name, student))
            if not (unplaced := [stamp for stamp in entries.stamps.values() if stamp.work is None]):
                continue
            comparison = Comparison(assignment, student)
            ungraded = {each.notebook for each in record.results if not each.work} if record else ()
            for stamp in unplaced:
                key = keys[entries.cell_of(stamp)]
                if comparison.is_same(key) or key[0] in ungraded and comparison.lacks(key[0]):
                    entries.stamps[stamp.id] = replace(stamp, files=comparison.files)
            entries.save()

    transact(course, adopt)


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
