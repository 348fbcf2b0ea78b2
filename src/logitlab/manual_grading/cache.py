"""The class's answers, kept in memory and read again for each student who is regraded."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from logitlab.answers.questions import Question, read_questions
from logitlab.answers.work import StudentWork
from logitlab.course.assignment import Assignment
from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.course.people import Person
from logitlab.course.result import RESULT_FILE, SubmissionResult, read_result
from logitlab.gradebook.connection import transact
from logitlab.gradebook.students import students_in
from logitlab.gradebook.ticks import GradeRow, HandMark
from logitlab.manual_grading.similar import similar_order
from logitlab.support.errors import CourseError
from logitlab.support.files import digest


@dataclass(frozen=True, slots=True)
class WrittenAnswer:
    fingerprint: str
    text: str
    blank: bool


@dataclass(frozen=True)
class GradedWork:
    version: tuple[int, int]
    record: SubmissionResult
    written: dict[str, WrittenAnswer]
    """By question. A notebook that is missing, or that couldn't be graded, has none."""


class AnswerCache:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment, self.course, self.name = assignment, assignment.course, assignment.name
        self.questions = read_questions(assignment)
        self.by_hand = [each for each in self.questions.values() if not each.is_test]
        self.people: dict[str, Person] = {}
        self.graded: dict[str, GradedWork] = {}
        self._record_files: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._ranks: dict[str, dict[str, int]] = {}
        # The long first reading happens outside any transaction, so that nobody waits for it.
        transact(self.course, self.read_people)
        self.refresh(self.people)

    def require_graded(self) -> None:
        if not self.graded:
            raise CourseError(f"Nothing is graded yet. Run `logitlab grade {self.name}` first.")

    def read_people(self, session: Session) -> None:
        self.people = students_in(session)
        self._aliases = {self.alias(student): student for student in self.people}

    def alias(self, student: str) -> str:
        """What the page calls a student, so that its address gives no name away."""
        return digest([self.name, student])[:12]

    def student_called(self, alias: str) -> str:
        return self._aliases.get(alias, "")

    def work(self, student: str) -> StudentWork:
        return StudentWork(self.assignment, self.people[student])

    def version_of(self, student: str, question: Question) -> str:
        """A digest of the work, or "" while it is being regraded."""
        graded = self.graded.get(student)
        return graded.record.of_cell(question.key).work if graded and graded.record.inputs else ""

    def refresh(self, students: Iterable[str]) -> None:
        for student in students:
            if student not in self._record_files:
                path = self.course.autograded(student, self.name) / RESULT_FILE
                self._record_files[student] = str(path)
            try:
                status = os.stat(self._record_files[student])
            except FileNotFoundError:
                self.graded.pop(student, None)
                continue
            version = status.st_mtime_ns, status.st_ino
            if student not in self.graded or self.graded[student].version != version:
                self._read(student, version)

    def groups(
        self, session: Session, question: Question, places: dict[str, GradeRow]
    ) -> list[list[str]]:
        """Students who wrote the same and have the same mark so far, with similar answers adjacent.

        Blank answers already have their 0, and are left out.
        """
        if places.keys() - self.people.keys():
            self.read_people(session)
        self.refresh(places)
        groups: dict[tuple[str, HandMark], list[str]] = {}
        texts, name = {}, question.id
        for student in sorted(places.keys() & self.graded.keys()):
            place, written = places[student], self.graded[student].written.get(name)
            if written and (not written.blank or place.waiting or place.manual is not None):
                groups.setdefault((written.fingerprint, place.mark), []).append(student)
                texts[written.fingerprint] = written.text
        if texts.keys() - self._ranks.get(name, {}).keys():
            known = sorted(texts)
            order = similar_order([texts[each] for each in known])
            self._ranks[name] = {known[index]: rank for rank, index in enumerate(order)}
        ranks = self._ranks.get(name, {})
        return [groups[key] for key in sorted(groups, key=lambda key: ranks[key[0]])]

    def _read(self, student: str, version: tuple[int, int]) -> None:
        record = read_result(self.course, student, self.name)
        if record is None:
            self.graded.pop(student, None)
            return
        work, written = self.work(student), {}
        for question in self.by_hand:
            result = record.of_cell(question.key)
            if result.work:
                answer = work.answer(question)
                text = " ".join(cell.source for cell in answer.own)
                written[question.id] = WrittenAnswer(work.fingerprint(answer), text, result.blank)
        self.graded[student] = GradedWork(version, record, written)


_classes: dict[tuple[Path, str], tuple[list[int], AnswerCache]] = {}


def cache_for(root: Path, assignment: str) -> AnswerCache:
    """Read afresh when a master or the settings have changed."""
    version, cache = _classes.get((root, assignment), ([], None))
    if cache is None or version != _version(cache.course, assignment):
        course = Course(root)
        version, cache = _version(course, assignment), AnswerCache(Assignment(course, assignment))
        _classes[root, assignment] = version, cache
    return cache


def _version(course: Course, assignment: str) -> list[int]:
    files = [course.root / CONFIG_FILE, *sorted(course.source(assignment).glob("*.ipynb"))]
    return [file.stat().st_mtime_ns for file in files]
