"""Running a notebook, hidden parts and all, in an ordinary Jupyter kernel. Nothing is isolated."""

import tempfile
from dataclasses import replace
from pathlib import Path

import nbformat
from nbclient.exceptions import DeadKernelError
from nbgrader.preprocessors import Execute
from nbgrader.utils import setenv

from logitlab.course.assignment import Assignment
from logitlab.grading.job import Abandoned, Job, Run
from logitlab.marking.kernel import VERDICT_KEY
from logitlab.marking.student import Criterion
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import dump_cells
from logitlab.notebook.outputs import cleaned
from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree

# The visible check and two attempts, to each of which the forking runner gives the whole limit.
PARTS_OF_A_TEST = 3


class KernelRunner:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment

    def run(self, job: Job) -> Run:
        assignment, master = self.assignment, self.assignment.masters[job.notebook]
        whole = {cell.grade_id: cell.source for cell in master.cells if cell.is_test}
        cells = [replace(c, source=whole[c.grade_id]) if c.is_test else c for c in job.cells]
        notebook = nbformat.reads(dump_cells(cells).decode(), as_version=4)
        seconds = max(1, round(job.seconds or assignment.limits.seconds))
        tests = {cell.id for cell in cells if cell.is_test}

        def time_limit(cell: nbformat.NotebookNode) -> int:
            return seconds * (PARTS_OF_A_TEST if cell.id in tests else 1)

        # Inside the course, because hidden tests find private/ by walking up.
        with tempfile.TemporaryDirectory(prefix=".kernel-", dir=assignment.course.root) as scratch:
            folder = Path(scratch, assignment.name)
            write_tree(folder, assignment.support | {f"deps/{n}": c for n, c in job.deps.items()})
            executor = Execute(timeout_func=time_limit)
            try:
                with setenv(NBGRADER_EXECUTION="autograde"):
                    executor.preprocess(notebook, {"metadata": {"path": str(folder)}})
            except DeadKernelError:
                raise Abandoned("The notebook ended its kernel.") from None

        run = Run()
        answers = {test.name: test.answer for test in master.tests}
        for cell, executed in zip(cells, notebook.cells, strict=True):
            outputs = executed.get("outputs", [])
            if cell.is_test:
                run.verdicts[cell.grade_id] = _verdict(answers[cell.grade_id], outputs)
                outputs = [output for output in outputs if output.output_type == "stream"]
            run.outputs[cell.id] = cleaned(outputs)
        return run


def _verdict(answer: str, outputs: list[nbformat.NotebookNode]) -> Verdict:
    for output in outputs:
        if stored := output.get("metadata", {}).get(VERDICT_KEY):
            criteria = [Criterion(**criterion) for criterion in stored["criteria"]]
            return Verdict(**{**stored, "criteria": criteria})
    errors = [output for output in outputs if output.output_type == "error"]
    if any(error.ename in ("CellTimeoutError", "KeyboardInterrupt") for error in errors):
        return Verdict(answer, stopped="ran past the time limit")
    raise CourseError(f"The test of {answer} didn't finish: {errors[0].evalue if errors else ''}")
