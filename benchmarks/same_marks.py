"""Every catalogued answer, in the isolated runner and in an ordinary kernel. The marks must agree.

A notebook holds one entry for each of its exercises, so that few kernels have to start.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from logitlab.authoring.release import build
from logitlab.authoring.template import start_course
from logitlab.course.assignment import Assignment
from logitlab.course.catalogue import read_catalogue
from logitlab.course.folder import Course
from logitlab.grading.reference import filled_in, without_display
from logitlab.runners.job import Job
from logitlab.runners.runner import Runner, best_isolation, open_runner
from logitlab.support.parallel import in_parallel


def differences(runner: Runner, jobs: list[Job], index: int) -> list[str]:
    ours = runner.run(jobs[index]).verdicts
    kernels = runner.run(replace(jobs[index], in_kernel=True)).verdicts
    return [
        f"{test}: {ours[test].score} and {kernels[test].score} {kernels[test].stopped}"
        for test in ours
        if ours[test].score != kernels[test].score
    ]


def compare(assignment: Assignment) -> None:
    jobs, entries = [], 0
    for name, master in assignment.masters.items():
        catalogue = read_catalogue(assignment.course.private, master)
        known = catalogue.right + catalogue.mistakes
        entries += len(known)
        for row in zip_longest(*([e for e in known if e.exercise == a] for a in master.answers)):
            changes = {entry.exercise: entry.source for entry in row if entry}
            jobs.append(Job(name, without_display(filled_in(assignment, name, changes))))
    with open_runner(assignment, best_isolation()) as runner:
        work = partial(differences, runner, jobs)
        differing = {index: tests for index, tests in in_parallel(work, range(len(jobs))) if tests}
    print(f"{assignment.name}: {entries} answers in {len(jobs)} notebooks; differing: {differing}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        start_course(Path(folder))
        course = Course(Path(folder))
        for each in sys.argv[1:] or course.assignments():
            build(course, each)
            compare(Assignment(course, each))
