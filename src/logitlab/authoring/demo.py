"""The whole trip on a small generated class."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from logitlab.authoring.generated import refresh_support
from logitlab.authoring.release import build
from logitlab.authoring.samples import generated, hand_in
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.folder import Course
from logitlab.grading.batch import Options, grade_class
from logitlab.grading.summary import print_summary
from logitlab.runners.runner import best_isolation


def run_demo(folder: Path) -> None:
    start_course(folder)
    course = Course(folder)
    print("Generated students: sample-01 is right, sample-02 partly right, sample-03 untouched.")
    # This is the slow part of a first build, and each assignment's runs in a process of its own.
    with ThreadPoolExecutor() as threads:
        list(threads.map(partial(refresh_support, course), course.assignments()))
    for name in course.assignments():
        # Grading tries the solutions anyway.
        build(course, name, trial=False)
        assignment, rng = Assignment(course, name), random.Random(0)
        hand_in(assignment, "sample-01", generated(assignment, rng, wrong=0))
        hand_in(assignment, "sample-02", generated(assignment, rng, wrong=0.35))
        hand_in(assignment, "sample-03", assignment.released)
        print_summary(grade_class(course, name, options=Options(best_isolation())))
    print(f"\nThe students' notebooks are in {course.release('.')}.")
    print(f"For a feedback page, open {course.feedback('sample-02', 'signs') / 'signs.html'}.")
