"""From hidden tests to marks, such that one mistake costs one exercise and a slip costs little."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from logitlab.checks.diagnosis import STAND_IN
from logitlab.checks.names import names_in, plain_python
from logitlab.course.secrets import Secrets
from logitlab.marking import probes
from logitlab.marking.attempt import Attempt, Examination, OpenSession
from logitlab.marking.findings import Findings
from logitlab.marking.investigation import Investigation
from logitlab.marking.student import Student
from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import Cell
from logitlab.notebook.master import Master, Test


@dataclass
class Judge:
    """Marks one notebook."""

    master: Master
    secrets: Secrets
    explains: bool = True
    """False where it only matters which tests pass. Slips and near misses then earn nothing."""
    _verdicts: dict[str, Verdict] = field(default_factory=dict)
    _investigations: dict[str, Investigation] = field(default_factory=dict)
    _checks: dict[str, Any] = field(default_factory=dict)

    def verdicts(
        self, cells: list[Cell], sessions: Mapping[str, OpenSession]
    ) -> dict[str, Verdict]:
        """Mark the notebook that ran `cells`. `sessions` holds the way in to each test's state."""
        sources = {cell.grade_id: cell.source for cell in cells if cell.is_answer}
        if self.explains and sessions:
            self.hear_checks(list(sessions.values())[-1])
        return {
            test.name: self.verdict(test, sources.get(test.answer, ""), sessions[test.name])
            for test in self._tests()
            if test.name in sessions
        }

    def hear_checks(self, open_session: OpenSession) -> None:
        """Take the visible checks' own words, while there is nothing hidden for them to quote."""
        with open_session() as session:
            heard = Student(session, self.secrets, "").run(probes.latest_checks, self.master.lab)
        self._checks = heard.result if isinstance(heard.result, dict) else {}

    def _checked(self, answer: str) -> Findings:
        return Findings.read(self._checks.get(answer))

    def verdict(self, test: Test, source: str, open_session: OpenSession) -> Verdict:
        """`source` is the answer's cell."""
        names = [each.name for each in self._tests()]
        before = [n for n in names[: names.index(test.name)] if n in self._verdicts]
        lost = {n: self._verdicts[n] for n in before if not self._verdicts[n].passed}
        charged = next((n for n, each in lost.items() if each.answer == test.answer), "")
        failed = list(dict.fromkeys(v.answer for v in lost.values() if v.answer != test.answer))
        examination = Examination(self.master, self.secrets, test, open_session, bool(charged))
        verdict = self._verdict(examination, plain_python(source), failed, charged)
        self._verdicts[test.name] = verdict
        return verdict

    def _tests(self) -> list[Test]:
        """In the answers' order, so that no reference is handed out before its tests are over."""
        order = list(self.master.answers)
        tests = (test for test in self.master.tests if test.code)
        return sorted(tests, key=lambda test: order.index(test.answer))

    def _verdict(
        self, examination: Examination, source: str, failed: list[str], charged: str
    ) -> Verdict:
        test = examination.test
        needed = self._needed_by(test.answer, source)
        suspects = [name for name in failed if name in needed]
        first = self._investigations.get(charged)
        repair = first.repair if first else None
        # One slip costs one test, even where the answer has two.
        if repair and len(repair.pointers) == 1 and self._verdicts[charged].floor:
            repaired = examination.attempt(suspects, repair=repair.source).verdict
            if repaired.passed:
                return repaired

        attempt = self._best_attempt(examination, failed, needed)
        verdict = attempt.verdict
        if first and first.earned and not (repair or verdict.passed):
            # The first test's search may have stopped short, and now a repair could earn more.
            first.earned = 0
            first.conclude()
            if first.repair:
                return self._verdict(examination, source, failed, charged)
        if self.explains and not verdict.passed and verdict.mistake != STAND_IN:
            self._forgive_near_misses(examination, attempt)
            if charged and self._verdicts[charged].lines:
                self._explain_as(self._verdicts[charged], verdict, test)
            else:
                replaced = [n for n in self.master.answers if n in {*suspects, *verdict.replaced}]
                checked, earned = self._checked(test.answer), verdict.score / (test.points or 1)
                investigation = Investigation(
                    examination, attempt, replaced, source, checked, earned
                )
                self._investigations[test.name] = investigation
                investigation.conclude()
        verdict.replaced = [name for name in verdict.replaced if name in needed] or verdict.replaced
        return verdict

    def _best_attempt(
        self, examination: Examination, failed: list[str], needed: list[str]
    ) -> Attempt:
        """As handed in, with failed answers replaced, or with all that it needs replaced.

        The last is for a flaw too small to fail its own test. The order changes no mark.
        """
        everything = [name for name in self.master.answers if name in {*failed, *needed}]
        choices = [[], failed, everything]
        if set(failed) & set(needed) and not self._checked(examination.test.answer).passed:
            # This also waits for an earlier endless loop just once, as a rule.
            choices = [failed, [], everything]
        attempts = []
        for replaced in dict.fromkeys(map(tuple, choices)):
            attempts.append(examination.attempt(replaced))
            if attempts[-1].verdict.passed:
                return attempts[-1]
        attempts.sort(key=lambda each: (not each.student.came_near, len(each.verdict.replaced)))
        return max(attempts, key=attrgetter("verdict.score"))

    def _needed_by(self, answer: str, source: str) -> list[str]:
        """The earlier answers that this one uses, or that its reference does."""
        answers = self.master.answers
        reads, needed = names_in(source).reads | names_in(answers[answer]).reads, []
        for earlier in reversed(list(answers)[: list(answers).index(answer)]):
            names = names_in(answers[earlier])
            if names.binds & reads:
                needed.append(earlier)
                reads |= names.reads
        return needed[::-1]

    def _forgive_near_misses(self, examination: Examination, attempt: Attempt) -> None:
        if not attempt.student.came_near:
            return
        verdict = attempt.verdict
        forgiven = examination.attempt(verdict.replaced, forgiving=True).verdict
        if forgiven.score > verdict.score:
            exact = {each.name for each in verdict.criteria if each.met} | {*verdict.uncounted}
            verdict.near = [c.name for c in forgiven.criteria if c.met and c.name not in exact]
            for criterion in forgiven.criteria:
                criterion.met = criterion.name in exact
            verdict.criteria, verdict.ceiling = forgiven.criteria, forgiven.ceiling
            verdict.uncounted = []

    def _explain_as(self, first: Verdict, verdict: Verdict, test: Test) -> None:
        """An answer's second test needs no second search."""
        verdict.mistake, verdict.reason, verdict.lines = first.mistake, first.reason, first.lines
        if first.floor:
            points = next(t.points for t in self._tests() if self._verdicts.get(t.name) is first)
            verdict.floor = first.floor / points * test.points
