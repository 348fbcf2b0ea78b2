"""From hidden tests to marks, such that one mistake costs one exercise and a slip costs little."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from logitlab.checks.crashes import character_name
from logitlab.checks.diagnosis import STAND_IN
from logitlab.checks.names import names_in, plain_python
from logitlab.checks.slips.search import Fix
from logitlab.checks.slips.syntax import pasted_character, retyped
from logitlab.course.secrets import Secrets
from logitlab.marking import part_marks, probes
from logitlab.marking.attempt import AnswerVersion, Attempt, HiddenTestRunner, OpenSession
from logitlab.marking.investigation import Findings, investigate, read_exercise
from logitlab.marking.student import Student
from logitlab.marking.verdict import Verdict
from logitlab.marking.vetting import StudentCode
from logitlab.notebook.cells import Cell
from logitlab.notebook.master import Master, Test

RETYPED = (
    "Python couldn't read it, as it holds the character {}. Text that is pasted from a page often "
    "does. It was marked with ordinary characters, at no cost."
)


@dataclass
class Cause:
    """Why an answer failed a test. Its later tests need no second search."""

    findings: Findings
    share: float = 0
    """Of a test's points, what the answer earns for being a few edits from a better one."""
    one_edit: str = ""
    """The code after one edit, if that passed the test."""


@dataclass
class Judge:
    """Marks one notebook."""

    master: Master
    secrets: Secrets
    explains: bool = True
    """False where it only matters which tests pass. Slips and near misses then earn nothing."""
    _verdicts: dict[str, Verdict] = field(default_factory=dict)
    _causes: dict[str, Cause] = field(default_factory=dict)
    """By test."""
    _checks: dict[str, Any] = field(default_factory=dict)

    def verdicts(
        self, cells: list[Cell], sessions: Mapping[str, OpenSession]
    ) -> dict[str, Verdict]:
        """Mark the notebook that ran `cells`. `sessions` holds the way in to each test's state."""
        sources = {cell.grade_id: cell.source for cell in cells if cell.is_answer}
        if self.explains and sessions:
            self.read_visible_checks(list(sessions.values())[-1])
        verdicts = {}
        for test in (each for each in self._tests() if each.name in sessions):
            above = cells[: next(i for i, cell in enumerate(cells) if cell.grade_id == test.name)]
            own = [plain_python(cell.source) for cell in above if cell.is_code and cell.is_editable]
            code = StudentCode(plain_python(sources.get(test.answer, "")), own)
            verdicts[test.name] = self.verdict(test, code, sessions[test.name])
        return verdicts

    def read_visible_checks(self, open_session: OpenSession) -> None:
        """Take the visible checks' own words, while there is nothing hidden for them to quote."""
        with open_session() as session:
            read = Student(session, self.secrets, "").run(probes.latest_checks, self.master.lab)
        self._checks = read.result if isinstance(read.result, dict) else {}

    def verdict(self, test: Test, code: StudentCode, open_session: OpenSession) -> Verdict:
        """Mark one test, after those that come before it."""
        before = takewhile(lambda each: each.name != test.name, self._tests())
        lost = [t for t in before if t.name in self._verdicts and not self._verdicts[t.name].passed]
        charged = next((each.name for each in lost if each.answer == test.answer), "")
        failed = tuple(dict.fromkeys(each.answer for each in lost if each.answer != test.answer))
        needed = self._needed_by(test.answer, retyped(code.answer))
        pasted = self._pasted_cells(code)
        runner = HiddenTestRunner(self.master, self.secrets, test, open_session, bool(charged))
        cause = self._causes.get(charged)

        attempts = []
        for version in self._versions(test, failed, needed, cause):
            attempts.append(runner.run(replace(version, retyped=tuple(pasted.values()))))
            if attempts[-1].verdict.passed:
                break
        best = max(attempts, key=_merit)
        verdict = best.verdict
        if self.explains and not verdict.passed and verdict.mistake != STAND_IN:
            verdict = _with_near_misses(runner, best)
            if not (cause and cause.findings.is_specific):
                suspects = {*best.version.replaced, *(name for name in failed if name in needed)}
                replaced = tuple(name for name in self.master.answers if name in suspects)
                version = replace(best.version, replaced=replaced)
                cause = self._find_cause(runner, best, version, code.retyped(pasted), verdict.score)
            self._causes[test.name] = cause
            verdict = _with_cause(verdict, cause, test.points)
        notes = [
            RETYPED.format(character_name(pasted_character(cell))) for cell in list(pasted)[:1]
        ]
        self._verdicts[test.name] = replace(
            verdict,
            reason="\n".join(filter(None, [verdict.reason, *notes])),
            replaced=[name for name in verdict.replaced if name in needed] or verdict.replaced,
        )
        return self._verdicts[test.name]

    def _tests(self) -> list[Test]:
        """Return them in the answers' order, so that no reference is handed out too early."""
        order = list(self.master.answers)
        tests = (test for test in self.master.tests if test.code)
        return sorted(tests, key=lambda test: order.index(test.answer))

    def _versions(
        self, test: Test, failed: tuple[str, ...], needed: list[str], cause: Cause | None
    ) -> list[AnswerVersion]:
        """Return the versions that earn their whole score. Their order changes no mark."""
        # The last is for a flaw that is too small to fail its own test.
        everything = tuple(name for name in self.master.answers if name in {*failed, *needed})
        choices = [(), failed, everything]
        suspects = tuple(name for name in failed if name in needed)
        if suspects and self._checks.get(test.answer) != probes.PASSED:
            # This also waits for an earlier endless loop just once, as a rule.
            choices = [failed, (), everything]
        versions = [AnswerVersion(replaced) for replaced in dict.fromkeys(choices)]
        if cause and cause.one_edit and cause.share:
            # One slip costs one test, even where the answer has two.
            versions.insert(0, AnswerVersion(suspects, fix=cause.one_edit))
        return versions

    def _needed_by(self, answer: str, source: str) -> list[str]:
        """Return the earlier answers that this one uses, or that its reference does."""
        answers = self.master.answers
        reads, needed = names_in(source).reads | names_in(answers[answer]).reads, []
        for earlier in reversed(list(answers)[: list(answers).index(answer)]):
            names = names_in(answers[earlier])
            if names.binds & reads:
                needed.append(earlier)
                reads |= names.reads
        return needed[::-1]

    def _pasted_cells(self, code: StudentCode) -> dict[str, str]:
        """Return the answer's cell and its helpers', retyped, where Python refuses a character."""
        pasted = {cell: typed for cell in code.cells if (typed := retyped(cell)) != cell}
        helpers = names_in(retyped(code.answer)).reads
        for reference in self.master.answers.values() if pasted else ():
            helpers -= names_in(reference).binds
        return {
            cell: typed
            for cell, typed in pasted.items()
            if cell == code.answer or names_in(typed).binds & helpers
        }

    def _find_cause(
        self,
        runner: HiddenTestRunner,
        attempt: Attempt,
        version: AnswerVersion,
        code: StudentCode,
        score: float,
    ) -> Cause:
        """Search for fixes, and put each to the hidden test."""
        test, stored = runner.test, read_exercise(runner)
        share, points = stored["slip_share"], test.points or 1
        has_more_tests = sum(each.answer == test.answer for each in self._tests()) > 1
        edits = part_marks.edits_that_pay(share, 0 if has_more_tests else score, points)
        findings = investigate(runner, attempt, version, code, self._checks.get(test.answer), edits)
        floor, accepted = 0.0, list[Fix]()
        for fix in findings.evidence.fixes:
            count = len(fix.pointers)
            if fix.is_whole or count <= edits:
                edited = runner.run(replace(version, fix=fix.code)).verdict
                if part_marks.edit_counts(edited.score, points, bool(findings.evidence.error)):
                    floor = max(floor, part_marks.slip_floor(share, count, edited.score))
                if edited.passed:
                    accepted.append(replace(fix, is_whole=True))
                    if findings.passes_check:
                        break
        # The same edit of another line may fail the test by a hair, and still be the true place.
        kinds = {fix.pointers[0].slip for fix in accepted if not findings.passes_check}
        alike = (f for f in findings.evidence.fixes if f.is_whole and f.pointers[0].slip in kinds)
        findings.evidence.fixes = accepted + [fix for fix in alike if fix not in accepted]
        if findings.is_main_mistake:
            return Cause(findings)
        one_edit = next((fix.code for fix in accepted if len(fix.pointers) == 1), "")
        return Cause(findings, floor / points, one_edit)


