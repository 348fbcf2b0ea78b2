"""The course's own answers as a submission, and the proof that the tests accept them."""

from collections.abc import Mapping
from dataclasses import replace

from logitlab.course.assignment import Assignment
from logitlab.grading.job import Job, Runner
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import EXPERIMENT, PICTURE, Cell
from logitlab.support.errors import CourseError


def filled_in(assignment: Assignment, notebook: str, changes: Mapping[str, str]) -> list[Cell]:
    """The released notebook with the reference answers in it, apart from `changes`."""
    answers = {**assignment.masters[notebook].answers, **changes}
    return [
        replace(cell, source=answers.get(cell.grade_id, cell.source))
        for cell in assignment.released[notebook]
    ]


def without_display(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if not {EXPERIMENT, PICTURE} & set(cell.tags)]


def check_reference(assignment: Assignment, runner: Runner) -> dict[tuple[str, str], Verdict]:
    """Each test's verdict on the reference. A test that fails it must not mark anybody."""
    verdicts = {}
    for name, master in assignment.masters.items():
        run = runner.run(Job(name, without_display(filled_in(assignment, name, {}))))
        for test in master.tests:
            verdict = verdicts[name, test.name] = run.verdicts[test.name]
            if verdict.passed and abs(verdict.score - test.points) > 1e-9:
                raise CourseError(
                    f"{master.path}: the criteria of {test.name} add up to {verdict.score:g}, "
                    f"but the cell is worth {test.points:g}, so nothing was marked."
                )
            if not verdict.passed:
                lines = [
                    f"{master.path}: the reference answer gets {verdict.score:g} of "
                    f"{test.points:g} from {test.name}, so nothing was marked.",
                    *verdict.details,
                ]
                raise CourseError("\n  ".join(lines))
    return verdicts
