"""Grading a class: what has changed is graded in parallel, and one process records it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

from sqlalchemy.orm import Session

from logitlab.course.assignment import Assignment
from logitlab.course.config import refuse_unsupported
from logitlab.course.flags import Flag
from logitlab.course.folder import Course
from logitlab.course.result import SubmissionResult
from logitlab.feedback.writer import copy_exchange_files, write_pages
from logitlab.gradebook.connection import transact
from logitlab.gradebook.late.deadlines import read_timestamp
from logitlab.gradebook.marks import Marks
from logitlab.gradebook.recording import save_result, save_timestamps
from logitlab.gradebook.status import ClassMarks, Statuses, read_statuses, save_lateness
from logitlab.gradebook.structure import save_structure, update_structure
from logitlab.gradebook.students import find_students
from logitlab.grading.container import open_grader
from logitlab.grading.nbgrader_settings import AutogradeSettings
from logitlab.grading.prepare import prepare
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.support.console import with_progress
from logitlab.support.errors import CourseError


@dataclass(frozen=True)
class Options:
    isolation: Isolation = Isolation.FULL
    force: bool = False
    run_all: bool = False
    dry_run: bool = False


@dataclass
class ClassResult:
    assignment: Assignment
    before: Statuses
    statuses: Statuses
    graded: list[str]
    warnings: list[str]
    """Those that are about no one submission."""
    dry_run: bool

    @cached_property
    def marks(self) -> dict[str, Marks]:
        return {student: each.marks for student, each in self.statuses.items() if each.marks}

    @property
    def flags(self) -> dict[str, list[Flag]]:
        return {student: each.flags for student, each in self.statuses.items() if each.flags}

    @property
    def failures(self) -> list[str]:
        """Students on whom the grader itself failed."""
        return [
            who for who, each in self.statuses.items() if each.result and not each.result.inputs
        ]


def grade_class(
    course: Course, name: str, chosen: list[str] | None = None, options: Options | None = None
) -> ClassResult:
    options = options or Options()
    with course.exclusively():
        course.require(name)
        refuse_unsupported(course.config, "grade")
        assignment, students = prepare(course, name), _students(course, name, chosen)
        before, _ = read_statuses(assignment, students)
        results = {student: each.result for student, each in before.items() if each.result}
        due = [each for each in students if options.force or options.run_all or each not in results]
        if due:
            results.update(_grade(assignment, due, options))

        def finish(session: Session) -> ClassMarks:
            if options.dry_run and due:
                update_structure(session, assignment)
                for student in due:
                    save_result(session, name, student, results[student])
            save_timestamps(session, name, _timestamps(course, name, students))
            return ClassMarks(session, course, name, students)

        marks = transact(course, finish, commit=not options.dry_run)
        statuses = marks.statuses(assignment, results)
        if not options.dry_run:
            save_lateness(course, name, statuses.values())
            for student in students:
                copy_exchange_files(
                    course.submitted(student, name), course.autograded(student, name)
                )
            write_pages(assignment, statuses.values())
    return ClassResult(assignment, before, statuses, due, marks.warnings, options.dry_run)


def _students(course: Course, name: str, chosen: list[str] | None) -> list[str]:
    chosen = chosen and find_students(course, chosen)
    students = course.students(name)
    if unknown := sorted(set(chosen or []) - set(students)):
        raise CourseError(f"There is no submission at {course.submitted(unknown[0], name)}.")
    if not students:
        raise CourseError(
            f"There are no submissions at {course.submitted('<student>', name)}. "
            "`logitlab collect` puts them there."
        )
    return sorted(set(chosen)) if chosen else students


def _grade(
    assignment: Assignment, students: list[str], options: Options
) -> Iterator[tuple[str, SubmissionResult]]:
    """Grade the students, and unless it is a dry run, store each result as it comes."""
    course, name = assignment.course, assignment.name
    settings = AutogradeSettings(course, name)
    with open_grader(assignment, options.isolation, options.run_all) as grader:
        for note in grader.notes:
            print(note, flush=True)
        if not options.dry_run:
            save_structure(assignment)
            for student in students:
                settings.before(student)
        with contextlib.closing(grader.grade_each(students)) as results:
            for student, graded in with_progress(results, len(students), f"Grading {name}"):
                if not options.dry_run:
                    # Files first: an entry made in between is then doubted, and never trusted.
                    graded.write(assignment, student)
                    save = partial(
                        save_result, assignment=name, student=student, result=graded.result
                    )
                    transact(course, save)
                    settings.after(student)
                yield student, graded.result


def _timestamps(course: Course, name: str, students: list[str]) -> dict[str, datetime | None]:
    timestamps: dict[str, datetime | None] = dict.fromkeys(students)
    for student in students:
        with contextlib.suppress(CourseError):  # Its status says so.
            timestamps[student] = read_timestamp(course.submitted(student, name))
    return timestamps
