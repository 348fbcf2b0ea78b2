"""Further runs for a notebook that works only in the order in which its student ran it."""

import contextlib
from dataclasses import replace

from logitlab.course.assignment import Assignment
from logitlab.grading.repairs import Repaired, with_last_definitions, without_stray_lines
from logitlab.marking.asserts import Asserted
from logitlab.marking.verdict import Verdict
from logitlab.runners.job import Abandoned, Job, Run, Runner


def run_and_retry(assignment: Assignment, runner: Runner, job: Job) -> tuple[Run, dict[str, str]]:
    """The run with each test's best verdict, and by test, the repairs that a better one needed."""
    run = runner.run(job)
    lost = {name for name, verdict in run.verdicts.items() if not verdict.passed}
    improved: dict[str, str] = {}
    if not (lost and assignment.masters[job.notebook].is_python):
        return run, improved
    as_handed_in = Repaired(job.cells)
    # Python can compile a longer expression than it can write out again.
    with contextlib.suppress(Abandoned, RecursionError):
        last = with_last_definitions(as_handed_in, assignment, job.notebook, run, lost)
        for start in [as_handed_in, last] if last.repairs else [as_handed_in]:
            repaired = without_stray_lines(start, run, lost)
            if not repaired.repairs:
                continue
            rewritten = {cell.grade_id for cell in repaired.cells if cell not in job.cells}
            for name, verdict in _verdicts(runner, replace(job, cells=repaired.cells), run).items():
                if verdict.answer in rewritten:
                    verdict.lines = []  # They count in another text than the student's cell.
                if verdict.score > run.verdicts[name].score:
                    run.verdicts[name] = verdict
                    improved[name] = " and ".join(dict.fromkeys(repaired.repairs))
    return run, improved


def _verdicts(runner: Runner, job: Job, first: Run) -> dict[str, Verdict]:
    """The search for slips is slow, so it is repeated only where a test fails in a new way."""
    verdicts = runner.run(replace(job, explained=False)).verdicts
    failing = (name for name, v in verdicts.items() if not (v.passed or isinstance(v, Asserted)))
    if any(_outcome(verdicts[name]) != _outcome(first.verdicts[name]) for name in failing):
        return runner.run(job).verdicts
    return verdicts


def _outcome(verdict: Verdict) -> tuple[set[str], list[str]]:
    return {each.name for each in verdict.criteria if each.met}, verdict.details[:1]
