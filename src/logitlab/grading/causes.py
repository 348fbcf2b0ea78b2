"""Why assert tests failed: the answer that is the first cause, and its faulty line.

All of it is shown by running the notebook again, once the marks are settled, with other code in
one cell: the course's answer, and then a small edit of the student's own.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from logitlab.checks import wording
from logitlab.checks.diagnosis import Evidence
from logitlab.checks.names import ANY_NAME, names_in, plain_python, statements, without_layout
from logitlab.checks.slips.program import whole_cell
from logitlab.checks.values import decode
from logitlab.marking.asserts import error_in
from logitlab.marking.vetting import StudentCode, vetted_evidence
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job, Run

if TYPE_CHECKING:
    from logitlab.runners.rerun import Rerunner

# The time for all of it: this share of the notebook's own, or a few seconds if that is more.
SHARE_OF_TIME, LEAST_SECONDS = 0.4, 3
# A cell that took longer is run again only if a test is seen to need it.
SLOW_SECONDS = 0.2


class CauseFinder:
    """Adds to the reasons of a run's verdicts, and changes no score."""

    def __init__(self, rerunner: "Rerunner", job: Job, run: Run) -> None:
        self._rerunner, self._job, self._run = rerunner, job, run
        self._assignment = assignment = rerunner.assignment
        self._solutions = assignment.masters[job.notebook].answers
        self._stubs = {cell.grade_id: cell.source for cell in assignment.released[job.notebook]}
        self._tests = assignment.whole_tests[job.notebook]
        self._places = {cell.grade_id: index for index, cell in enumerate(job.cells)}
        self._seconds = max(LEAST_SECONDS, SHARE_OF_TIME * run.total_seconds)
        self._unexplained = run.lost
        self._faulty: list[str] = []

    def explain(self) -> None:
        while self._unexplained:
            test = self._unexplained[0]
            used = [cell.grade_id for cell in self._needed_by([test]) if cell.is_answer]
            own = self._run.verdicts[test].answer
            blank = [each for each in used if self._is(each, self._stubs)]
            if own in blank or blank and self._errors(own, test) - {"AssertionError"}:
                self._report_blank(test, own if own in blank else blank[-1])
            else:
                self._find_cause(test, [each for each in used or [own] if each not in blank])
            self._unexplained = [each for each in self._unexplained if each != test]

    def _find_cause(self, test: str, used: list[str]) -> None:
        """Try a right version of each answer that the test uses, from the nearest one up."""
        right = {each: self._solutions[each] for each in used if each in self._faulty}
        for answer in used:
            is_suspect = answer in self._solutions and not self._is(answer, self._solutions)
            if not is_suspect or answer in right or self._seconds <= 0:
                continue
            own = [name for name, each in self._run.verdicts.items() if each.answer == answer]
            changes = right | {answer: self._solutions[answer]}
            again = self._rerun(changes, answer, {*own, *self._unexplained}, stop_at={test})
            passed = [name for name, each in again.verdicts.items() if each.passed]
            if test in passed:
                mended = [name for name in self._unexplained if name in passed]
                self._unexplained = [name for name in self._unexplained if name not in mended]
                self._faulty.append(answer)
                self._report_cause(answer, right, mended)
                judges = [name for name in passed if name in (test, *own)]
                evidence = self._search(answer, right, judges, {*judges, *mended})
                self._report_line(answer, evidence, [n for n in mended if n in judges])
                return

    def _search(
        self, answer: str, right: dict[str, str], judges: list[str], to_pass: set[str]
    ) -> Evidence:
        """Search with the `judges`, and keep the edits that pass a real run of all `to_pass`."""
        start, cells = self._places[answer], self._job.cells
        needed = self._needed_by(judges)
        below = [
            (self._source(cell, right), cell.grade_id in judges)
            for cell in cells[start + 1 :]
            if cell in needed or cell.grade_id in judges
        ]
        own = [plain_python(c.source) for c in cells[:start] if c.is_code and c.is_editable]
        code = StudentCode(plain_python(cells[start].source), own)
        given = [names_in(self._source(c, right)) for c in cells[:start] if not c.is_added]
        tested = {name for source, _ in below for name in names_in(source).reads}
        solved = statements(self._solutions[answer])
        defines = {name for each in solved for name in each.binds | each.alters} & tested
        if not defines or defines & names_in(code.answer).reads:
            # It changes what it is given, as `df = df.dropna()` does, so the whole cell is run.
            defines = {ANY_NAME}
        known = {
            "defines": sorted(defines),
            "above": sorted({name for each in given for name in each.binds}),
            "solution": plain_python(self._solutions[answer]),
            "given": whole_cell(self._stubs[answer]).lines,
        }
        others = {self._run.verdicts[name].answer for name in self._unexplained}
        seconds = 0.7 * self._seconds / (1 + len(others))
        job = self._changed(right, cells)
        reply, spent = self._rerunner.ask(job, start, "search", code.answer, below, seconds, known)
        self._seconds -= spent
        report = decode(reply) if isinstance(reply, dict) else {}
        evidence = vetted_evidence(report, None, code, "")
        if report.get("error") not in self._errors(answer, *judges):
            evidence = Evidence(fixes=evidence.fixes)
        if re.search(r"\d", evidence.crash):
            # A size or a position may be a hidden input's.
            evidence.crash = ""
        fixes, evidence.fixes = [fix for fix in evidence.fixes if fix.is_whole], []
        for fix in fixes:
            again = self._rerun(right | {answer: fix.code}, answer, to_pass, stop_at=to_pass)
            if again.verdicts.keys() >= {*judges} and to_pass.isdisjoint(again.lost):
                evidence.fixes.append(fix)
        return evidence

    def _rerun(
        self, changes: dict[str, str], answer: str, tests: set[str], stop_at: set[str]
    ) -> Run:
        cells, start, needed = self._job.cells, self._places[answer], self._needed_by(tests)
        kept = cells[: start + 1] + [
            cell
            for cell in cells[start + 1 : max(self._places[name] for name in tests) + 1]
            if self._run.seconds.get(cell.id, 0) < SLOW_SECONDS
            or cell.grade_id in tests
            or cell in needed
        ]
        run = self._rerunner.run(replace(self._changed(changes, kept), stop_at=stop_at), start)
        self._seconds -= run.total_seconds
        return run

    def _changed(self, changes: dict[str, str], cells: list[Cell]) -> Job:
        cells = [replace(cell, source=changes.get(cell.grade_id, cell.source)) for cell in cells]
        job = replace(self._job, cells=cells, total_seconds=self._seconds)
        return replace(job, shown=False, explained=False)

    def _needed_by(self, tests: Collection[str]) -> list[Cell]:
        """Return the cells that set or change what these tests read, from the last one up."""
        names, needed = set[str](), []
        for cell in reversed([cell for cell in self._job.cells if cell.is_code]):
            source = self._source(cell, {})
            own = statements(source)
            # An answer may fail to set what it should.
            both = [*own, *statements(self._solutions.get(cell.grade_id, ""))]
            if any((each.binds | each.alters) & names for each in both):
                needed.append(cell)
                names -= {name for each in both for name in each.replaces}
            elif cell.grade_id not in tests:
                continue
            names |= names_in(source).reads
        return needed

    def _source(self, cell: Cell, changes: Mapping[str, str]) -> str:
        return {**self._tests, **changes}.get(cell.grade_id, cell.source) if cell.is_code else ""

    def _is(self, answer: str, versions: Mapping[str, str]) -> bool:
        source = self._job.cells[self._places[answer]].source
        return without_layout(source) == without_layout(versions.get(answer, ""))

    def _errors(self, answer: str, *tests: str) -> set[str]:
        """Return the types of the exceptions that an answer's cell and these tests raised."""
        cells = [cell for cell in self._job.cells if answer and cell.grade_id == answer]
        errors = (error_in(self._run.outputs.get(cell.id, [])) for cell in cells)
        verdicts = [self._run.verdicts[name] for name in tests]
        kinds = {"Endless" if each.stopped else each.error for each in verdicts}
        return {*kinds, *(error["ename"] for error in errors if error)} - {""}

    def _titles(self, names: Collection[str]) -> str:
        titles = (self._assignment.title(self._job.notebook, name) for name in names)
        return ", ".join(f"“{title}”" for title in dict.fromkeys(titles))

    def _report_blank(self, test: str, answer: str) -> None:
        verdict, title = self._run.verdicts[test], self._titles([answer])
        if answer == verdict.answer:
            verdict.reason, verdict.cause = "It isn't written.", "not written"
        else:
            verdict.reason += f"\nIt uses {title}, which isn't written."
            verdict.cause = f"uses {title}, which isn't written"

    def _report_cause(self, answer: str, right: Collection[str], mended: list[str]) -> None:
        verdicts, titles = self._run.verdicts, self._titles([*right, answer])
        later = [name for name in mended if verdicts[name].answer != answer]
        for name in later:
            verdicts[
                name
            ].reason += (
                f"\nThe cause is further up: this test passes with a right answer to {titles}."
            )
            verdicts[name].cause, verdicts[name].first_cause = f"follows from {titles}", answer
        for name in [name for name in mended if name not in later][:1]:
            if right:
                verdicts[name].reason += f"\nIt also uses {self._titles(right)}: mend that too."
            if later:
                tests = self._titles(later)
                verdicts[name].reason += f"\nWith a right answer here, these pass too: {tests}."

    def _report_line(self, answer: str, evidence: Evidence, tests: list[str]) -> None:
        for verdict in (self._run.verdicts[name] for name in tests):
            place = self._places[verdict.answer or answer]
            cell = plain_python(self._job.cells[place].source)
            reason = wording.explain(evidence, "", cell)
            # The visible part may have explained the same exception.
            told = [each for each in verdict.reason.split("\n") if each not in reason.sentences]
            verdict.reason = "\n".join([*told, *reason.sentences])
            verdict.lines = [line.number for line in reason.lines if line.cell == cell]
            verdict.cause = verdict.cause or reason.cause
