"""Grading one submission, from its files to its record and its autograded/ folder."""

import contextlib
import re
import traceback
from dataclasses import dataclass, replace
from functools import cached_property

from logitlab.course.assignment import Assignment
from logitlab.course.record import RECORD_FILE, CellResult, Record, read_record
from logitlab.course.submission import Submission, read_submission
from logitlab.grading.annotate import annotated
from logitlab.grading.explain import Explainer
from logitlab.grading.flags import flags_for_losses
from logitlab.grading.job import Abandoned, Job, Run, Runner
from logitlab.grading.match_files import Candidate, match_files
from logitlab.grading.rebuild import Rebuilt, rebuild
from logitlab.grading.retry import run_and_retry
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import Cell, dump_cells, without_experiments
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, replace_tree

# A written answer may link to these. No dot in a folder's name, so none can take a file's place.
PICTURE_FILE = re.compile(r"([^./]+/)*[^/]+\.(png|jpe?g|gif)", re.IGNORECASE)


@dataclass
class Grader:
    assignment: Assignment
    runner: Runner
    reference: dict[tuple[str, str], Verdict]
    run_all: bool

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.assignment, self.reference)

    def grade(self, student: str) -> Record:
        assignment = self.assignment
        submission = read_submission(assignment, student)
        try:
            record, files = self._grade_files(submission)
        except Exception as error:
            cause = error if isinstance(error, CourseError) else traceback.format_exc(-1).strip()
            record, files = (
                Record("", flags=[f"The grader failed, so there is no mark: {cause}"]),
                {},
            )
            for master in assignment.masters:
                files[f"{master}.ipynb"] = self._without_notebook(master, record, None)
        # Until the gradebook has the new marks, the old record stays, marked as due for grading.
        if previous := read_record(assignment.course, student, assignment.name):
            files[RECORD_FILE] = replace(previous, inputs="").dump()
        replace_tree(assignment.course.autograded(student, assignment.name), files)
        return record

    def _grade_files(self, submission: Submission) -> tuple[Record, dict[str, bytes]]:
        found = match_files(self.assignment, submission)
        record = Record(submission.inputs(self.assignment), flags=found.flags)
        files = {n: c for n, c in submission.files.items() if PICTURE_FILE.fullmatch(n)}
        for master in self.assignment.masters:
            if master in found.chosen:
                try:
                    notebook = self._with_notebook(found.chosen[master], submission, record)
                except Abandoned as cause:
                    record.flags.append(f"{master}.ipynb has no mark. {cause}")
                    notebook = self._without_notebook(master, record, None)
            elif found.chosen and not found.unusable:
                record.flags.append(f"{master}.ipynb wasn't handed in, so it gets 0.")
                notebook = self._without_notebook(master, record, 0.0)
            else:
                causes = " ".join(found.unusable[:5]) or "No notebook was handed in."
                record.flags = [flag for flag in record.flags if flag not in found.unusable]
                record.flags.append(f"{master}.ipynb has no mark. {causes}")
                notebook = self._without_notebook(master, record, None)
            files[f"{master}.ipynb"] = notebook
        return record, files

    def _without_notebook(self, master: str, record: Record, score: float | None) -> bytes:
        """A blank notebook, so that the formgrader can still open the submission."""
        cells = self.assignment.released[master]
        record.results += [
            CellResult(master, cell.grade_id, score)
            for cell in cells
            if cell.is_test or cell.is_manual
        ]
        notice = "**This notebook is blank: no submitted file could be graded in its place.**"
        return dump_cells([Cell("markdown", notice, "not-graded"), *cells])

    def _with_notebook(self, candidate: Candidate, submission: Submission, record: Record) -> bytes:
        master = candidate.notebook
        rebuilt = rebuild(candidate.found, len(self.assignment.leading(master)))
        everything = rebuilt.needs_experiments()
        cells = rebuilt.cells if everything else without_experiments(rebuilt.cells)
        job = Job(master, cells, submission.modules_beside(candidate.file))
        run, flags = run_and_retry(self.runner, job)
        if self.run_all and not everything:
            # A run of its own, as experiments call the student's code and so could alter marks.
            with contextlib.suppress(Abandoned):
                whole = self.runner.run(replace(job, cells=rebuilt.cells, marked=False))
                run.outputs, run.stopped = whole.outputs, run.stopped | whole.stopped

        results = self._results(master, rebuilt, run)
        record.results += results.values()
        flags = [*rebuilt.flags, *flags, *flags_for_losses(cells, run)]
        record.flags += [f"{master}.ipynb: {flag}" for flag in flags]
        return dump_cells(annotated(rebuilt.cells, run, results))

    def _results(self, master: str, rebuilt: Rebuilt, run: Run) -> dict[str, CellResult]:
        results = {}
        written = {cell.grade_id: cell for cell in rebuilt.cells if cell.is_answer}
        for cell in rebuilt.cells:
            name = cell.grade_id
            if cell.is_test:
                results[name] = self._explainer.result(master, name, run.verdicts[name])
                answer = written[results[name].answer].source
                results[name].work = digest([answer, str(results[name].score)])
            elif cell.is_answer or cell.is_manual:
                blank = name in rebuilt.blank
                # A task is marked on the whole notebook, as it has no answer cell of its own.
                parts = [cell] if cell.is_answer else list(written.values())
                work = digest(f"{part.source}{part.attachments}" for part in parts)
                results[name] = CellResult(master, name, 0.0 if blank else None, work, blank=blank)
        return results
