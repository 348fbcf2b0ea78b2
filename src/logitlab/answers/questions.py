"""What a marker needs to know of each cell that carries points, read from the masters."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

from nbgrader.preprocessors import ClearMarkScheme

from logitlab.answers.scheme import TITLE, Scheme, read_scheme
from logitlab.course.assignment import Assignment
from logitlab.gradebook.marks import CellKey
from logitlab.notebook.cells import Cell
from logitlab.notebook.master import Master

CONTEXT_CELLS = 3


@dataclass(frozen=True)
class Question:
    key: CellKey
    title: str
    points: float
    prompt: list[Cell]
    """The text that asks it comes last, after some of the text that leads up to it."""
    model: Cell | None
    scheme: Scheme
    answer: str
    """The grade id of the cell that holds the student's work."""
    is_test: bool = False

    @property
    def id(self) -> str:
        return "/".join(self.key)


def read_questions(assignment: Assignment) -> dict[str, Question]:
    """Written questions, tasks and tests by id, in the notebooks' order."""
    questions = []
    for name, master in assignment.masters.items():
        tests = {test.name: test for test in master.tests}
        for cell in master.cells:
            if cell.is_manual:
                questions.append(_by_hand(assignment, master, cell))
            elif test := tests.get(cell.grade_id):
                key, title, scheme = (name, test.name), master.titles[test.name], Scheme([], "")
                questions.append(
                    Question(key, title, test.points, [], None, scheme, test.answer, is_test=True)
                )
    return {question.id: question for question in questions}


def scheme_region(assignment: Assignment) -> re.Pattern[str]:
    settings = ClearMarkScheme(config=assignment.course.config)
    begin = re.escape(settings.begin_mark_scheme_delimeter)
    end = re.escape(settings.end_mark_scheme_delimeter)
    return re.compile(rf"^[^\n]*{begin}[^\n]*\n(.*?)^[^\n]*{end}[^\n]*", re.DOTALL | re.MULTILINE)


def _by_hand(assignment: Assignment, master: Master, cell: Cell) -> Question:
    region = scheme_region(assignment)
    text, schemes = region.sub("", cell.source), region.findall(cell.source)
    if cell.is_code:
        schemes = [re.sub(r"(?m)^\s*#+ ?", "", scheme) for scheme in schemes]
    text = master.solution.sub(lambda found: found[1], re.sub(r"(?m)^[ \t#=]*(?=BEGIN)", "", text))
    if not cell.is_code:
        text, *titled = TITLE.split(text, maxsplit=1)
        schemes += titled
    scheme = read_scheme("\n\n".join(TITLE.sub("", each) for each in schemes))
    # The question is shown as students saw it, with its points filled in.
    released = assignment.released[master.name]
    index = [each.grade_id for each in released].index(cell.grade_id)
    earlier = takewhile(lambda each: not each.is_manual, reversed(released[:index]))
    texts = [each for each in earlier if each.kind == "markdown" and not each.is_answer]
    prompt = texts[:CONTEXT_CELLS][::-1]
    return Question(
        key=(master.name, cell.grade_id),
        title=master.titles[cell.grade_id],
        points=cell.points,
        prompt=prompt if cell.is_answer else [*prompt, released[index]],
        model=replace(cell, source=text.strip("\n")) if cell.is_answer else None,
        # A plain scheme may offer more than its points, as in "any two of these".
        scheme=scheme if assignment.is_plain else scheme.out_of(cell.points),
        answer=cell.grade_id,
    )
