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
from logitlab.gradebook.connection import read
from logitlab.gradebook.partners import read_partners
from logitlab.gradebook.students import students_in
from logitlab.gradebook.ticks import GradeRow, HandMark
from logitlab.manual_grading.similar import similar_order
from logitlab.report.copying.evidence import CopyingCase, find_copying
from logitlab.support.errors import CourseError
from logitlab.support.files import digest


@dataclass(frozen=True, slots=True)
class WrittenAnswer:
    fingerprint: str
    text: str
    blank: bool


@dataclass(frozen=True)
class GradedWork:
    file_version: tuple[int, int]
    result: SubmissionResult
    written: dict[str, WrittenAnswer]
    """By question. A notebook that is missing, or that couldn't be graded, has none."""


class AnswerCache:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment, self.course, self.name = assignment, assignment.course, assignment.name
        self.questions = read_questions(assignment)
        self.by_hand = [each for each in self.questions.values() if not each.is_test]
        self.people: dict[str, Person] = {}
        self.graded: dict[str, GradedWork] = {}
        self._result_files: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._ranks: dict[str, dict[str, int]] = {}
        self._alike: tuple[object, list[CopyingCase]] = None, []
        # The long first reading happens outside any transaction, so that nobody waits for it.
        self.refresh_all()

    def require_graded(self) -> None:
        if not self.graded:
            raise CourseError(f"Nothing is graded yet. Run `logitlab grade {self.name}` first.")

    def alias(self, student: str) -> str:
        """Return what pages call a student, which gives no name away."""
        return digest([self.name, student])[:12]

    def student_called(self, alias: str) -> str:
        return self._aliases.get(alias, "")

    def work(self, student: str) -> StudentWork:
        return StudentWork(self.assignment, self.people[student])

    def version_of(self, student: str, question: Question) -> str:
        """Return the digest of the answer that is in autograded/, and so on the page."""
        graded = self.graded.get(student)
        return graded.result.of_cell(question.key).work if graded else ""

    def refresh_all(self) -> None:
        read(self.course, self._read_people)
        self.refresh(self.people)

    def refresh(self, students: Iterable[str]) -> None:
        for student in students:
            if student not in self._result_files:
                path = self.course.autograded(student, self.name) / RESULT_FILE
                self._result_files[student] = str(path)
            try:
                status = os.stat(self._result_files[student])
            except FileNotFoundError:
                self.graded.pop(student, None)
                continue
            version = status.st_mtime_ns, status.st_ino
            if student not in self.graded or self.graded[student].file_version != version:
                self._read(student, version)

    def groups(
        self, session: Session, question: Question, rows: dict[str, GradeRow]
    ) -> list[list[str]]:
        """Group students who wrote the same and have the same mark, with similar groups adjacent.

        Blank answers already have their 0, and are left out.
        """
        if rows.keys() - self.people.keys():
            self._read_people(session)
        self.refresh(rows)
        groups: dict[tuple[str, HandMark], list[str]] = {}
        texts, name = {}, question.id
        for student in sorted(rows.keys() & self.graded.keys()):
            row, written = rows[student], self.graded[student].written.get(name)
            if written and (not written.blank or row.waiting or row.manual is not None):
                groups.setdefault((written.fingerprint, row.mark), []).append(student)
                texts[written.fingerprint] = written.text
        if texts.keys() - self._ranks.get(name, {}).keys():
            known = sorted(texts)
            order = similar_order([texts[each] for each in known])
            self._ranks[name] = {known[index]: rank for rank, index in enumerate(order)}
        ranks = self._ranks.get(name, {})
        return [groups[key] for key in sorted(groups, key=lambda key: ranks[key[0]])]

    def alike(self) -> list[CopyingCase]:
        """Return the work that is alike, comparing the class again only if it has changed."""
        self.refresh_all()
        versions = {student: each.file_version for student, each in self.graded.items()}
        compared = versions, read_partners(self.course, self.name)
        if compared != self._alike[0]:
            people = [self.people[student] for student in sorted(self.graded)]
            self._alike = compared, find_copying(self.assignment, self.by_hand, people)
        return self._alike[1]

    def _read_people(self, session: Session) -> None:
        submitted = {student: Person(student) for student in self.course.students(self.name)}
        self.people = submitted | students_in(session)
        self._aliases = {self.alias(student): student for student in self.people}

    def _read(self, student: str, version: tuple[int, int]) -> None:
        result = read_result(self.course, student, self.name)
        if result is None:
            self.graded.pop(student, None)
            return
        work, written = self.work(student), {}
        for question in self.by_hand:
            if (own := result.of_cell(question.key)).work:
                answer = work.answer(question)
                text = " ".join(cell.source for cell in answer.own)
                written[question.id] = WrittenAnswer(work.fingerprint(answer), text, own.blank)
        self.graded[student] = GradedWork(version, result, written)


_caches: dict[tuple[Path, str], tuple[list[int], AnswerCache]] = {}


def cache_for(root: Path, assignment: str) -> AnswerCache:
    """Return the assignment's cache, made afresh if a master or the settings have changed."""
    times, cache = _caches.get((root, assignment), ([], None))
    if cache is None or times != _change_times(cache.course, assignment):
        course = Course(root)
        times = _change_times(course, assignment)
        cache = AnswerCache(Assignment(course, assignment))
        _caches[root, assignment] = times, cache
    return cache


def _change_times(course: Course, assignment: str) -> list[int]:
    files = [*course.root.glob(CONFIG_FILE), *sorted(course.source(assignment).glob("*.ipynb"))]
    return [file.stat().st_mtime_ns for file in files]
