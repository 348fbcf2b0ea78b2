"""Finding, in a student's graded notebooks, what they wrote for a question and its evidence."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from logitlab.answers.questions import Question
from logitlab.course.assignment import Assignment
from logitlab.course.people import Person
from logitlab.course.result import RESULT_FILE
from logitlab.course.submission import EXCHANGE_FILES
from logitlab.notebook.cells import Cell, NotANotebook, parse_cells
from logitlab.notebook.titles import FENCED, HEADING
from logitlab.support.files import digest, list_files

SECTION_NAMED = re.compile(r"(?:\b[Ss]ections? |§ ?)(\d+)(?: and (\d+))?")
WORD = re.compile(r"\w+")
# As in nbgrader's usual header, or as students head their work.
SIGNATURE = re.compile(
    r"^((?:NAME|COLLABORATORS) *=|[#* ]*(?:Name|Student(?: ID| number)?|Partners?)\**:\**).*", re.M
)
SHORTEST_ID = 6


@dataclass
class Answer:
    cell: Cell | None = None
    """None for a task, which has no cell of its own."""
    nearby: list[Cell] = field(default_factory=list)
    """Cells that the student added or changed around the question."""
    elsewhere: list[Cell] = field(default_factory=list)
    evidence: list[Cell] = field(default_factory=list)
    """Cells whose output the question is about."""
    cited: list[Cell] = field(default_factory=list)
    """Earlier cells that the question points to, by their section or by a name in them."""
    code: list[Cell] = field(default_factory=list)
    """The student's answers to exercises that it names."""

    @property
    def own(self) -> list[Cell]:
        return [*filter(None, [self.cell]), *self.nearby, *self.elsewhere]


def plain_text(cell: Cell) -> str:
    """Return the source without the joiners that keep tags from working in the formgrader."""
    return cell.source.replace("\u2060", "").strip()


class StudentWork:
    """One student's folder in autograded/."""

    def __init__(self, assignment: Assignment, student: Person) -> None:
        self.assignment, self.student = assignment, student
        self._folder = assignment.course.autograded(student.id, assignment.name)
        self._cells: dict[str, list[Cell]] = {}

    def cells(self, notebook: str) -> list[Cell]:
        if notebook not in self._cells:
            try:
                content = (self._folder / f"{notebook}.ipynb").read_bytes()
                self._cells[notebook] = parse_cells(content)
            except (FileNotFoundError, NotANotebook):
                self._cells[notebook] = []
        return self._cells[notebook]

    @cached_property
    def files(self) -> dict[str, Path]:
        """The files that came with the notebooks, apart from modules."""
        notebooks = (f"{name}.ipynb" for name in self.assignment.masters)
        ours = {*self.assignment.support, *notebooks, *EXCHANGE_FILES, RESULT_FILE}
        files = list_files(self._folder).items()
        return {name: path for name, path in files if name not in ours and path.suffix != ".py"}

    def answer(self, question: Question) -> Answer:
        cells = self.cells(question.key[0])
        places = [i for i, cell in enumerate(cells) if cell.grade_id == question.answer]
        if not (places and question.answer):
            return Answer()
        place, is_task = places[0], not cells[places[0]].is_answer
        given = {cell.id: cell.source.strip() for cell in self.assignment.released[question.key[0]]}
        own = [i for i, cell in enumerate(cells) if _is_own(cell, given)]
        sections = _sections(cells, set(own))
        near = _around(cells, sections, place)
        asked = question.prompt[-1].source if question.prompt else ""
        numbers = {number for pair in SECTION_NAMED.findall(asked) for number in pair if number}
        names = set(re.findall(r"`(\w+)`", asked))
        cited = {
            index
            for index, cell in enumerate(cells[:place])
            if sections[index][1] in numbers or names and names & set(WORD.findall(cell.source))
        }
        shown = [i for i, cell in enumerate(cells) if cell.outputs and not cell.is_test]
        return Answer(
            cell=None if is_task else cells[place],
            nearby=[cells[i] for i in own if i in near],
            elsewhere=[
                cells[i] for i in own if i not in near and (is_task or not cells[i].is_code)
            ],
            evidence=[cells[i] for i in shown if i in near and i != place and i not in own],
            cited=[cells[i] for i in shown if i not in near and i in cited],
            code=[
                cell
                for cell in cells
                if cell.is_answer and cell is not cells[place]
                if is_task or cell.grade_id in names
            ],
        )

    def fingerprint(self, answer: Answer) -> str:
        """Return a digest of all that the student wrote for a question, without their name."""
        cells = answer.own if answer.cell else [*answer.own, *answer.code]
        parts = [
            f"{self.anonymous(_without_layout(cell))}{cell.attachments}{cell.outputs}"
            for cell in cells
        ]
        return digest([*parts, self._files_digest])

    def anonymous(self, text: str) -> str:
        return self._identifying.sub("STUDENT", SIGNATURE.sub(r"\1 …", text))

    @cached_property
    def _files_digest(self) -> str:
        return digest(path.read_bytes() for path in self.files.values())

    @cached_property
    def _identifying(self) -> re.Pattern[str]:
        """The student's full name and long ids. Shorter ones could be part of an answer."""
        last, _, first = self.student.name.partition(", ")
        names = {self.student.name, f"{first} {last}", f"{last} {first}"}
        known = {name.strip() for name in names if " " in name.strip()}
        known |= {key for key in self.student.keys if len(key) >= SHORTEST_ID}
        either = "|".join(map(re.escape, sorted(known, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?<!\w)(?<!\d\.)(?:{either})(?!\w)", re.IGNORECASE)


def _is_own(cell: Cell, given: dict[str, str]) -> bool:
    is_changed = cell.id in given and plain_text(cell) != given[cell.id]
    return cell.is_added or is_changed and cell.is_editable and not cell.is_answer


def _without_layout(cell: Cell) -> str:
    return plain_text(cell) if cell.is_code else " ".join(plain_text(cell).split())


def _sections(cells: list[Cell], own: set[int]) -> list[tuple[int, str]]:
    """Return, for each cell, the index of the heading above it and its section's number."""
    sections, start, number = [], 0, ""
    for index, cell in enumerate(cells):
        if cell.kind == "markdown" and not cell.is_answer and index not in own:
            for heading in HEADING.findall(FENCED.sub("", cell.source)):
                numbered = re.match(r"(\d+)[. ]", heading)
                start, number = index, numbered[1] if numbered else number
        sections.append((start, number))
    return sections


def _around(cells: list[Cell], sections: list[tuple[int, str]], place: int) -> range:
    """Return the question's section, up to the questions on either side of it."""

    def belongs(index: int) -> bool:
        return sections[index] == sections[place] and not cells[index].is_manual

    start = stop = place
    while start > 0 and belongs(start - 1):
        start -= 1
    while stop + 1 < len(cells) and belongs(stop + 1):
        stop += 1
    return range(start, stop + 1)
