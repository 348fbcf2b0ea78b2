"""One student at a time, for flags and regrade requests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from logitlab.answers.questions import Question
from logitlab.answers.work import StudentWork
from logitlab.gradebook.connection import read, transact
from logitlab.gradebook.marks import CellMark, Marks
from logitlab.gradebook.status import Stage, read_statuses
from logitlab.manual_grading.cache import AnswerCache
from logitlab.manual_grading.editor import QuestionEditor
from logitlab.manual_grading.views import answer_view, file_views, macros, own_cell
from logitlab.render.cells import code_html
from logitlab.support.errors import CourseError
from logitlab.support.sheet import squash

MOST_FOUND = 50


@dataclass
class ExerciseRow:
    question: Question
    mark: CellMark
    marker: str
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
    """Those whose name or any id holds every word typed. With nothing typed, the flagged."""
    transact(cache.course, cache.read_people)
    cache.refresh(cache.people)
    if not (words := [word for word in map(squash, typed.split()) if word]):
        return macros().people("Flagged", list(_flagged(cache)))
    people = [
        person
        for person in map(cache.people.__getitem__, sorted(cache.graded))
        if all(word in " ".join(map(squash, [person.name, *person.keys])) for word in words)
    ]
    people.sort(key=lambda person: typed.strip().casefold() not in person.keys)
    found = [(cache.alias(person.id), str(person), ()) for person in people[:MOST_FOUND]]
    return macros().people("Found", found)


def _flagged(cache: AnswerCache) -> Iterator[tuple[str, str, list[str]]]:
    for student, status in read_statuses(cache.assignment)[0].items():
        reasons = list(map(cache.assignment.describe, status.flags))
        if status.stage is Stage.UNGRADABLE and not reasons:
            reasons.append("A notebook has no mark.")
        if reasons and student in cache.graded:
            yield cache.alias(student), str(status.student), reasons


def student_view(cache: AnswerCache, student: str) -> str:
    cache.refresh([student])
    if student not in cache.graded:
        raise CourseError(f"That work isn't graded. Run `logitlab grade {cache.name}`.")
    work, status = cache.work(student), read_statuses(cache.assignment, [student])[0][student]
    marks = status.last_marks or Marks()
    graded = [each for each in cache.questions.values() if each.key in marks.cells]
    rows = read(cache.course, lambda s: [_row(s, cache, work, each, marks) for each in graded])
    others = [
        own_cell(work, notebook, cell)
        for notebook in cache.assignment.masters
        for cell in work.cells(notebook)
        if cell.is_added
    ]
    return macros().student(
        cache.alias(student),
        str(work.student),
        marks,
        [
            (status.flag_key(flag), cache.assignment.describe(flag), flag in status.cleared)
            for flag in (*status.flags, *status.cleared)
        ],
        rows,
        [*others, *file_views(work, "".join(others))],
    )


def _row(
    session: Session, cache: AnswerCache, work: StudentWork, question: Question, marks: Marks
) -> ExerciseRow:
    student, editor = work.student.id, QuestionEditor(session, cache, question)
    graded, place = cache.graded[student], editor.marks.read([student])[student]
    result = graded.record.of_cell(question.key)
    if question.is_test:
        cells = [cell for cell in work.cells(question.key[0]) if cell.grade_id == question.answer]
        shown = [code_html(cell.source, tuple(result.lines)) for cell in cells if question.answer]
        checklist = result.checklist()
    else:
        shown = answer_view(work, question)["answer"]
        checklist = [
            f"{'✓' if item.id in place.mark.ticked else '✗'} {item.text}"
            for item in editor.rubric.items
            if place.mark.finished and place.mark.points is None and not item.removed
        ]
    return ExerciseRow(
        question,
        marks.cells[question.key],
        place.marker,
        place.mark.comment,
        shown,
        checklist,
        result.hint,
        is_written=question.id in graded.written,
        sent={
            "question": question.id,
            "students": {cache.alias(student): cache.version_of(student, question)},
            "mark": place.mark._asdict(),
        },
    )
