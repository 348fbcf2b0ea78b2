"""Why an answer lost points, asked of a process that has never held a hidden input."""

import json
import marshal
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from logitlab.checks import wording
from logitlab.checks.diagnosis import Evidence
from logitlab.checks.exercise import is_claim
from logitlab.checks.known import RESULTS_FILE
from logitlab.checks.slips.program import is_blank
from logitlab.checks.values import brief, decode, describe
from logitlab.marking import probes
from logitlab.marking.attempt import AnswerVersion, Attempt, HiddenTestRunner
from logitlab.marking.counterexample import find_counterexample
from logitlab.marking.vetting import StudentCode, vetted_evidence
from logitlab.support.errors import CourseError

UNFINISHED = "Part of it isn't written, or it uses something that the notebook doesn't define."
WRONG_VALUE = (
    "It has the right form, which is all that the visible check tests, but it isn't right."
)
BEYOND_THE_CHECK = "It passes the visible check, which tries only a few small examples."


@dataclass
class Findings:
    cell: str
    symptom: list[str]
    """Sentences on what was seen."""
    evidence: Evidence = field(default_factory=Evidence)
    hint: str = ""
    """The catalogue's, for the mistake that was recognised."""
    is_main_mistake: bool = False
    passes_check: bool = False
    is_blank: bool = False
    failure: str = ""
    """The error that ended the search, if one did."""

    @property
    def is_specific(self) -> bool:
        return bool(self.evidence.mistake or self.reason().lines)

    def reason(self) -> wording.Reason:
        reason = wording.explain(self.evidence, self.hint, self.cell)
        cause = "not written" if self.is_blank else reason.cause
        return replace(reason, sentences=[*self.symptom, *reason.sentences], cause=cause)


def investigate(
    runner: HiddenTestRunner,
    attempt: Attempt,
    version: AnswerVersion,
    code: StudentCode,
    checked: Any,
    edits_that_pay: int,
) -> Findings:
    """Find why an answer failed. `checked` is the visible check's report from before any test."""
    stored = read_exercise(runner)
    if is_blank(code.answer, stored["given"]):
        return Findings(code.answer, ["It isn't written."], is_blank=True)
    examples = runner.secrets.source / runner.master.lab / "examples.py"
    public = examples.read_text(encoding="utf-8")
    with runner.open_session(fresh=True) as session:
        runner.substitute(session, version)
        is_changed = version != AnswerVersion()
        outcome = runner.ask(session, probes.diagnose, code.answer, edits_that_pay, is_changed)
        if outcome.result == probes.PASSED and stored["form_only"]:
            return Findings(code.answer, [WRONG_VALUE], passes_check=True)
        if outcome.result == probes.PASSED:
            findings = Findings(code.answer, [BEYOND_THE_CHECK], passes_check=True)
            found = find_counterexample(runner, session, attempt.student)
            if found and not session.stopped:
                probe = marshal.dumps(found.sent.probe.__code__)
                outcome = runner.ask(session, probes.diagnose_input, probe, found.sent.inputs)
                findings.symptom += found.sentences
                findings.evidence = vetted_evidence(outcome.result, checked, code, public)
                findings.failure = outcome.error or ""
            return findings

    evidence = vetted_evidence(outcome.result, checked, code, public)
    mistake = stored["mistakes"].get(evidence.mistake, {})
    return Findings(
        code.answer,
        [] if outcome.error else [_symptom(evidence, stored)],
        replace(evidence, mistake=evidence.mistake if mistake else ""),
        mistake.get("hint", ""),
        mistake.get("main", False),
        failure=outcome.error or "",
    )


def read_exercise(runner: HiddenTestRunner) -> dict[str, Any]:
    """Return what the build stored about the answer that this test marks."""
    file = runner.secrets.source / runner.master.lab / RESULTS_FILE
    stored = _read(file, file.stat().st_mtime_ns).get(runner.test.answer, {})
    if "form_only" not in stored:
        raise CourseError(f"{file} is out of date. Run `logitlab build`.")
    return stored


@lru_cache(maxsize=8)
def _read(file: Path, _changed_at: int) -> dict[str, Any]:
    return json.loads(file.read_bytes())["exercises"]


def _symptom(evidence: Evidence, stored: dict[str, Any]) -> str:
    index = evidence.example
    if index is None or not 0 <= index < len(stored["examples"]):
        return UNFINISHED
    if not evidence.is_about_the_example:
        return f"I{evidence.complaint[1:]}."
    complaint = evidence.complaint or _stored_complaint(evidence, stored["right"][index])
    if stored["form_only"]:
        return f"Its form is wrong: {complaint}."
    return f"With {stored['examples'][index]}: {complaint}."


def _stored_complaint(evidence: Evidence, right: dict[str, Any]) -> str:
    """Return, for a complaint that can't be passed on, the part of it that the build has stored."""
    expected = decode(right["values"])
    if evidence.label not in expected:
        return (
            f"it raises {evidence.error}" if evidence.error else "it fails the example's own test"
        )
    value = expected[evidence.label]
    if is_claim(evidence.label, value):
        return f"this should be true, but isn't: {evidence.label}"
    if brief(value) == describe(value):
        return f"{evidence.label} isn't right"
    return f"{evidence.label} should be {brief(value)}, and isn't"
