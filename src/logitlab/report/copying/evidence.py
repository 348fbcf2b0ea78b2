"""Gathering a class's evidence, as texts to show side by side."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from logitlab.answers.questions import Question
from logitlab.answers.work import StudentWork, plain_text
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import read_catalogue
from logitlab.course.people import Person
from logitlab.gradebook.entries import CellKey
from logitlab.gradebook.partners import read_partners
from logitlab.report.copying import traces
from logitlab.report.copying.likeness import Match, alike_code, alike_prose
from logitlab.report.copying.passages import Given, Passage

Pieces = list[tuple[str, bool]]
Answers = dict[CellKey, dict[str, Passage]]
LONGEST_ANSWER = 20_000


@dataclass(frozen=True)
class Comparison:
    title: str
    theirs: Pieces
    other: Pieces
    is_code: bool
    answer: CellKey | None = None


@dataclass(frozen=True)
class CopyingCase:
    student: str
    other: str | None
    """None for the instructor's version."""
    comparisons: list[Comparison]


def find_copying(
    assignment: Assignment, questions: list[Question], people: list[Person]
) -> list[CopyingCase]:
    cases: dict[tuple[str, str | None], list[Comparison]] = defaultdict(list)
    known = traces.traces_of(assignment, questions)
    for person in people:
        for what, (source, trace) in traces.found_in(assignment, person.id, known).items():
            sides = traces.pieces(source, trace), traces.pieces(trace.master, trace)
            cases[person.id, None].append(Comparison(f"The master’s {what}", *sides, True))

    answers = _answers(assignment, questions, people)
    models = {each.key: _model(each) for each in questions}
    for key, match in _matches(assignment, answers, models):
        student, other = match.student, match.other
        if other and other < student:
            student, other = other, student
        ours, theirs = answers[key][student], answers[key][other] if other else models[key]
        title = f"{assignment.masters[key[0]].titles[key[1]]}: {match.share:.0%} alike"
        sides = ours.pieces(match.shared), theirs.pieces(match.shared)
        cases[student, other].append(Comparison(title, *sides, ours.is_code, key))
    found = [CopyingCase(*pair, comparisons) for pair, comparisons in cases.items()]
    return sorted(found, key=lambda case: (-len(case.comparisons), case.student, case.other or ""))


def _model(question: Question) -> Passage:
    return Passage(question.model.source if question.model else "")


def _answers(assignment: Assignment, questions: list[Question], people: list[Person]) -> Answers:
    answers: Answers = defaultdict(dict)
    # Students who wrote the same share one passage, which is then read only once.
    passage = cache(lambda text, is_code: Passage(text[:LONGEST_ANSWER], is_code))
    for person in people:
        work = StudentWork(assignment, person)
        for name, master in assignment.masters.items():
            for cell in work.cells(name):
                if cell.grade_id in master.answers:
                    answers[name, cell.grade_id][person.id] = passage(cell.source, True)
        for question in questions:
            answer = work.answer(question)
            if not (answer.cell and answer.cell.is_code):
                cells = [*filter(None, [answer.cell]), *answer.nearby]
                text = "\n\n".join(plain_text(cell) for cell in cells if not cell.is_code)
                answers[question.key][person.id] = passage(text, False)
    return answers


def _matches(
    assignment: Assignment, answers: Answers, models: dict[CellKey, Passage]
) -> Iterator[tuple[CellKey, Match]]:
    teams = read_partners(assignment.course, assignment.name)
    for name, master in assignment.masters.items():
        released = assignment.released[name]
        usual = [*master.answers.values(), *(cell.source for cell in released if cell.is_code)]
        if not assignment.is_plain:
            catalogue = read_catalogue(assignment.course.private, master)
            usual += [entry.source for entry in (*catalogue.right, *catalogue.mistakes)]
        known = frozenset().union(*(Passage(source, is_code=True).runs for source in usual))
        given = Given(cell.source for cell in released)
        for key in (key for key in answers if key[0] == name):
            if key[1] in master.answers:
                matches = alike_code(answers[key], known, teams)
            else:
                matches = alike_prose(answers[key], models[key], given, teams)
            yield from ((key, match) for match in matches)
