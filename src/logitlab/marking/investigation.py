"""Why an answer lost points, and whether a small edit would have saved them."""

import difflib
import json
import marshal
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from logitlab.checks import wording
from logitlab.checks.compare import brief
from logitlab.checks.crashes import UNREADABLE_CELL
from logitlab.checks.known import RESULTS_FILE
from logitlab.checks.names import names_in
from logitlab.checks.plain import decode
from logitlab.checks.slips.edit import Slip
from logitlab.checks.slips.search import Repair
from logitlab.marking import probes
from logitlab.marking.attempt import Attempt, Examination
from logitlab.marking.findings import MOST_REPAIRS, Findings
from logitlab.marking.rehearsal import as_example, fresh_miss
from logitlab.marking.student import Session
from logitlab.support.errors import CourseError

PLACEHOLDERS = ("raise NotImplementedError()", "raise NotImplementedError", "pass", "...")
UNFINISHED = "Part of it isn't written, or it uses something that the notebook doesn't define."
BEYOND_THE_CHECK = "It passes the visible check, which tries only a few small examples."


@dataclass
class Investigation:
    """It asks a process that has never held a hidden input, and vets what that says."""

    examination: Examination
    attempt: Attempt
    replaced: list[str]
    source: str
    """The answer's cell."""
    checked: Findings
    """What the visible check found, as it was reported before any test ran."""
    earned: float
    """The share of its marks that it has anyway, which the search needn't try to match."""
    repair: Repair | None = None
    """One that the test accepts."""

    def conclude(self) -> None:
        """Fill in the verdict's reason and floor."""
        verdict, stored = self.attempt.verdict, self._stored()
        if _is_blank(self.source, stored["given"]):
            verdict.reason = "It isn't written."
            return
        with self.examination.open_session(fresh=True) as session:
            found, symptom = self._diagnose(session, stored)
        if found.unwritten:
            found, symptom = _misnamed(self.source, stored["defines"])
        repair = self.repair = next(filter(self._is_accepted, found.repairs), None)
        pointers = repair.pointers if repair else found.pointers
        if found.pointers and found.repairs and not repair:
            # It mended the examples and not the test, so the kind of slip is in doubt.
            pointers = [(Slip.PARTLY, lines) for _, lines in pointers[:1] if not found.crash]
        if repair:
            share = stored["slip_share"] ** len(pointers)
            verdict.floor = share * self.examination.test.points
        known = stored["mistakes"].get(found.mistake)
        verdict.mistake = found.mistake if known else None

        # The code that was checked may have come from another cell than the answer's own.
        if found.source.strip() != self.source.strip():
            pointers, found.crash_line = [], None
        shift = _blank_lines(self.source) - _blank_lines(found.source)
        pointers = [(slip, tuple(n + shift for n in lines)) for slip, lines in pointers]
        crash_line = found.crash_line and found.crash_line + shift
        hint = known["hint"] if known else ""
        cause = wording.cause(hint, pointers, self.source)
        crash = wording.crash(found.crash, crash_line, pointers, self.source)
        verdict.reason = "\n".join([*cause, *symptom, *crash])
        lines = [n for _, each in pointers for n in each] or [crash_line or 0]
        verdict.lines = sorted({n for n in lines if 0 < n <= self.source.count("\n") + 1})

    def _diagnose(self, session: Session, stored: dict[str, Any]) -> tuple[Findings, list[str]]:
        """The findings, and sentences on what was seen."""
        self.examination.substitute(session, self.replaced)
        found = self._ask(session, probes.diagnose, MOST_REPAIRS, self.earned, bool(self.replaced))
        if found.passed:
            self.attempt.verdict.passes_check = True
            return self._diagnose_beyond_the_check(session)
        examples = stored["examples"]
        is_unreadable = found.crash.startswith(UNREADABLE_CELL)
        if is_unreadable or found.example is None or not 0 <= found.example < len(examples):
            return found, []
        complaint = found.complaint or _in_our_words(found, stored["right"][found.example])
        return found, [f"With {examples[found.example]}: {complaint}."]

    def _diagnose_beyond_the_check(self, session: Session) -> tuple[Findings, list[str]]:
        miss = fresh_miss(self.examination, session, self.attempt.student)
        if miss is None or session.stopped:
            return Findings(), [BEYOND_THE_CHECK]
        sent = miss.read[-1]
        case = marshal.dumps(sent.probe.__code__), sent.inputs
        found = self._ask(session, probes.diagnose, MOST_REPAIRS, 0, False, *case)
        return found, [BEYOND_THE_CHECK, *as_example(miss)]

    def _ask(self, session: Session, probe: Any, *inputs: Any) -> Findings:
        outcome = self.examination.ask(session, probe, *inputs)
        verdict = self.attempt.verdict
        if outcome.error is not None and not verdict.stopped:
            verdict.search_failed = True
            verdict.details.append(outcome.error)
        examples = self.examination.secrets.source / self.examination.master.lab / "examples.py"
        public = examples.read_text(encoding="utf-8")
        return Findings.read(outcome.result).vetted(self.checked, self.source, public)

    def _is_accepted(self, repair: Repair) -> bool:
        return self.examination.attempt(self.replaced, repair=repair.source).verdict.passed

    def _stored(self) -> dict[str, Any]:
        examination = self.examination
        file = examination.secrets.source / examination.master.lab / RESULTS_FILE
        exercises = _read(file, file.stat().st_mtime_ns)
        stored = exercises.get(examination.test.answer, {})
        if "slip_share" not in stored:
            raise CourseError(f"{file} is out of date. Run `logitlab build`.")
        return stored


@lru_cache(maxsize=8)
def _read(file: Path, _changed_at: int) -> dict[str, Any]:
    return json.loads(file.read_bytes())["exercises"]


def _in_our_words(found: Findings, right: dict[str, Any]) -> str:
    """For a complaint that can't be passed on: the part of it that the build has stored."""
    expected = decode(right["values"])
    if found.label not in expected:
        return "it raises an error" if found.crash_line else "it fails the example's own test"
    if isinstance(expected[found.label], bool):
        return f"this should be true, but isn't: {found.label}"
    return f"{found.label} should be {brief(expected[found.label])}, and isn't"


def _is_blank(source: str, given: list[str]) -> bool:
    lines = {line.partition("#")[0].strip() for line in source.split("\n")}
    return lines <= {"", *PLACEHOLDERS, *(line.partition("#")[0].strip() for line in given)}


def _misnamed(source: str, wanted: list[str]) -> tuple[Findings, list[str]]:
    """For an answer that the check finds nothing of: perhaps it is there under another name."""
    binds = names_in(source).binds
    missing = [name for name in wanted if name not in binds]
    if not missing:
        return Findings(), [UNFINISHED]
    repairs = []
    for name in difflib.get_close_matches(missing[0], sorted(binds - {*wanted}), cutoff=0.3):
        line = re.split(rf"\b{name}\b", source)[0].count("\n") + 1
        renamed = re.sub(rf"\b{name}\b", missing[0], source)
        repairs.append(Repair(renamed, [(Slip.MISNAMED, (line,))]))
    return Findings(source=source, repairs=repairs), [f"Its cell never defines `{missing[0]}`."]


def _blank_lines(source: str) -> int:
    return source[: len(source) - len(source.lstrip())].count("\n")
