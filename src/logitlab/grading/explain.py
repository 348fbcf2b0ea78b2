"""From a test's verdict to the result that is stored, with what the student is told."""

from logitlab.checks.diagnosis import STAND_IN
from logitlab.checks.values import WHOLE
from logitlab.course.result import CellResult
from logitlab.marking.verdict import Verdict

STAND_IN_HINT = "It calls a library routine that does the exercise for you, so it earns no marks."
NEARLY = (
    "Its results are very close to the right ones. Rounding does that, and so does a guard such "
    "as an epsilon that is a little too large."
)


def cell_result(notebook: str, test: str, verdict: Verdict, reference: Verdict) -> CellResult:
    """Return what is stored of a verdict. `reference` is the same test's on the course's answer."""
    result = CellResult(
        notebook,
        test,
        verdict.score,
        answer=verdict.answer,
        mistake=verdict.mistake,
        hint=verdict.reason,
        cause=verdict.cause,
        lines=verdict.lines,
        replaced=verdict.replaced,
        stopped=verdict.stopped,
    )
    # The reference's list is whole, also where this attempt ended early. Asserts have none.
    if whole := reference.criteria:
        reached = verdict.criteria
        met = {criterion.name for criterion in reached if criterion.met}
        unreached = {each.name for each in whole} - {each.name for each in reached}
        untested = [c.name for c in whole if c.form and c.name in {*verdict.untested, *unreached}]
        missed = [c.name for c in whole if c.name not in {*met, *verdict.uncounted, *untested}]
        result.criteria = [(c.name, c.points, c.name in met) for c in whole]
        result.uncounted, result.untested = verdict.uncounted, untested
        result.near = {c.name: verdict.earned(c) for c in reached if c.name in verdict.near}
        result.hint = verdict.reason if verdict.passed else _hint(verdict, missed or untested)
    return result


def _hint(verdict: Verdict, missed: list[str]) -> str:
    if verdict.mistake == STAND_IN:
        return STAND_IN_HINT
    sentences = [f"It {verdict.stopped}."] if verdict.stopped else []
    sentences += [verdict.reason] if verdict.reason else []
    if missed and set(missed) <= set(verdict.near) and not verdict.lines:
        sentences.append(NEARLY)
    if not sentences or verdict.passes_check and missed != [WHOLE]:
        sentences.append(f"The full test also asks for: {'; '.join(missed) or 'a right result'}.")
    return "\n".join(sentences)
