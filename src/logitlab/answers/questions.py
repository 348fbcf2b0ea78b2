"""What a marker needs to know of each cell that carries points, read from the masters."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

from nbgrader.preprocessors import ClearMarkScheme

from logitlab.course.assignment import Assignment
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.rubrics import Item, scaled
from logitlab.notebook.cells import Cell
from logitlab.notebook.master import Master
from logitlab.support.files import digest

CONTEXT_CELLS = 3
TITLE = re.compile(r"^(?:\*\*|#+ +)Mark(?:ing)? scheme[.:]?(?:\*\*)?[.:]?", re.I | re.M)
BULLET = r"(?:[-*+]|\d+[.)])[ \t]+"
NUMBER = r"(?P<points>[-−+]?(?:\d+(?:[.,]\d+)?|\.\d+|½))"
UNIT = r"(?:points?|pts?|marks?)\b\.?"
# A line's points come first ("1: …", "2 points for …", "[1] …") or last ("… (1 point)").
FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"\**[(\[]{NUMBER} *(?:{UNIT})?[)\]]\**:? +(?P<text>.+)",
        rf"\**{NUMBER}(?: *{UNIT}\**(?: *[:–—-]| +for\b| +if\b)?|\**:|\** +for\b)\** +(?P<text>.+)",
        rf"(?P<text>.+?):? +[(\[]{NUMBER} *{UNIT}[)\]]\.?",
        rf"(?P<text>.+?)(?::| [–—-]) +{NUMBER} *{UNIT}",
    )
]
# An item is shown as typed, so Markdown's asterisks would show.
EMPHASIS = re.compile(r"(?<!\S)(\*\*?)(\w[^*]*\S|\w)\1(?![\w*])")
PART = re.compile(r"(?:[,;] *(?:and )?)?(.+?) \((\d+(?:\.\d+)?)\)\.?")


@dataclass(frozen=True)
class Scheme:
    items: list[Item]
    notes: str
    """What is left: advice to the marker, and lines that carry no points."""

    @property
    def digest(self) -> str:
        return digest(item.id for item in self.items)

    def out_of(self, points: float) -> "Scheme":
        offered = sum(item.points for item in self.items if item.points > 0)
        return Scheme(scaled(self.items, offered, points), self.notes)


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

    @property
    def exercise(self) -> CellKey:
        """The answer that it marks, which several tests may share, or else the cell itself."""
        return self.key[0], self.answer or self.key[1]


def read_questions(assignment: Assignment) -> dict[str, Question]:
    """Return the written questions, tasks and tests by id, in the notebooks' order."""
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


def read_scheme(text: str) -> Scheme:
    lines: list[tuple[str, float]] = []
    notes = []
    for entry in _entries(text):
        line = " ".join(re.sub(rf"^\s*{BULLET}", "", entry).split())
        if found := next(filter(None, (form.fullmatch(line) for form in FORMS)), None):
            number = found["points"].replace("−", "-").replace(",", ".").replace("½", ".5")
            lines += _parts(found["text"], float(number))
        else:
            notes.append(entry)
    items = [
        Item(digest([str(place), words, str(points)])[:12], EMPHASIS.sub(r"\2", words), points)
        for place, (words, points) in enumerate(lines)
    ]
    return Scheme(items, "\n\n".join(notes))


def _entries(text: str) -> list[str]:
    """Split a scheme into paragraphs and list lines, with their wrapped continuations."""
    starts = rf"\n\s*\n|\n(?=[ \t]*{BULLET})|\n(?=(?:\d[\d.]* *{UNIT}|\d[\d.]*:))"
    return [entry.strip() for entry in re.split(starts, text) if entry.strip()]


def _parts(text: str, points: float) -> list[tuple[str, float]]:
    """Split a line such as "this (0.5), and that (0.5)" into its items."""
    parts = [(words.strip(), float(share)) for words, share in PART.findall(text)]
    is_whole = not PART.sub("", text).strip() and sum(share for _, share in parts) == points
    return parts if parts and is_whole else [(text, points)]
