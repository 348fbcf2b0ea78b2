"""One student at a time, for flags and regrade requests."""

import unicodedata
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from logitlab.answers.questions import Question
from logitlab.answers.work import StudentWork
from logitlab.course.assignment import Assignment
from logitlab.course.result import CellResult
from logitlab.gradebook.connection import read
from logitlab.gradebook.marks import CellMark, Marks
from logitlab.gradebook.status import Statuses, read_statuses
from logitlab.manual_grading.cache import AnswerCache
from logitlab.manual_grading.editor import QuestionEditor
from logitlab.manual_grading.views import answer_view, file_views, macros, own_cell, plots
from logitlab.render.cells import code_html
from logitlab.support.errors import CourseError
from logitlab.support.sheet import squash

MOST_FOUND = 50
# Unicode has no way to take the stroke off these.
STROKED = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe"})


@dataclass
class ExerciseRow:
    question: Question
    mark: CellMark
    comment: str
    work: list[str]
    checklist: list[str]
    reason: str
    is_written: bool
    sent: dict[str, Any]
    """What an override sends back, to show which mark and which work it replaces."""

    @property
    def is_open(self) -> bool:
        lost = (self.mark.score or 0) < self.question.points and self.question.is_test
        return lost or self.mark.outdated


def find(cache: AnswerCache, typed: str) -> str:
    """List those whose name or any id holds every word typed, or the flagged if none is."""
    if not (words := [word for word in map(_folded, typed.split()) if word]):
        flagged = [
            (cache.alias(student), each.student, list(map(cache.assignment.describe, each.flags)))
            for student, each in _statuses(cache).items()
            if each.flags
        ]
        return macros().people("Flagged", flagged)
    cache.refresh_all()
    people = [
        person
        for person in map(cache.people.__getitem__, sorted(cache.graded))
        if all(word in " ".join(map(_folded, [person.name, *person.keys])) for word in words)
    ]
    people.sort(key=lambda person: typed.strip().casefold() not in person.keys)
    return macros().people("Found", [(cache.alias(p.id), p, ()) for p in people[:MOST_FOUND]])


def _folded(text: str) -> str:
    """Return the letters and digits, without case or accents."""
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(STROKED)
    return squash("".join(each for each in letters if not unicodedata.combining(each)))


def _statuses(cache: AnswerCache, chosen: list[str] | None = None) -> Statuses:
    # The cached assignment wouldn't notice that its data has changed since grading.
    return read_statuses(Assignment(cache.course, cache.name), chosen)[0]


def student_view(cache: AnswerCache, student: str) -> str:
    if not (status := _statuses(cache, [student]).get(student)):
        raise CourseError(f"{cache.people[student]} has handed in nothing for {cache.name}.")
    work, marks = cache.work(student), status.last_marks or Marks()
    graded = [each for each in cache.questions.values() if each.key in marks.cells]
    rows = read(cache.course, lambda s: [_row(s, cache, work, each, marks) for each in graded])
    flags = [
        (status.flag_key(flag), cache.assignment.describe(flag), flag in status.cleared)
        for flag in (*status.flags, *status.cleared)
    ]
    cells = [(name, cell) for name in cache.assignment.masters for cell in work.cells(name)]
    added = [own_cell(work, notebook, cell) for notebook, cell in cells if cell.is_added]
    drawn = [plot for _, cell in cells if not cell.is_added for plot in plots(work, cell)]
    others = [*added, *file_views(work, "".join(added))]
    return macros().student(cache.alias(student), status, flags, rows, drawn, others)


def alike_view(cache: AnswerCache, student: str) -> str:
    cases = [case for case in cache.alike() if student in (case.student, case.other)]
    return macros().alike(cases, cache)


def _row(
    session: Session, cache: AnswerCache, work: StudentWork, question: Question, marks: Marks
) -> ExerciseRow:
    student, editor = work.student.id, QuestionEditor(session, cache.name, question)
    graded, mark = cache.graded.get(student), editor.marks.read([student])[student].mark
    result = graded.result.of_cell(question.key) if graded else CellResult(*question.key, None)
    shown: list[str]
    if question.is_test:
        cells = [cell for cell in work.cells(question.key[0]) if cell.grade_id == question.answer]
        shown = [code_html(cell.source, tuple(result.lines)) for cell in cells if question.answer]
        checklist = result.checklist()
    else:
        shown = answer_view(work, question)["answer"]
        checklist = [
            f"{'✓' if item.id in mark.ticked else '✗'} {item.text}"
            for item in editor.rubric.items
            if mark.finished and mark.points is None and not item.removed
        ]
    return ExerciseRow(
        question,
        marks.cells[question.key],
        mark.comment,
        shown,
        checklist,
        result.hint,
        is_written=bool(graded and question.id in graded.written),
        sent={
            "question": question.id,
            "students": {cache.alias(student): result.work},
            "mark": mark._asdict(),
        },
    )
