"""Grading a class: what has changed is graded in parallel, and one process records it."""

import contextlib
from dataclasses import dataclass, field
from datetime import datetime

from logitlab.course.assignment import Assignment
from logitlab.course.config import refuse_unsupported
from logitlab.course.folder import Course
from logitlab.course.record import RECORD_FILE, read_record
from logitlab.gradebook.adoption import adopt_hand_marks
from logitlab.gradebook.deadlines import Deadlines, read_timestamp, settled_marks
from logitlab.gradebook.freshness import outdated
from logitlab.gradebook.marks import Marks, read_marks
from logitlab.gradebook.recording import Recorder
from logitlab.gradebook.standing import flags_of, lacks_marks
from logitlab.gradebook.structure import save_structure
from logitlab.gradebook.students import find_students
from logitlab.grading.choose_runner import open_runner, share_out
from logitlab.grading.grader import Grader
from logitlab.grading.nbgrader_settings import AutogradeSettings
from logitlab.grading.reference import check_reference
from logitlab.marking.generated import refresh_support
from logitlab.notebook.master import find_lab
from logitlab.pages.feedback.writer import copy_exchange_files, write_feedback
from logitlab.sandbox.isolation import Isolation
from logitlab.support.console import with_progress
from logitlab.support.errors import CourseError
from logitlab.support.files import write_atomically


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
    flags: dict[str, list[str]] = field(default_factory=dict)
    unmarked: set[str] = field(default_factory=set)
    """Students with a notebook that couldn't be graded, whose total would mislead."""
    failures: list[str] = field(default_factory=list)
    """Students on whom the grader itself failed."""


def grade_class(
    course: Course, name: str, chosen: list[str] | None = None, options: Options | None = None
) -> ClassResult:
    options = options or Options()
    with course.exclusively():
        course.require(name)
        refuse_unsupported(course.config, "grade")
        if find_lab(course.source(name)):
            # The visible checks that run beside a student's code must be this grader's own.
            refresh_support(course, name)
        assignment = Assignment(course, name)
        students = _students(course, name, chosen)
        Deadlines.of(course)  # A slip in these settings is better heard of before the long wait.
        outcome = ClassResult(assignment, graded=students)
        if not (options.force or options.run_all):
            outcome.graded = outdated(assignment, students, read_marks(course, name))
        if outcome.graded:
            _grade(assignment, outcome.graded, options)
        unreadable = _save_timestamps(course, name, students)
        marks, late = settled_marks(course, name)
        lateness = {student: each.note for student, each in late.items() if each.note} | unreadable

        for student in students:
            record = read_record(course, student, name)
            outcome.marks[student] = marks[student]
            reasons = flags_of(record, marks[student])
            if reasons := reasons + ([lateness[student]] if student in lateness else []):
                outcome.flags[student] = reasons
            if record and lacks_marks(record, marks[student]):
                outcome.unmarked.add(student)
            if record and not record.inputs:
                outcome.failures.append(student)
            copy_exchange_files(course.submitted(student, name), course.autograded(student, name))
        # A misspelt id in the extensions belongs to no submission, and still needs saying.
        outcome.flags |= {key: [text] for key, text in lateness.items() if key not in marks}
        write_feedback(course, name, outcome.marks)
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
    with open_runner(assignment, options.isolation) as runner:
        reference = check_reference(assignment, runner)
        adopt_hand_marks(assignment, students)
        save_structure(course, name, {n: s.recorded for n, s in assignment.stripped.items()})
        settings = AutogradeSettings(course, name)
        for student in students:
            settings.before(student)
        recorder = Recorder(course, name)
        grader = Grader(assignment, runner, reference, options.run_all)
        with contextlib.closing(share_out(runner, grader.grade, students)) as records:
            for student, record in with_progress(records, len(students), f"Grading {name}"):
                recorder.record(student, record, read_record(course, student, name))
                write_atomically(course.autograded(student, name) / RECORD_FILE, record.dump())
                settings.after(student)


def _save_timestamps(course: Course, name: str, students: list[str]) -> dict[str, str]:
    """Returns a sentence about each timestamp that can't be read."""
    timestamps: dict[str, datetime | None] = {}
    problems = {}
    for student in students:
        try:
            timestamps[student] = read_timestamp(course.submitted(student, name))
        except CourseError as error:
            timestamps[student], problems[student] = None, str(error)
    Recorder(course, name).save_timestamps(timestamps)
    return problems
