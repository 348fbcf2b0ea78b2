"""Grading one submission, from its files to its record and its autograded/ folder."""

import contextlib
import os
import traceback
from dataclasses import dataclass, replace
from functools import cached_property

from logitlab.checks.names import plain_python
from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.record import RECORD_FILE, CellResult, Record, read_record
from logitlab.course.submission import Submission, read_submission
from logitlab.grading.annotate import annotated
from logitlab.grading.explain import Explainer
from logitlab.grading.flags import flags_for_losses, flags_for_repairs
from logitlab.grading.nbgrader_settings import AutogradeSettings
from logitlab.grading.retry import run_and_retry
from logitlab.marking.asserts import Asserted, excuse_last_value
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import Cell, dump_cells, without_experiments
from logitlab.runners.job import Abandoned, Job, Run, Runner
from logitlab.submission.loose_work import LooseWork, other_files
from logitlab.submission.match_files import match_files
from logitlab.submission.rebuild import Rebuilt, rebuild
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, digest_tree, replace_tree

Notebooks = dict[str, list[Cell]]


@dataclass
class Grader:
    assignment: Assignment
    runner: Runner
    reference: dict[tuple[str, str], Verdict]
    run_all: bool

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.assignment, self.reference)

    @cached_property
    def _settings(self) -> AutogradeSettings:
        return AutogradeSettings(self.assignment.course, self.assignment.name)

    def grade(self, student: str) -> Record:
        assignment = self.assignment
        submission = read_submission(assignment, student)
        try:
            record, notebooks, files = self._grade_files(submission)
        except Exception as error:
            cause = error if isinstance(error, CourseError) else traceback.format_exc(-1).strip()
            record, files = (
                Record("", flags=[Flag(FlagKind.GRADER_FAILED, detail=str(cause))]),
                {},
            )
            notebooks = {name: self._blank(name, record, None) for name in assignment.masters}
        record.files = digest_tree(submission.files)
        for name, cells in notebooks.items():
            files[f"{name}.ipynb"] = dump_cells(cells, assignment.masters[name].kernelspec)
        # Until the gradebook has the new marks, the old record stays, marked as due for grading.
        if previous := read_record(assignment.course, student, assignment.name):
            files[RECORD_FILE] = replace(previous, inputs="").dump()
        folder = assignment.course.autograded(student, assignment.name)
        replace_tree(folder, files)
        # So that a marker can run the notebook. Windows may refuse links, which costs only that.
        with contextlib.suppress(OSError, ValueError):
            source = os.path.relpath(assignment.source.resolve(), folder.resolve())
            for entry in {name.partition("/")[0] for name in assignment.support} - {RECORD_FILE}:
                (folder / entry).symlink_to(os.path.join(source, entry))
        return record

    def _grade_files(self, submission: Submission) -> tuple[Record, Notebooks, dict[str, bytes]]:
        assignment = self.assignment
        found = match_files(assignment, submission)
        record = Record(submission.inputs(assignment))
        files = other_files(assignment, submission, found)
        rebuilt = {
            name: rebuild(candidate.found, len(assignment.leading(name)))
            for name, candidate in found.chosen.items()
        }
        loose = LooseWork(files, rebuilt.values())
        notebooks: Notebooks = {}
        # A plain notebook may read itself, the others, and the files that earlier ones wrote.
        shared = {
            f"{n}.ipynb": submission.files[c.file]
            for n, c in found.chosen.items()
            if assignment.is_plain
        }
        record.flags += found.flags
        for name in assignment.masters:
            if name in rebuilt:
                _flag(record, rebuilt[name].flags, name)
                try:
                    beside = submission.beside(found.chosen[name].file) | shared
                    run = self._run(name, rebuilt[name], beside, record)
                    shared |= run.files()
                    results = self._results(name, rebuilt[name], run, loose, record)
                    notebooks[name] = list(
                        map(self._settings.shortened, annotated(rebuilt[name], run, results))
                    )
                except Abandoned as cause:
                    record.flags.append(Flag(FlagKind.NO_MARK, name, detail=str(cause)))
                    notebooks[name] = self._blank(name, record, None)
            elif found.chosen and not found.unusable:
                record.flags.append(Flag(FlagKind.NOT_HANDED_IN, name))
                notebooks[name] = self._blank(name, record, 0.0)
            else:
                causes = " ".join(found.unusable[:5]) or "No notebook was handed in."
                record.flags = [f for f in record.flags if f.kind is not FlagKind.UNUSABLE_FILE]
                record.flags.append(Flag(FlagKind.NO_MARK, name, detail=causes))
                notebooks[name] = self._blank(name, record, None)
            notebooks[name] += loose.listing()
        return record, notebooks, files

    def _blank(self, notebook: str, record: Record, score: float | None) -> list[Cell]:
        """In place of a missing notebook, so that the formgrader can still open the submission."""
        cells = self.assignment.released[notebook]
        hint = f"{notebook}.ipynb wasn't handed in." if score == 0 else ""
        record.results += [
            CellResult(notebook, cell.grade_id, score, hint=hint)
            for cell in cells
            if cell.is_test or cell.is_manual
        ]
        notice = "**This notebook is blank: no submitted file could be graded in its place.**"
        return [Cell("markdown", notice, "not-graded"), *cells]

    def _run(self, name: str, rebuilt: Rebuilt, files: dict[str, bytes], record: Record) -> Run:
        assignment = self.assignment
        # Without %%time and its like, which would hide a cell's code from the tests.
        unwrap = set() if assignment.is_plain else rebuilt.written
        whole = [
            replace(c, source=plain_python(c.source)) if c.is_code and c.id in unwrap else c
            for c in rebuilt.cells
        ]
        everything = assignment.is_plain or rebuilt.needs_experiments()
        cells = whole if everything else without_experiments(whole)
        job = Job(name, cells, files)
        run, improved = run_and_retry(assignment, self.runner, job)
        if self.run_all and not everything:
            # A run of its own, as experiments call the student's code and so could alter marks.
            with contextlib.suppress(Abandoned):
                shown = self.runner.run(replace(job, cells=whole, marked=False))
                run.outputs, run.stopped = shown.outputs, run.stopped | shown.stopped
        for test in filter(lambda cell: cell.is_test, cells):
            reference = self.reference[name, test.grade_id]
            excuse_last_value(run.verdicts[test.grade_id], reference, test.points)
        losses = flags_for_losses(job, run, assignment.support, assignment.masters[name].is_python)
        _flag(record, [*flags_for_repairs(improved), *losses], name)
        return run

    def _results(
        self, notebook: str, rebuilt: Rebuilt, run: Run, loose: LooseWork, record: Record
    ) -> dict[str, CellResult]:
        results, misplaced = {}, []
        answers = {cell.grade_id: cell for cell in rebuilt.cells if cell.is_answer}
        for cell in rebuilt.cells:
            name = cell.grade_id
            if cell.is_test:
                results[name] = self._test_result(notebook, cell, run.verdicts[name], record)
                marked = answers.get(results[name].answer, cell).source
                results[name].work = digest([marked, str(results[name].score)])
            elif cell.is_answer or cell.is_manual:
                if name in rebuilt.blank and cell.is_manual and loose.places:
                    misplaced.append(name)
                blank = name in rebuilt.blank and name not in misplaced
                work = loose.digest_of(cell, rebuilt)
                results[name] = CellResult(
                    notebook, name, 0.0 if blank else None, work, blank=blank
                )
        if misplaced:
            places = ", ".join(loose.places)
            record.flags.append(
                Flag(FlagKind.ANSWERED_ELSEWHERE, notebook, tuple(misplaced), places)
            )
        record.results += results.values()
        return results

    def _test_result(
        self, notebook: str, test: Cell, verdict: Verdict, record: Record
    ) -> CellResult:
        if not isinstance(verdict, Asserted):
            return self._explainer.result(notebook, test.grade_id, verdict)
        reference = self.reference[notebook, test.grade_id]
        if not (verdict.passed or reference.passed):
            record.flags.append(Flag(FlagKind.REFERENCE_FAILS, notebook, (test.grade_id,)))
        hint = "" if verdict.passed else verdict.told
        return CellResult(
            notebook,
            test.grade_id,
            verdict.score,
            answer=verdict.answer,
            hint=hint,
            stopped=verdict.stopped,
        )


def _flag(record: Record, flags: list[Flag], notebook: str) -> None:
    record.flags += [replace(flag, notebook=notebook) for flag in flags]
