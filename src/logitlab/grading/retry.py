"""Further runs for a notebook that works only in the order in which its student ran it."""

import contextlib
from dataclasses import replace

from logitlab.course.assignment import Assignment
from logitlab.grading.job import Abandoned, Job, Run, Runner
from logitlab.grading.repairs import Repaired, with_last_definitions, without_stray_lines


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
        last = with_last_definitions(as_handed_in, assignment.defines[job.notebook], run, lost)
        for start in [as_handed_in, last] if last.repairs else [as_handed_in]:
            repaired = without_stray_lines(start, run, lost)
            again = (
                runner.run(replace(job, cells=repaired.cells)).verdicts if repaired.repairs else {}
            )
            rewritten = {cell.grade_id for cell in repaired.cells if cell not in job.cells}
            for name, verdict in again.items():
                if verdict.answer in rewritten:
                    verdict.lines = []  # They count in another text than the student's cell.
                if verdict.score > run.verdicts[name].score:
                    run.verdicts[name] = verdict
                    improved[name] = " and ".join(dict.fromkeys(repaired.repairs))
    return run, improved
