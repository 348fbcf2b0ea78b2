"""Grading a class: what has changed is graded in parallel, and one process records it."""

import contextlib
from dataclasses import dataclass, field
from datetime import datetime

from logitlab.course.assignment import Assignment
from logitlab.course.config import refuse_unsupported
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.folder import Course
from logitlab.course.record import read_record
from logitlab.feedback.writer import copy_exchange_files, write_pages
from logitlab.gradebook.adoption import adopt_hand_marks
from logitlab.gradebook.freshness import outdated
from logitlab.gradebook.late.deadlines import Deadlines, read_timestamp
from logitlab.gradebook.marks import Marks, read_marks
from logitlab.gradebook.recording import Recorder
from logitlab.gradebook.standing import Standing, lacks_marks, standings_in
from logitlab.gradebook.structure import save_structure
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


@dataclass
class ClassResult:
    assignment: Assignment
    marks: dict[str, Marks] = field(default_factory=dict)
    graded: list[str] = field(default_factory=list)
    flags: dict[str, list[Flag]] = field(default_factory=dict)
    unmarked: set[str] = field(default_factory=set)
    """Students with a notebook that couldn't be graded, whose total would mislead."""
    failures: list[str] = field(default_factory=list)
    """Students on whom the grader itself failed."""

    def add(self, standing: Standing) -> None:
        student, marks, record = standing.student.id, standing.last_marks, standing.record
        assert marks
        self.marks[student] = marks
        if standing.flags:
            self.flags[student] = standing.flags
        if record and lacks_marks(record, marks):
            self.unmarked.add(student)
        if record and not record.inputs:
            self.failures.append(student)


def grade_class(
    course: Course, name: str, chosen: list[str] | None = None, options: Options | None = None
) -> ClassResult:
    options = options or Options()
    with course.exclusively():
        course.require(name)
        refuse_unsupported(course.config, "grade")
        assignment = prepare(course, name)
        students = _students(course, name, chosen)
        Deadlines.of(course)  # A slip in these settings is better heard of before the long wait.
        outcome = ClassResult(assignment, graded=students)
        if not (options.force or options.run_all):
            outcome.graded = outdated(assignment, students, read_marks(course, name))
        if outcome.graded:
            _grade(assignment, outcome.graded, options)
        _save_timestamps(course, name, students)
        for student in students:
            copy_exchange_files(course.submitted(student, name), course.autograded(student, name))
        standings, strays = standings_in(assignment, {}, students, just_graded=True)
        for standing in standings.values():
            outcome.add(standing)
        if strays:
            # A misspelt id in the extensions belongs to no submission, and still needs saying.
            outcome.flags["?"] = [Flag(FlagKind.SENTENCE, detail=note) for note in strays]
        write_pages(assignment, standings.values())
    return outcome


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


def _grade(assignment: Assignment, students: list[str], options: Options) -> None:
    course, name = assignment.course, assignment.name
    with open_grader(assignment, options.isolation, options.run_all) as grader:
        for note in grader.notes:
            print(note, flush=True)
        adopt_hand_marks(assignment, students)
        save_structure(course, name, {n: s.recorded for n, s in assignment.stripped.items()})
        settings = AutogradeSettings(course, name)
        for student in students:
            settings.before(student)
        recorder = Recorder(course, name)
        with contextlib.closing(grader.grade_each(students)) as results:
            for student, graded in with_progress(results, len(students), f"Grading {name}"):
                recorder.record(student, graded.result, read_record(course, student, name))
                graded.write(assignment, student)
                settings.after(student)


def _save_timestamps(course: Course, name: str, students: list[str]) -> None:
    timestamps: dict[str, datetime | None] = dict.fromkeys(students)
    for student in students:
        with contextlib.suppress(CourseError):  # Its standing says so.
            timestamps[student] = read_timestamp(course.submitted(student, name))
    Recorder(course, name).save_timestamps(timestamps)
