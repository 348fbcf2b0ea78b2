"""From a test's verdict to the result that is stored, with what the student is told."""

import json
from dataclasses import dataclass
from functools import cached_property

from logitlab.checks.checker import RESULTS_FILE, STAND_IN
from logitlab.course.assignment import Assignment
from logitlab.course.record import CellResult
from logitlab.marking.verdict import Verdict

STAND_IN_HINT = "It calls a library routine that does the exercise for you, so it earns no marks."


@dataclass
class Explainer:
    assignment: Assignment
    reference: dict[tuple[str, str], Verdict]

    def result(self, notebook: str, test: str, verdict: Verdict) -> CellResult:
        # The reference's list is whole, also where this attempt ended early.
        met = {criterion.name for criterion in verdict.criteria if criterion.met}
        criteria = [
            (c.name, c.points, c.name in met) for c in self.reference[notebook, test].criteria
        ]
        # The name came from the student's process, so it counts only if it is one of ours.
        hint = self._hints.get((verdict.answer, verdict.mistake), "")
        return CellResult(
            notebook,
            test,
            verdict.score,
            answer=verdict.answer,
            criteria=criteria,
            uncounted=verdict.uncounted,
            mistake=verdict.mistake if hint else None,
            hint=hint,
            replaced=verdict.replaced,
            stopped=verdict.stopped,
        )

    @cached_property
    def _hints(self) -> dict[tuple[str, str | None], str]:
        hints: dict[tuple[str, str | None], str] = {}
        for master in self.assignment.masters.values():
            stored = json.loads(self.assignment.support[f"{master.lab}/{RESULTS_FILE}"])
            for answer in master.answers:
                known = stored["exercises"].get(answer, {}).get("mistakes", {})
                hints |= {(answer, mistake): entry["hint"] for mistake, entry in known.items()}
                hints[answer, STAND_IN] = STAND_IN_HINT
        return hints
