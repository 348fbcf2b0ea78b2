"""The course's own answers as a submission, and the proof that the tests accept them."""

import builtins
import contextlib
import re
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile

from logitlab.checks.names import globals_read
from logitlab.course.assignment import Assignment
from logitlab.notebook.cells import EXPERIMENT, PICTURE, Cell, dump_cells
from logitlab.notebook.master import Master
from logitlab.runners.job import Abandoned, Job, Run
from logitlab.runners.runner import Runner
from logitlab.runners.sandbox.isolation import NoKernel
from logitlab.support.errors import CourseError

MOST_QUOTED = 400
HIDDEN_GLOBALS = {"np", *vars(builtins)}
OUTSIDE = re.compile(r"^(?:FileNotFound|Permission)Error\b.*: '(?:/|~|\.\./)")
NOT_ON_THIS_MACHINE = re.compile(
    rf"^[\w.]*(?:ModuleNotFound|URL|Connection)Error\b|{OUTSIDE.pattern}"
)
SHARE_IT = (
    "\nIsolated code sees only its assignment's folder. Put the file there, or give its folder's "
    "full path in c.SharedData.folders and in the notebook."
)


@dataclass
class Reference:
    """How the course's own answers ran, which shows how to run a student's."""

    jobs: dict[str, Job] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    kernel_reasons: dict[str, str] = field(default_factory=dict)
    """Why a notebook is run in a kernel for everyone."""

    def job(self, notebook: str, cells: list[Cell], deps: dict[str, bytes]) -> Job:
        """Return the job that marks these cells in place of the reference's."""
        verdicts = self.runs[notebook].verdicts
        lenient = {test for test, verdict in verdicts.items() if verdict.last_value_ignored}
        in_kernel = notebook in self.kernel_reasons
        return Job(notebook, cells, deps, in_kernel=in_kernel, lenient_tests=lenient)


def filled_in(assignment: Assignment, notebook: str, changes: Mapping[str, str]) -> list[Cell]:
    """Return the released notebook with the reference answers in it, apart from `changes`."""
    answers = {**assignment.masters[notebook].answers, **changes}
    return [
        replace(cell, source=answers.get(cell.grade_id, cell.source))
        for cell in assignment.released[notebook]
    ]


def without_display(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if not {EXPERIMENT, PICTURE} & set(cell.tags)]


def run_reference(assignment: Assignment, runner: Runner) -> Reference:
    """Run each notebook in turn with the course's own answers in it."""
    reference, conventions = Reference(), assignment.conventions
    solved = {name: filled_in(assignment, name, {}) for name in assignment.masters}
    files = {}
    if conventions.shares_folder:
        for name, master in assignment.masters.items():
            files[f"{name}.ipynb"] = dump_cells(solved[name], master.kernelspec)
    for name, whole in solved.items():
        cells = whole if conventions.runs_cells_as_written else without_display(whole)
        tests = {cell.grade_id for cell in cells if cell.is_test}
        job = reference.jobs[name] = Job(name, cells, dict(files), lenient_tests=tests)
        reference.runs[name], reason = _run_in_better_way(runner, job)
        if reason:
            reference.kernel_reasons[name] = reason
        files |= reference.runs[name].written
    return reference


def _run_in_better_way(runner: Runner, job: Job) -> tuple[Run, str]:
    """Return a fork's run, or a kernel's if that scores more, with the reason for a kernel."""
    if not runner.can_fork(job.notebook):
        is_python = runner.assignment.masters[job.notebook].is_python
        return _run(runner, job), "this system can't fork" if is_python else "it isn't Python"
    if not runner.assignment.conventions.may_use_kernel:
        return _run(runner, job), ""
    forked = None
    with contextlib.suppress(Abandoned):
        forked = _run(runner, replace(job, is_reference=True))
        if forked.lost and not forked.lacked:
            # A test may look at what drawing does to a figure.
            forked = _run(runner, job)
    if forked and not forked.lost:
        return forked, ""
    try:
        in_kernel = _run(runner, replace(job, in_kernel=True))
    except NoKernel:
        # A master may simply have no solution to some test.
        if forked and not forked.lacked:
            return forked, ""
        raise
    if forked and in_kernel.score <= forked.score:
        return forked, ""
    lacked = forked and forked.lacked
    return in_kernel, f"it needs {lacked}" if lacked else "your solution scores more in one"


def check_reference(assignment: Assignment, runner: Runner) -> Reference:
    """Run the reference, and raise if a test is at fault, so that it marks nobody."""
    for master in assignment.masters.values():
        _refuse_unknown_names(master)
    reference = run_reference(assignment, runner)
    for name, master in assignment.masters.items():
        job, run = reference.jobs[name], reference.runs[name]
        for test in (test for test in master.tests if test.name in run.lost):
            verdict = run.verdicts[test.name]
            causes = [] if test.code else _missing(job, run, test.name)
            # A plain master may lack a solution, so there a failure alone is only flagged.
            if test.code or causes:
                cause = "".join(f": {brief(each)}" for each in (causes or verdict.details)[:1])
                raise CourseError(
                    f"{master.path.name}, cell {test.name}: the reference answer gets "
                    f"{verdict.score:g} of {test.points:g}{cause}"
                    + (SHARE_IT if causes and OUTSIDE.search(causes[0]) else "")
                )
    return reference


def brief(cause: str) -> str:
    """Return the error at the end of a traceback, with its whole message on one line."""
    lines = cause.strip().split("\n")
    starts = (n for n, line in enumerate(lines) if re.match(r"[\w.]+(Error|Exception)\b", line))
    start = max(starts, default=0)
    error = " ".join(" ".join(lines[start:]).split())
    # A bare AssertionError says nothing without the line that raised it.
    where = [line for line in lines[:start] if line.startswith("In ")][-1:]
    return " ".join([error[:MOST_QUOTED], *(f"({line[:MOST_QUOTED]})" for line in where)])


def _run(runner: Runner, job: Job) -> Run:
    """Run a job, and report a fault in a hidden test's own code by that test's cell."""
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
    """Raise for an undefined name, which a line that only wrong answers reach could hide."""
    for test in master.tests:
        if unknown := test.code and sorted(globals_read(test.code) - HIDDEN_GLOBALS):
            raise CourseError(
                f"{master.path.name}, cell {test.name}: NameError: the hidden part uses "
                f"{unknown[0]!r} and doesn't define it."
            )


def _missing(job: Job, run: Run, test: str) -> list[str]:
    """Return the first error that would fail every student alike, through no fault of theirs."""
    above = takewhile(lambda cell: cell.grade_id != test, job.cells)
    outputs = [output for cell in above for output in run.outputs.get(cell.id, [])]
    own = "\n".join(run.verdicts[test].details).splitlines()
    # Only a name that is missing can be the doing of a cell above.
    earlier = any(line.startswith("NameError") for line in own)
    lines = [line for output in outputs if earlier for line in output.get("traceback", [])]
    return [line for line in [*own, *lines] if NOT_ON_THIS_MACHINE.search(line)][:1]
