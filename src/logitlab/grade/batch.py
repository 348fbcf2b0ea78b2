"""Grading a class: what has changed is graded in parallel, and one process records it."""

import contextlib
from dataclasses import dataclass, field
from datetime import datetime

from logitlab.console import with_progress
from logitlab.course import Course
from logitlab.deadlines import Deadlines, read_timestamp, settled_marks
from logitlab.errors import CourseError
from logitlab.feedback.writer import copy_exchange_files, write_feedback
from logitlab.files import write_atomically
from logitlab.grade.assignment import Assignment
from logitlab.grade.choose_runner import open_runner
from logitlab.grade.examiner import Examiner
from logitlab.grade.record import RECORD_FILE, needs_attention, read_record
from logitlab.grade.reference import check_reference
from logitlab.grade.submission import outdated
from logitlab.gradebook.marks import Marks, read_marks
from logitlab.gradebook.recording import Recorder
from logitlab.gradebook.structure import save_structure
from logitlab.parallel import in_parallel
from logitlab.sandbox.isolation import Isolation


@dataclass(frozen=True)
class Options:
    isolation: Isolation = Isolation.FULL
    force: bool = False
    run_all: bool = False


@dataclass
class Outcome:
    marks: dict[str, Marks] = field(default_factory=dict)
    graded: list[str] = field(default_factory=list)
    attention: dict[str, list[str]] = field(default_factory=dict)
    unmarked: set[str] = field(default_factory=set)
    """Students with a notebook that couldn't be graded, whose total would mislead."""
    failures: list[str] = field(default_factory=list)
    """Students on whom the grader itself failed."""


def grade_class(
    course: Course, name: str, chosen: list[str] | None = None, options: Options | None = None
) -> Outcome:
    options = options or Options()
    with course.exclusively():
        assignment = Assignment(course, name)
        students = _students(course, name, chosen)
        Deadlines.of(course)  # A slip in these settings is better heard of before the long wait.
        outcome = Outcome(graded=students)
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
            reasons = needs_attention(record, marks[student])
            if reasons := reasons + ([lateness[student]] if student in lateness else []):
                outcome.attention[student] = reasons
            if record and record.lacks_marks(marks[student]):
                outcome.unmarked.add(student)
            if record and not record.inputs:
                outcome.failures.append(student)
            copy_exchange_files(course.submitted(student, name), course.autograded(student, name))
        # A misspelt id in the extensions belongs to no submission, and still needs saying.
        outcome.attention |= {key: [text] for key, text in lateness.items() if key not in marks}
        write_feedback(course, name, outcome.marks)
    return outcome


def _students(course: Course, name: str, chosen: list[str] | None) -> list[str]:
    excluded = course.directory.student_id_exclude.split(",")
    students = [student for student in course.students(name) if student not in excluded]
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
        save_structure(course, name, {n: s.recorded for n, s in assignment.stripped.items()})
        recorder = Recorder(course, name)
        examiner = Examiner(assignment, runner, reference, options.run_all)
        with contextlib.closing(in_parallel(examiner.grade, students)) as records:
            for student, record in with_progress(records, len(students), f"Grading {name}"):
                recorder.record(student, record, read_record(course, student, name))
                write_atomically(course.autograded(student, name) / RECORD_FILE, record.dump())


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
