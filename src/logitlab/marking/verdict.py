"""From a hidden test to a mark, such that one mistake costs one exercise."""

import traceback
import warnings
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from types import CodeType
from typing import Protocol

from logitlab.checks.checker import STAND_IN
from logitlab.course.secrets import Secrets
from logitlab.marking import probes
from logitlab.marking.student import WRONG_RESULT, Criterion, Session, Student
from logitlab.notebook.cells import Cell
from logitlab.notebook.master import Master


class OpenSession(Protocol):
    def __call__(self, *, fresh: bool = False) -> AbstractContextManager[Session]:
        """The notebook's state at the test. A `fresh` process has never held a hidden input."""


@dataclass
class Verdict:
    answer: str
    criteria: list[Criterion] = field(default_factory=list)
    passed: bool = False
    uncounted: list[str] = field(default_factory=list)
    """Criteria that held, but earn nothing: only form was right, or a library did the work."""
    replaced: list[str] = field(default_factory=list)
    """Earlier exercises for which the reference stood in."""
    mistake: str | None = None
    stopped: str = ""
    details: list[str] = field(default_factory=list)
    """Why criteria failed. This can quote hidden inputs, so it is never stored."""

    @property
    def score(self) -> float:
        return float(sum(criterion.points for criterion in self.criteria if criterion.met))


@dataclass
class Judge:
    master: Master
    secrets: Secrets

    def verdicts(
        self, cells: list[Cell], sessions: Mapping[str, OpenSession]
    ) -> dict[str, Verdict]:
        """Mark the notebook that ran `cells`. `sessions` holds the way in to each test's state."""
        order, verdicts = list(self.master.answers), {}
        failed: set[str] = set()
        tests = [test for test in self.master.tests if test.name in sessions]
        # In the answers' order, no reference is handed out before all of its own tests are over.
        for test in sorted(tests, key=lambda test: order.index(test.answer)):
            verdicts[test.name] = self.verdict(test.code, test.answer, sessions[test.name], failed)
            if not verdicts[test.name].passed:
                failed.add(test.answer)
        return verdicts

    def verdict(
        self, test: CodeType, answer: str, open_session: OpenSession, failed: Collection[str]
    ) -> Verdict:
        """The better of two attempts: with failed earlier exercises replaced, and as handed in."""
        order = list(self.master.answers)
        earlier = [name for name in order[: order.index(answer)] if name in failed]
        verdicts = []
        # Replacing comes first, so that an earlier endless loop is usually waited for just once.
        for replaced in [earlier, []] if earlier else [[]]:
            with open_session() as session:
                verdicts.append(self._attempt(test, answer, session, replaced))
            if verdicts[-1].passed:
                break
        return max(verdicts, key=lambda verdict: verdict.score)

    def _attempt(
        self, test: CodeType, answer: str, session: Session, replaced: list[str]
    ) -> Verdict:
        lab = self.master.lab
        helper, student = (Student(session, self.secrets, answer) for _ in range(2))
        if replaced:
            references = [self.master.answers[name] for name in replaced]
            helper.run(probes.use_references, lab, answer, references, lasting=True)
        stand_in = helper.run(probes.find_stand_in, lab, answer).result is True
        try:
            # Wrong results make the test's own arithmetic warn, which is nobody's concern.
            with warnings.catch_warnings(action="ignore"):
                probes.detached(test)(student)
        except WRONG_RESULT as failure:
            student.failures.append(failure)

        verdict = Verdict(answer, student.criteria, replaced=replaced)
        if stand_in or not any(each.met and not each.form for each in verdict.criteria):
            verdict.uncounted = [each.name for each in verdict.criteria if each.met]
            for criterion in verdict.criteria:
                criterion.met = False
        verdict.passed = verdict.score > 0 and not student.failures
        verdict.stopped = session.stopped
        verdict.details = [_explain(failure) for failure in student.failures]
        if stand_in:
            verdict.mistake = STAND_IN
        elif not verdict.passed:
            mistake = helper.run(probes.name_mistake, lab, answer, not replaced).result
            verdict.mistake = mistake if isinstance(mistake, str) else None
        return verdict


def _explain(failure: BaseException) -> str:
    frames = traceback.walk_tb(failure.__traceback__)
    lines = [line for frame, line in frames if frame.f_globals.get("__name__") == "hidden"]
    return f"line {lines[-1] if lines else '?'} of the hidden part: {failure!r}"
