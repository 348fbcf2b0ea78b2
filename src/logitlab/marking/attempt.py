"""One run of one hidden test, and the marks that its criteria give."""

import traceback
import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from logitlab.checks.diagnosis import STAND_IN
from logitlab.checks.names import plain_python
from logitlab.checks.values import WHOLE
from logitlab.course.secrets import Secrets
from logitlab.marking import part_marks, probes
from logitlab.marking.observed import ObservedStudent
from logitlab.marking.student import WRONG_RESULT, Criterion, Session, Student
from logitlab.marking.verdict import Verdict
from logitlab.notebook.master import Master, Test
from logitlab.support.errors import CourseError


class OpenSession(Protocol):
    def __call__(self, *, fresh: bool = False) -> AbstractContextManager[Session]:
        """Open the notebook's state at the test. A `fresh` one has never held a hidden input."""


@dataclass(frozen=True)
class AnswerVersion:
    """How an attempt differs from the notebook as it was handed in."""

    replaced: tuple[str, ...] = ()
    """Earlier answers for which the reference stands in."""
    retyped: tuple[str, ...] = ()
    """Cells that are run again, with ordinary characters for pasted ones."""
    fix: str = ""
    """The answer's code after small edits."""
    forgiving: bool = False
    """Whether a near miss passes."""


@dataclass
class Attempt:
    version: AnswerVersion
    verdict: Verdict
    student: ObservedStudent


@dataclass
class HiddenTestRunner:
    """Runs one hidden test on versions of the notebook that it marks."""

    master: Master
    secrets: Secrets
    test: Test
    open_session: OpenSession
    charged: bool

    def run(self, version: AnswerVersion) -> Attempt:
        with self.open_session() as session:
            self.substitute(session, version)
            stand_in = self._uses_stand_in(session)
            student = ObservedStudent(session, self.secrets, self.test.answer, charged=self.charged)
            student.forgiving = version.forgiving
            finished = self.run_test(student)
            verdict = self._verdict(student, finished, stand_in)
            verdict.replaced, verdict.stopped = list(version.replaced), session.stopped
        return Attempt(version, verdict, student)

    def ask(self, session: Session, probe: Any, *inputs: Any, lasting: bool = False) -> Any:
        """Run one of the grader's own probes about this answer."""
        answer = self.test.answer
        student = Student(session, self.secrets, answer)
        return student.run(probe, self.master.lab, answer, *inputs, lasting=lasting)

    def substitute(self, session: Session, version: AnswerVersion) -> None:
        if version.replaced or version.retyped or version.fix:
            references = {n: plain_python(self.master.answers[n]) for n in version.replaced}
            inputs = references, version.retyped, version.fix
            self.ask(session, probes.substitute, *inputs, lasting=True)

    def run_test(self, student: ObservedStudent) -> bool:
        """Run the test's code, and return False if it ended early, outside any criterion."""
        assert self.test.code
        finished = True
        try:
            # Wrong results make the test's own arithmetic warn, which is nobody's concern.
            with warnings.catch_warnings(action="ignore"):
                probes.detached(self.test.code)(student)
        except WRONG_RESULT as failure:
            student.failures.append(failure)
            student.note_miss(WHOLE, failure)
            finished = False
        if not student.criteria:
            student.criteria.append(Criterion(WHOLE, self.test.points, met=finished))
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

    def _verdict(self, student: ObservedStudent, finished: bool, stand_in: bool) -> Verdict:
        criteria, points = student.criteria, self.test.points
        self._scale(criteria, finished)
        verdict = Verdict(self.test.answer, criteria, mistake=STAND_IN if stand_in else None)
        main = [each.met for each in criteria if each.main]
        if not all(main) or not (finished or main) and self._has_main_job():
            verdict.ceiling = part_marks.main_job_ceiling(points, verdict.score)
        if stand_in or part_marks.is_only_form(criteria):
            verdict.uncounted = [each.name for each in criteria if each.met]
            for criterion in criteria:
                criterion.met = False
        crashed = {name for name, miss in student.misses.items() if miss.is_crash}
        verdict.untested = [each.name for each in criteria if each.form and each.name in crashed]
        verdict.passed = not student.failures and all(each.met for each in criteria)
        verdict.details = [_detail(failure) for failure in student.failures]
        return verdict

    def _scale(self, criteria: list[Criterion], finished: bool) -> None:
        """Scale the criteria to the cell's points. Those never reached keep their share."""
        points, total = self.test.points, sum(each.points for each in criteria)
        if not finished:
            total = max(total, self.test.written_points, points)
        elif abs(total - points) > 1e-9:
            total = max(total, self.test.written_points)
        for criterion in criteria if total else ():
            criterion.points *= points / total

    def _has_main_job(self) -> bool:
        # A call's keywords are stored as a tuple among the code's constants.
        constants = self.test.code.co_consts if self.test.code else ()
        return any(isinstance(each, tuple) and "main" in each for each in constants)


def _detail(failure: BaseException) -> str:
    frames = traceback.walk_tb(failure.__traceback__)
    lines = [line for frame, line in frames if frame.f_globals.get("__name__") == "hidden"]
    return f"line {lines[-1] if lines else '?'} of the hidden part: {failure!r}"