def _merit(attempt: Attempt) -> tuple[bool, float, bool, int]:
    verdict = attempt.verdict
    score = verdict.score if verdict.passed or not attempt.version.fix else -1
    return verdict.passed, score, attempt.student.came_near, -len(verdict.replaced)


def _with_near_misses(runner: HiddenTestRunner, attempt: Attempt) -> Verdict:
    verdict = attempt.verdict
    if not attempt.student.came_near:
        return verdict
    forgiven = runner.run(replace(attempt.version, forgiving=True)).verdict
    if forgiven.score <= verdict.score:
        return verdict
    exact = {each.name for each in verdict.criteria if each.met} | {*verdict.uncounted}
    return replace(
        verdict,
        criteria=[replace(each, met=each.name in exact) for each in forgiven.criteria],
        near=[each.name for each in forgiven.criteria if each.met and each.name not in exact],
        ceiling=forgiven.ceiling,
        uncounted=[],
    )


def _with_cause(verdict: Verdict, cause: Cause, points: float) -> Verdict:
    findings, ceiling = cause.findings, verdict.ceiling
    if findings.is_main_mistake and ceiling is None:
        ceiling = part_marks.main_job_ceiling(points, verdict.score)
    reason = findings.reason()
    return replace(
        verdict,
        ceiling=ceiling,
        floor=cause.share * points,
        mistake=findings.evidence.mistake or None,
        reason="\n".join(reason.sentences),
        cause=reason.cause,
        lines=[line.number for line in reason.lines if line.cell == findings.cell],
        passes_check=findings.passes_check,
        search_failed=bool(findings.failure) and not verdict.stopped,
        details=[*verdict.details, *filter(None, [findings.failure])],
    )
