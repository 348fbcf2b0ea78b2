"""Every catalogued answer, in the isolated runner and in an ordinary kernel. The marks must agree.

A notebook holds one entry for each of its exercises, so that few kernels have to start.
"""

import sys
import tempfile
from functools import partial
from itertools import zip_longest
from pathlib import Path

from logitlab.build.release import build
from logitlab.catalogue import read_catalogue
from logitlab.course import Course
from logitlab.grade.assignment import Assignment
from logitlab.grade.choose_runner import best_isolation, open_runner
from logitlab.grade.job import Job, Runner
from logitlab.grade.kernel_runner import KernelRunner
from logitlab.grade.mend import run_and_mend
from logitlab.grade.reference import filled_in, without_display
from logitlab.parallel import in_parallel
from logitlab.starter.template import start_course


def differences(runner: Runner, kernel: Runner, jobs: list[Job], index: int) -> list[str]:
    ours, kernels = run_and_mend(runner, jobs[index])[0].verdicts, kernel.run(jobs[index]).verdicts
    return [
        f"{test}: {ours[test].score} and {kernels[test].score} {kernels[test].stopped}"
        for test in ours
        if ours[test].score != kernels[test].score
    ]


def compare(assignment: Assignment) -> None:
    jobs, entries = [], 0
    for name, lesson in assignment.lessons.items():
        catalogue = read_catalogue(assignment.course.private, lesson)
        known = catalogue.right + catalogue.mistakes
        entries += len(known)
        for row in zip_longest(*([e for e in known if e.exercise == a] for a in lesson.answers)):
            changes = {entry.exercise: entry.source for entry in row if entry}
            jobs.append(Job(name, without_display(filled_in(assignment, name, changes))))
    with open_runner(assignment, best_isolation()) as runner:
        work = partial(differences, runner, KernelRunner(assignment), jobs)
        differing = {index: tests for index, tests in in_parallel(work, range(len(jobs))) if tests}
    print(f"{assignment.name}: {entries} answers in {len(jobs)} notebooks; differing: {differing}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        start_course(Path(folder))
        course = Course(Path(folder))
        for each in sys.argv[1:] or course.assignments():
            build(course, each)
            compare(Assignment(course, each))
