"""The course's own answers as a submission, and the proof that the tests accept them."""

import builtins
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile

from logitlab.checks.names import globals_read
from logitlab.course.assignment import Assignment
from logitlab.marking.asserts import excuse_last_value
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import EXPERIMENT, PICTURE, Cell, dump_cells
from logitlab.notebook.master import Master
from logitlab.runners.job import Job, Run, Runner
from logitlab.support.errors import CourseError

HIDDEN_GLOBALS = {"np", *vars(builtins)}
OUTSIDE = re.compile(r"^(?:FileNotFound|Permission)Error\b.*: '(?:/|~|\.\./)")
NOT_ON_THIS_MACHINE = re.compile(
    rf"^[\w.]*(?:ModuleNotFound|URL|Connection)Error\b|{OUTSIDE.pattern}"
)
SHARE_IT = (
    "\nIsolated code sees only its assignment's folder. Put the file there, or give its folder's "
    "full path in c.SharedData.folders and in the notebook."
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


def reference_job(assignment: Assignment, notebook: str) -> Job:
    if not assignment.is_plain:
        return Job(notebook, without_display(filled_in(assignment, notebook, {})))
    solved = {
        f"{name}.ipynb": dump_cells(filled_in(assignment, name, {}), master.kernelspec)
        for name, master in assignment.masters.items()
    }
    return Job(notebook, filled_in(assignment, notebook, {}), solved)


def reference_runs(assignment: Assignment, run: Callable[[Job], Run]) -> Iterator[tuple[Job, Run]]:
    """Each notebook in turn. As under nbgrader, it finds the files that earlier ones wrote."""
    written: dict[str, bytes] = {}
    for name in assignment.masters:
        job = reference_job(assignment, name)
        job.deps |= written
        result = run(job)
        written |= result.files()
        yield job, result


def check_reference(assignment: Assignment, runner: Runner) -> dict[tuple[str, str], Verdict]:
    """Each test's verdict on the reference. A test that is at fault must not mark anybody."""
    verdicts: dict[tuple[str, str], Verdict] = {}
    for master in assignment.masters.values():
        _refuse_unknown_names(master)
    for job, run in reference_runs(assignment, partial(_run, runner)):
        name, master = job.notebook, assignment.masters[job.notebook]
        verdicts |= {(name, test): verdict for test, verdict in run.verdicts.items()}
        for test in master.tests:
            verdict = run.verdicts[test.name]
            excuse_last_value(verdict, verdict, test.points)
            causes = [] if verdict.passed or test.code else _missing(job, run, test.name)
            # A plain master may lack a solution, so there a failure alone is only flagged.
            if not verdict.passed and (test.code or causes):
                cause = "".join(f": {brief(each)}" for each in (causes or verdict.details)[:1])
                raise CourseError(
                    f"{master.path.name}, cell {test.name}: the reference answer gets "
                    f"{verdict.score:g} of {test.points:g}{cause}"
                    + (SHARE_IT if causes and OUTSIDE.search(causes[0]) else "")
                )
    return verdicts


def brief(cause: str) -> str:
    """The end of a traceback, short enough for the formgrader's dialog to show it whole."""
    lines = cause.strip().split("\n")
    line = next((each for each in reversed(lines) if re.match(r"[\w.]+Error\b", each)), lines[0])
    return line if len(line) <= 90 else f"{line[:89]}…"


def _run(runner: Runner, job: Job) -> Run:
    """A hidden part runs in this process, where its own faults would end in a traceback."""
    try:
        return runner.run(job)
    except Exception as error:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        hidden = [frame for frame in frames if frame.f_globals.get("__name__") == "hidden"]
        if not hidden:
            raise
        cause = (
            error if isinstance(error, CourseError) else brief(f"{type(error).__name__}: {error}")
        )
        raise CourseError(f"{hidden[0].f_code.co_filename}: {cause}") from None


def _refuse_unknown_names(master: Master) -> None:
    """Some lines of a hidden part run only for a wrong answer, so the reference can't try them."""
    for test in master.tests:
        if unknown := test.code and sorted(globals_read(test.code) - HIDDEN_GLOBALS):
            raise CourseError(
                f"{master.path.name}, cell {test.name}: NameError: the hidden part uses "
                f"{unknown[0]!r} and doesn't define it."
            )


def _missing(job: Job, run: Run, test: str) -> list[str]:
    """The first error that would fail every student alike, through no fault of theirs."""
    above = takewhile(lambda cell: cell.grade_id != test, job.cells)
    outputs = [output for cell in above for output in run.outputs.get(cell.id, [])]
    own = "\n".join(run.verdicts[test].details).splitlines()
    # Only a name that is missing can be the doing of a cell above.
    earlier = any(line.startswith("NameError") for line in own)
    lines = [line for output in outputs if earlier for line in output.get("traceback", [])]
    return [line for line in [*own, *lines] if NOT_ON_THIS_MACHINE.search(line)][:1]
