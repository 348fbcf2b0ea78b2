"""The course's own answers as a submission, and the proof that the tests accept them."""

import re
from collections.abc import Mapping
from dataclasses import replace

from logitlab.course.assignment import Assignment
from logitlab.grading.job import Job, Run, Runner
from logitlab.marking.asserts import excuse_last_value
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import EXPERIMENT, PICTURE, Cell
from logitlab.support.errors import CourseError

NOT_ON_THIS_MACHINE = re.compile(
    r"^[\w.]*(?:ModuleNotFound|Import|FileNotFound|Permission|URL|Connection)Error\b"
)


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
    """Each test's verdict on the reference. A test that is at fault must not mark anybody."""
    verdicts: dict[tuple[str, str], Verdict] = {}
    for name, master in assignment.masters.items():
        cells = filled_in(assignment, name, {})
        run = runner.run(Job(name, cells if assignment.is_plain else without_display(cells)))
        verdicts |= {(name, test): verdict for test, verdict in run.verdicts.items()}
        for test in master.tests:
            verdict = run.verdicts[test.name]
            excuse_last_value(verdict, verdict, test.points)
            if test.code and verdict.passed and abs(verdict.score - test.points) > 1e-9:
                raise CourseError(
                    f"{master.path}: the criteria of {test.name} add up to {verdict.score:g}, "
                    f"but the cell is worth {test.points:g}, so nothing was marked."
                )
            causes = [] if verdict.passed or test.code else _missing(run, verdict)
            # A plain master may lack a solution, so there a failure alone is only flagged.
            if not verdict.passed and (test.code or causes):
                lines = [
                    f"{master.path}: the reference answer gets {verdict.score:g} of "
                    f"{test.points:g} from {test.name}, so nothing was marked.",
                    *(causes or verdict.details),
                ]
                raise CourseError("\n  ".join(lines))
    return verdicts


def _missing(run: Run, verdict: Verdict) -> list[str]:
    """The first error that would fail every student alike, through no fault of theirs."""
    errors = [
        line for each in run.outputs.values() for o in each for line in o.get("traceback", [])
    ]
    lines = "\n".join([*errors, *verdict.details]).splitlines()
    return [line for line in lines if NOT_ON_THIS_MACHINE.search(line)][:1]
