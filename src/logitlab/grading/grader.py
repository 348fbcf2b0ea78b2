"""Grading one submission: from its files to its result and its graded notebooks."""

import contextlib
import os
import traceback
from collections.abc import Callable, Collection, Generator, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import psutil

from logitlab.checks.names import plain_python
from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.limits import MB
from logitlab.course.result import RESULT_FILE, CellResult, SubmissionResult
from logitlab.course.submission import Submission, read_submission
from logitlab.grading.annotate import annotated
from logitlab.grading.explain import cell_result
from logitlab.grading.flags import flags_for_run
from logitlab.grading.nbgrader_settings import AutogradeSettings
from logitlab.grading.reference import Reference, check_reference
from logitlab.grading.retry import run_and_retry
from logitlab.notebook.cells import Cell, dump_cells, without_experiments
from logitlab.runners.job import Abandoned, Run
from logitlab.runners.runner import Runner, open_runner
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.submission.loose_work import LooseWork, other_files
from logitlab.submission.match_files import MatchedFiles, add_moved_answers, match_files
from logitlab.submission.newer_python import backport, backport_modules
from logitlab.submission.rebuild import Rebuilt, rebuild
from logitlab.submission.ungraded import flags_for_ungraded_files
from logitlab.support.errors import CourseError
from logitlab.support.files import digest, digest_tree, replace_tree
from logitlab.support.parallel import in_parallel

Key = TypeVar("Key")

BLANK_NOTICE = "**This notebook is blank: no submitted file could be graded in its place.**"


@dataclass
class Graded:
    result: SubmissionResult
    files: dict[str, bytes]
    """The graded notebooks and the student's other files."""

    def write(self, assignment: Assignment, student: str) -> None:
        """Make this the student's folder in autograded/."""
        folder = assignment.course.autograded(student, assignment.name)
        replace_tree(folder, self.files | {RESULT_FILE: self.result.dump()})
        # So that a marker can run the notebook. Windows may refuse links, which costs only that.
        with contextlib.suppress(OSError, ValueError):
            source = os.path.relpath(assignment.source.resolve(), folder.resolve())
            for entry in {name.partition("/")[0] for name in assignment.support} - {RESULT_FILE}:
                (folder / entry).symlink_to(os.path.join(source, entry))


@dataclass
class GradedNotebook:
    cells: list[Cell]
    results: list[CellResult]
    flags: list[Flag]
    written: dict[str, bytes] = field(default_factory=dict)
    """The files that it leaves for the notebooks after it."""


