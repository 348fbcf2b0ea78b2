"""From a test's verdict to the result that is stored, with what the student is told."""

from dataclasses import dataclass

from logitlab.checks.diagnosis import STAND_IN
from logitlab.course.assignment import Assignment
from logitlab.course.record import CellResult
from logitlab.marking.verdict import Verdict

STAND_IN_HINT = "It calls a library routine that does the exercise for you, so it earns no marks."
NEARLY = (
    "Its results are very close to the right ones. Rounding does that, and so does a guard such "
    "as an epsilon that is a little too large."
)


@dataclass
class Explainer:
    assignment: Assignment
    reference: dict[tuple[str, str], Verdict]

    def result(self, notebook: str, test: str, verdict: Verdict) -> CellResult:
        # The reference's list is whole, also where this attempt ended early.
        whole, reached = self.reference[notebook, test].criteria, verdict.criteria
        met = {criterion.name for criterion in reached if criterion.met}
        unreached = {each.name for each in whole} - {each.name for each in reached}
        untested = [c.name for c in whole if c.form and c.name in {*verdict.untested, *unreached}]
        missed = [c.name for c in whole if c.name not in {*met, *verdict.uncounted, *untested}]
        return CellResult(
            notebook,
            test,
            verdict.score,
            answer=verdict.answer,
            criteria=[(c.name, c.points, c.name in met) for c in whole],
            uncounted=verdict.uncounted,
            near={c.name: verdict.earned(c) for c in reached if c.name in verdict.near},
            untested=untested,
            mistake=verdict.mistake,
            hint="" if verdict.passed else _hint(verdict, missed or untested),
            lines=verdict.lines,
            replaced=verdict.replaced,
            stopped=verdict.stopped,
        )


def _hint(verdict: Verdict, missed: list[str]) -> str:
    if verdict.mistake == STAND_IN:
        return STAND_IN_HINT
    sentences = [f"It {verdict.stopped}."] if verdict.stopped else []
    sentences += [verdict.reason] if verdict.reason else []
    if missed and set(missed) <= set(verdict.near) and not verdict.lines:
        sentences.append(NEARLY)
    if not sentences or verdict.passes_check:
        sentences.append(f"The full test also asks for: {'; '.join(missed) or 'a right result'}.")
    return "\n".join(sentences)
