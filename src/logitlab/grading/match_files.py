"""Which submitted file is which of the assignment's notebooks, judged by content."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from logitlab.course.assignment import Assignment
from logitlab.course.submission import Submission
from logitlab.grading.match_cells import MatchedCells, match_cells, same_text
from logitlab.notebook.cells import Cell, NotANotebook, parse_cells
from logitlab.notebook.names import names_in

MAX_CELLS = 1000
MAX_CHARACTERS = {"code": 500_000, "text": 10_000_000}
# Below this, a notebook is recognised partly by its name, which the student chose.
CLEAR_LIKENESS = 0.6


@dataclass
class Candidate:
    file: str
    notebook: str
    found: MatchedCells
    likeness: float

    @property
    def merit(self) -> tuple[int, bool]:
        cells = enumerate(self.found.released)
        answered = sum(cell.is_answer and self.found.is_answered(index) for index, cell in cells)
        return answered, self.file == f"{self.notebook}.ipynb"


@dataclass
class MatchedFiles:
    chosen: dict[str, Candidate] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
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
            candidates.append(_best_fit(assignment, file, _cells(content)))
        except NotANotebook as reason:
            result.unusable.append(f"{file} {reason}.")
            if ".ipynb" in path.suffixes:
                result.flags.append(result.unusable[-1])

    for notebook in assignment.masters:
        fitting = [candidate for candidate in candidates if candidate.notebook == notebook]
        if fitting:
            best = result.chosen[notebook] = max(fitting, key=lambda candidate: candidate.merit)
            if others := [each.file for each in fitting if each is not best]:
                result.flags.append(
                    f"{best.file} was graded as {notebook}.ipynb, and not {', '.join(others)}."
                )
    return result


def _cells(content: bytes) -> list[Cell]:
    cells = parse_cells(content)
    if len(cells) > MAX_CELLS:
        raise NotANotebook(f"has more than {MAX_CELLS} cells")
    for kind, limit in MAX_CHARACTERS.items():
        if sum(len(cell.source) for cell in cells if cell.is_code == (kind == "code")) > limit:
            raise NotANotebook(f"has more than {limit:,} characters of {kind}")
    return cells


def _best_fit(assignment: Assignment, file: str, cells: list[Cell]) -> Candidate:
    bound = {name for cell in cells if cell.is_code for name in names_in(cell.source).binds}
    fits = []
    for notebook, released in assignment.released.items():
        defines = assignment.defines[notebook]
        found = match_cells(released, cells, defines)
        given = sum(same_text(cells[p].source, released[i].source) for i, p in found.holder.items())
        defined = sum(names <= bound for names in defines.values())
        likeness = max(given / len(released), defined / max(len(defines), 1))
        # Lessons share a few names, such as sigmoid, so the file's name settles a weak likeness.
        if (
            likeness >= CLEAR_LIKENESS
            or likeness >= 0.1
            and notebook.lower() in PurePosixPath(file).name.lower()
        ):
            fits.append(Candidate(file, notebook, found, likeness))
    if not fits:
        raise NotANotebook(f"is not a notebook of the assignment {assignment.name}")
    return max(fits, key=lambda candidate: candidate.likeness)