@dataclass
class Grader:
    assignment: Assignment
    runner: Runner
    reference: Reference
    run_all: bool = False

    @classmethod
    @contextlib.contextmanager
    def started(
        cls, assignment: Assignment, isolation: Isolation, run_all: bool = False
    ) -> Iterator["Grader"]:
        """Start a grader on this system, once the tests have accepted the course's own answers."""
        with open_runner(assignment, isolation) as runner:
            yield cls(assignment, runner, check_reference(assignment, runner), run_all)

    @property
    def notes(self) -> list[str]:
        """What to tell the instructor before the wait."""
        return [
            f"{name}.ipynb is run in a Jupyter kernel for each student, which is slower: {reason}."
            for name, reason in self.reference.kernel_reasons.items()
        ]

    def grade_each(self, students: Collection[str]) -> Generator[tuple[str, Graded], None, None]:
        """Grade these students on every core, and yield each one as it is done."""
        return self.grade_all(partial(read_submission, self.assignment), students)

    def grade_all(
        self, read: Callable[[Key], Submission], keys: Collection[Key]
    ) -> Generator[tuple[Key, Graded], None, None]:
        """Grade as many at once as there are cores, and memory for half of each one's limit."""
        room = psutil.virtual_memory().available // (self.assignment.limits.memory_mb * MB // 2)
        return in_parallel(lambda key: self.grade(read(key)), keys, room)

    def grade(self, submission: Submission) -> Graded:
        """Grade a submission, and write nothing. A failure of the grader gives no mark."""
        masters = self.assignment.masters
        result = SubmissionResult(
            submission.inputs(self.assignment), files=digest_tree(submission.files)
        )
        try:
            found = match_files(self.assignment, submission)
            add_moved_answers(self.assignment, found)
            files = other_files(self.assignment, submission, found)
            notebooks = self._grade_notebooks(submission, found, files)
            result.flags += _file_flags(found, notebooks)
        except Exception as error:
            cause = str(error) if isinstance(error, CourseError) else traceback.format_exc(-1)
            result.inputs, result.flags = "", [Flag(FlagKind.GRADER_FAILED, detail=cause.strip())]
            notebooks, files = {name: self._blank(name, None) for name in masters}, {}
        for name, notebook in notebooks.items():
            result.results += notebook.results
            result.flags += [replace(flag, notebook=name) for flag in notebook.flags]
            files[f"{name}.ipynb"] = dump_cells(notebook.cells, masters[name].kernelspec)
        return Graded(result, files)

    def _grade_notebooks(
        self, submission: Submission, found: MatchedFiles, files: dict[str, bytes]
    ) -> dict[str, GradedNotebook]:
        assignment = self.assignment
        rebuilt = {
            name: rebuild(candidate.found, len(assignment.leading(name)))
            for name, candidate in found.chosen.items()
        }
        loose = LooseWork(files, rebuilt.values())
        notebooks, shared = {}, {}
        if assignment.conventions.shares_folder:
            shared = {f"{name}.ipynb": submission.files[c.file] for name, c in found.chosen.items()}
        for name in assignment.masters:
            if name in rebuilt:
                beside = backport_modules(submission.beside(found.chosen[name].file)) | shared
                notebook = self._grade_notebook(name, rebuilt[name], beside, loose)
                notebook.flags[:0] = rebuilt[name].flags
            elif found.chosen and not found.unusable:
                notebook = self._blank(name, 0.0, Flag(FlagKind.NOT_HANDED_IN))
            else:
                causes = " ".join(found.unusable[:5]) or "No notebook was handed in."
                notebook = self._blank(name, None, Flag(FlagKind.NO_MARK, detail=causes))
            notebook.flags += flags_for_ungraded_files(
                assignment, submission, found, name, notebook.results
            )
            shared |= notebook.written
            notebook.cells += loose.listing()
            notebooks[name] = notebook
        return notebooks

    def _grade_notebook(
        self, name: str, rebuilt: Rebuilt, files: dict[str, bytes], loose: LooseWork
    ) -> GradedNotebook:
        try:
            run, flags = self._run(name, rebuilt, files)
        except Abandoned as cause:
            return self._blank(name, None, Flag(FlagKind.NO_MARK, detail=str(cause)))
        results = self._results(name, rebuilt, run, loose)
        misplaced = tuple(n for n, each in results.items() if n in rebuilt.blank and not each.blank)
        if misplaced:
            flags.append(
                Flag(FlagKind.ANSWERED_ELSEWHERE, name, misplaced, ", ".join(loose.places))
            )
        settings = AutogradeSettings(self.assignment.course, self.assignment.name)
        cells = list(map(settings.shortened, annotated(rebuilt, run, results)))
        return GradedNotebook(cells, list(results.values()), flags, run.written)

    def _blank(self, notebook: str, score: float | None, *flags: Flag) -> GradedNotebook:
        """Stand in for a missing notebook, so that the formgrader can still open the submission."""
        cells = self.assignment.released[notebook]
        hint = f"{notebook}.ipynb wasn't handed in." if score == 0 else ""
        results = [
            CellResult(notebook, cell.grade_id, score, hint=hint)
            for cell in cells
            if cell.is_test or cell.is_manual
        ]
        notice = Cell("markdown", BLANK_NOTICE, "not-graded")
        return GradedNotebook([notice, *cells], results, list(flags))

    def _run(self, name: str, rebuilt: Rebuilt, files: dict[str, bytes]) -> tuple[Run, list[Flag]]:
        as_written = self.assignment.conventions.runs_cells_as_written
        # %%time and its like would hide a cell's code from the tests.
        whole = [
            replace(c, source=backport(c.source if as_written else plain_python(c.source)))
            if c.is_code and c.id in rebuilt.written
            else c
            for c in rebuilt.cells
        ]
        cells = whole if as_written or rebuilt.needs_experiments() else without_experiments(whole)
        job = self.reference.job(name, cells, files)
        run, improved = run_and_retry(self.runner, job)
        if self.run_all and cells is not whole:
            # A run of its own, as experiments call the student's code and so could alter marks.
            with contextlib.suppress(Abandoned):
                shown = self.runner.run(replace(job, cells=whole, marked=False))
                run.outputs, run.stopped = shown.outputs, run.stopped | shown.stopped
        return run, flags_for_run(self.assignment, job, run, improved, self.reference.runs[name])

    def _results(
        self, notebook: str, rebuilt: Rebuilt, run: Run, loose: LooseWork
    ) -> dict[str, CellResult]:
        results = {}
        answers = {cell.grade_id: cell for cell in rebuilt.cells if cell.is_answer}
        for cell in rebuilt.cells:
            name = cell.grade_id
            if cell.is_test:
                reference = self.reference.runs[notebook].verdicts[name]
                result = results[name] = cell_result(notebook, name, run.verdicts[name], reference)
                result.work = digest([answers.get(result.answer, cell).source, str(result.score)])
            elif cell.is_answer or cell.is_manual:
                # A written answer is blank only if nothing of the student's could be that answer.
                blank = name in rebuilt.blank and not (cell.is_manual and loose.places)
                work = loose.digest_of(cell, rebuilt)
                score = 0.0 if blank else None
                results[name] = CellResult(notebook, name, score, work, blank=blank)
        return results


def _file_flags(found: MatchedFiles, notebooks: dict[str, GradedNotebook]) -> list[Flag]:
    """Return the flags about files, less those that a missing notebook's own flag repeats."""
    if notebooks.keys() <= found.chosen.keys():
        return found.flags
    return [flag for flag in found.flags if flag.kind is not FlagKind.UNUSABLE_FILE]
