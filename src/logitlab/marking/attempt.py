"""One run of one hidden test, and the marks that its criteria give."""

import traceback
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from logitlab.checks.diagnosis import STAND_IN
from logitlab.checks.names import plain_python
from logitlab.course.secrets import Secrets
from logitlab.marking import probes
from logitlab.marking.observed import Observed
from logitlab.marking.student import WRONG_RESULT, Criterion, Session, Student
from logitlab.marking.verdict import Verdict
from logitlab.notebook.master import Master, Test
from logitlab.support.errors import CourseError

MAIN_JOB_SHARE = 0.5
ONLY_CRITERION = "Gives the right results"


class OpenSession(Protocol):
    def __call__(self, *, fresh: bool = False) -> AbstractContextManager[Session]:
        """The notebook's state at the test. A `fresh` process has never held a hidden input."""


@dataclass
class Attempt:
    verdict: Verdict
    student: Observed


@dataclass
class Examination:
    """One test, and the way in to the notebook that it marks."""

    master: Master
    secrets: Secrets
    test: Test
    open_session: OpenSession
    charged: bool

    def attempt(
        self, replaced: Sequence[str], *, repair: str = "", forgiving: bool = False
    ) -> Attempt:
        """With references in place of the `replaced` answers, and `repair` in place of this one."""
        with self.open_session() as session:
            self.substitute(session, replaced, repair)
            stand_in = self._uses_stand_in(session)
            student = Observed(session, self.secrets, self.test.answer, charged=self.charged)
            student.forgiving = forgiving
            finished = self.run_test(student)
            verdict = self._verdict(student, finished, stand_in)
            verdict.replaced, verdict.stopped = list(replaced), session.stopped
        return Attempt(verdict, student)

    def ask(self, session: Session, probe: Any, *inputs: Any, lasting: bool = False) -> Any:
        """Run one of the grader's own probes about this answer."""
        answer = self.test.answer
        student = Student(session, self.secrets, answer)
        return student.run(probe, self.master.lab, answer, *inputs, lasting=lasting)

    def substitute(self, session: Session, replaced: Sequence[str], repair: str = "") -> None:
        if replaced or repair:
            references = {name: plain_python(self.master.answers[name]) for name in replaced}
            self.ask(session, probes.substitute, references, repair, lasting=True)

    def run_test(self, student: Observed) -> bool:
        """False where it ended early, outside any criterion."""
        assert self.test.code
        finished = True
        try:
            # Wrong results make the test's own arithmetic warn, which is nobody's concern.
            with warnings.catch_warnings(action="ignore"):
                probes.detached(self.test.code)(student)
        except WRONG_RESULT as failure:
            student.failures.append(failure)
            student.note_miss(ONLY_CRITERION, failure)
            finished = False
        if not student.criteria:
            student.criteria.append(Criterion(ONLY_CRITERION, self.test.points, met=finished))
        return finished

    def _uses_stand_in(self, session: Session) -> bool:
        outcome = self.ask(session, probes.find_stand_in)
        # Anything but an exception or an answer means that the student's code has interfered.
        if not (
            session.stopped or isinstance(outcome.result, bool) or ": " in (outcome.error or "")
        ):
            session.stopped = "crashed or ended Python"
        if outcome.error is not None and not session.stopped:
            raise CourseError(
                f"{self.test.answer} couldn't be checked for banned libraries ({outcome.error}). "
                "If logitlab has been upgraded, run `logitlab build`."
            )
        return outcome.result is True

    def _verdict(self, student: Observed, finished: bool, stand_in: bool) -> Verdict:
        criteria, points = student.criteria, self.test.points
        self._scale(criteria, finished)
        verdict = Verdict(self.test.answer, criteria, mistake=STAND_IN if stand_in else None)
        main = [each.met for each in criteria if each.main]
        if not all(main) or not (finished or main) and self._has_main_job():
            verdict.ceiling = MAIN_JOB_SHARE * points
        if stand_in or not any(each.met and not each.form for each in criteria):
            verdict.uncounted = [each.name for each in criteria if each.met]
            for criterion in criteria:
                criterion.met = False
        crashed = {name for name, miss in student.misses.items() if miss.is_crash}
        verdict.untested = [each.name for each in criteria if each.form and each.name in crashed]
        verdict.passed = not student.failures and all(each.met for each in criteria)
        verdict.details = [_detail(failure) for failure in student.failures]
        return verdict

    def _scale(self, criteria: list[Criterion], finished: bool) -> None:
        """The cell's own points count. Criteria that were never reached keep their share."""
        points, total = self.test.points, sum(each.points for each in criteria)
        if not finished:
            total = max(total, self.test.written_points, points)
        elif abs(total - points) > 1e-9:
            total = max(total, self.test.written_points)
        for criterion in criteria if total else ():
            criterion.points *= points / total

    def _has_main_job(self) -> bool:
        """A call's keywords are stored as a tuple among the code's constants."""
        constants = self.test.code.co_consts if self.test.code else ()
        return any(isinstance(each, tuple) and "main" in each for each in constants)


def _detail(failure: BaseException) -> str:
    frames = traceback.walk_tb(failure.__traceback__)
    lines = [line for frame, line in frames if frame.f_globals.get("__name__") == "hidden"]
    return f"line {lines[-1] if lines else '?'} of the hidden part: {failure!r}"
