"""One student at a time, for flags and regrade requests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from logitlab.answers.questions import Question
from logitlab.answers.work import Work
from logitlab.course.receipt import read_receipt
from logitlab.gradebook.cleared_flags import flag_key, read_cleared_flags
from logitlab.gradebook.connection import transact
from logitlab.gradebook.marks import CellMark, Marks, marks_in, read_marks
from logitlab.gradebook.recording import result_for
from logitlab.gradebook.standing import lacks_marks
from logitlab.manual_grading.classwork import Classwork
from logitlab.manual_grading.entering import Sheet
from logitlab.manual_grading.views import answer_view, file_views, macros, own_cell
from logitlab.support.errors import CourseError
from logitlab.support.sheet import squash

MOST_FOUND = 50


@dataclass
class Row:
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


def find(classwork: Classwork, typed: str) -> str:
    """Those whose name or any id holds every word typed. With nothing typed, the flagged."""
    transact(classwork.course, classwork.read_people)
    classwork.refresh(classwork.people)
    if not (words := [word for word in map(squash, typed.split()) if word]):
        return macros().people("Flagged", list(_flagged(classwork)))
    people = [
        person
        for person in map(classwork.people.__getitem__, sorted(classwork.graded))
        if all(word in " ".join(map(squash, [person.name, *person.keys])) for word in words)
    ]
    people.sort(key=lambda person: typed.strip().casefold() not in person.keys)
    found = [(classwork.alias(person.id), str(person), ()) for person in people[:MOST_FOUND]]
    return macros().people("Found", found)


def _flagged(classwork: Classwork) -> Iterator[tuple[str, str, list[str]]]:
    cleared = read_cleared_flags(classwork.course, classwork.name)
    for student, marks in read_marks(classwork.course, classwork.name).items():
        if graded := classwork.graded.get(student):
            reasons = cleared.remaining(student, graded.record, _flags(classwork, student))
            if any(mark.outdated for mark in marks.cells.values()):
                reasons.append("A mark needs a second look.")
            if lacks_marks(graded.record, marks) and not reasons:
                reasons.append("A notebook has no mark.")
            if reasons:
                yield (
                    classwork.alias(student),
                    str(classwork.people[student]),
                    list(map(classwork.assignment.in_titles, reasons)),
                )


def _flags(classwork: Classwork, student: str) -> list[str]:
    receipt = read_receipt(classwork.course.submitted(student, classwork.name))
    return list(dict.fromkeys([*receipt.notes, *classwork.graded[student].record.flags]))


def student_view(classwork: Classwork, student: str) -> str:
    classwork.refresh([student])
    if student not in classwork.graded:
        raise CourseError(f"That work isn't graded. Run `logitlab grade {classwork.name}`.")
    work, record = classwork.work(student), classwork.graded[student].record

    def read(session: Session) -> tuple[Marks, list[Row]]:
        marks = marks_in(session, classwork.name, student).get(student, Marks())
        graded = [each for each in classwork.questions.values() if each.key in marks.cells]
        return marks, [_row(session, classwork, work, each, marks) for each in graded]

    marks, rows = transact(classwork.course, read)
    flags = _flags(classwork, student)
    left = read_cleared_flags(classwork.course, classwork.name).remaining(student, record, flags)
    others = [
        own_cell(work, notebook, cell)
        for notebook in classwork.assignment.masters
        for cell in work.cells(notebook)
        if cell.is_added
    ]
    return macros().student(
        classwork.alias(student),
        str(work.student),
        marks,
        [
            (flag_key(record, flag), classwork.assignment.in_titles(flag), flag not in left)
            for flag in flags
        ],
        rows,
        [*others, *file_views(work, "".join(others))],
    )


def _row(
    session: Session, classwork: Classwork, work: Work, question: Question, marks: Marks
) -> Row:
    student, sheet = work.student.id, Sheet(session, classwork, question)
    graded, place = classwork.graded[student], sheet.marks.read([student])[student]
    result = result_for(graded.record, question.key)
    if question.is_test:
        cells = [cell for cell in work.cells(question.key[0]) if cell.grade_id == question.answer]
        shown = [macros().code(cell.source, result.lines) for cell in cells if question.answer]
        checklist = result.checklist()
    else:
        shown = answer_view(work, question)["answer"]
        checklist = [
            f"{'✓' if item.id in place.mark.ticked else '✗'} {item.text}"
            for item in sheet.rubric.items
            if place.mark.finished and place.mark.points is None and not item.removed
        ]
    return Row(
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
            "students": {classwork.alias(student): classwork.version_of(student, question)},
            "mark": place.mark._asdict(),
        },
    )
