"""What has been shown about one wrong answer."""

import ast
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .crashes import explain_crash
from .exercise import Call, Example, Exercise, Observation
from .known import Known
from .names import parsed
from .slips.program import Line
from .slips.search import BUDGET, MOST_EDITS, Case, Fix, Search, gaps

STAND_IN = "stand-in"
SYNTAX_ERROR = "its cell has a syntax error, so Python can't read it"
# Where a mistake has a name and no edit could raise its mark, only its line is still wanted.
BUDGET_FOR_A_GLANCE = BUDGET // 8
OUT_BY_A_SIZE = {
    axis: f"It is out by a factor of {{0}}, and `{{1}}` has {{0}} {axis}."
    for axis in ("entries", "rows", "columns")
}
NEVER_USED = "It is given `{0}`, and never uses it."
NEVER_SET = "its cell never sets `{0}`"
MISSPELT = "its cell sets `{0}`, but the exercise asks for the exact name `{1}`"
FACTS = (*OUT_BY_A_SIZE.values(), NEVER_USED, NEVER_SET, MISSPELT)


@dataclass
class Evidence:
    example: int | None = None
    """The first that fails."""
    complaint: str = ""
    label: str = ""
    """The first result of that example which is wrong."""
    error: str = ""
    """The type of the exception that it raised."""
    crash: str = ""
    """That exception in a teacher's words."""
    crash_line: Line | None = None
    mistake: str = ""
    """The catalogued mistake that gives the same results."""
    fact: str = ""
    fixes: list[Fix] = field(default_factory=list)

    @property
    def is_about_the_example(self) -> bool:
        """Whether the answer got as far as the example's inputs."""
        return not self.complaint.startswith("its cell")

    def plain(self) -> dict[str, Any]:
        """Return it as plain data, for the grader."""
        fixes = [
            (fix.code, [(p.slip.name, p.lines, p.part) for p in fix.pointers], fix.is_whole)
            for fix in self.fixes
        ]
        return vars(self) | {"fixes": fixes}


@dataclass
class Diagnosis:
    passed: bool
    message: str
    unwritten: bool = False
    seen: list[Observation] = field(default_factory=list)
    evidence: Evidence = field(default_factory=Evidence)
    """Without fixes, which a student could print."""


def evidence_from(exercise: Exercise, known: Known, seen: list[Observation]) -> Evidence:
    """Return what the results on the examples show by themselves."""
    first = known.failing(exercise, seen)[0]
    example, got, right = exercise.examples[first], seen[first], known.right[first]
    complaint = next(example.complaints(got, right))
    return Evidence(
        first,
        SYNTAX_ERROR if isinstance(got.error, SyntaxError) else complaint,
        "" if exercise.form_only else next(iter(gaps(example, got, right)), ""),
        *_crash(got.error),
        mistake=known.recognise(exercise, seen),
    )


@dataclass
class WrongAnswer:
    """Looks for the faulty lines of an answer that was seen to fail."""

    exercise: Exercise
    known: Known
    namespace: dict[str, Any]
    cell: str

    def on_examples(self, diagnosis: Diagnosis, edits_that_pay: int) -> Evidence:
        """Add what a search shows. More than `edits_that_pay` couldn't raise the answer's mark."""
        evidence, exercise, known = diagnosis.evidence, self.exercise, self.known
        counted = [index for index, each in enumerate(exercise.examples) if not each.advice]
        failing = [counted.index(index) for index in known.failing(exercise, diagnosis.seen)]
        search = self._search([])
        mistake = known.mistakes.get(evidence.mistake)
        edits, budget = MOST_EDITS, BUDGET
        if mistake:
            # It is one mistake, and takes a second edit only where the first is for its crash.
            edits = 0 if mistake.zero else 2 if evidence.error and edits_that_pay > 1 else 1
            budget = BUDGET if edits_that_pay and not mistake.main else BUDGET_FOR_A_GLANCE
        fixes = search.fixes(failing, edits, budget)
        first = counted[failing[0]]
        values = (each[first].values.get(evidence.label) for each in (diagnosis.seen, known.right))
        fact = _out_by_a_size(*values, shapes=search.shapes)
        if not (fact or evidence.error):
            fact = _never_used(self.cell, exercise.defines)
        error = type(search.error).__name__ if search.error else ""
        # A helper whose cell can't be read is missing, and that is why the answer fails.
        if isinstance(search.error, SyntaxError) and error != evidence.error:
            evidence = replace(evidence, error=error, crash=explain_crash(search.error))
        if evidence.error and error != evidence.error:
            # The cell isn't the code that was checked, or its run can't be repeated.
            return evidence
        line = search.crash_line if evidence.error else None
        return replace(evidence, crash_line=line, fact=fact, fixes=fixes)

    def on_input(self, call: Call) -> Evidence:
        """Return what a search shows where it passes the examples, and is wrong on this call."""
        example = Example("", call, 0, 0, quiet=False, advice="")
        search = self._search([Case(example, None, max(self.known.steps), min(self.known.effort))])
        fixes = search.fixes([0], 1, BUDGET // 2)
        error, crash = _crash(search.error)
        return Evidence(error=error, crash=crash, crash_line=search.crash_line, fixes=fixes)

    def _search(self, cases: list[Case]) -> Search:
        exercise, known = self.exercise, self.known
        examples = zip(exercise.examples, known.right, known.steps, known.effort, strict=True)
        cases = cases + [Case(*each) for each in examples if not each[0].advice]
        return Search(
            self.namespace,
            exercise.defines,
            self.cell,
            cases,
            above=known.above,
            given=known.given,
            may_draw=known.draws,
        )


def _crash(error: BaseException | None) -> tuple[str, str]:
    return (type(error).__name__, explain_crash(error)) if error else ("", "")


def _out_by_a_size(got: Any, right: Any, *, shapes: dict[str, tuple[int, ...]]) -> str:
    """Return a sentence if a result is too large or too small by a size of one of the arguments."""
    are_numbers = all(isinstance(each, float | np.ndarray) for each in (got, right))
    if not are_numbers or np.shape(got) != np.shape(right) or not np.any(right):
        return ""
    for name, shape in shapes.items():
        axes = {1: ["entries"], 2: ["rows", "columns"]}.get(len(shape), [])
        for axis, size in zip(axes, shape, strict=False):
            # A factor of 2 has too many other causes.
            if size > 2 and any(np.allclose(got, right * f, 1e-4, 0) for f in (size, 1 / size)):
                return OUT_BY_A_SIZE[axis].format(size, name)
    return ""


def _never_used(cell: str, defines: tuple[str, ...]) -> str:
    tree = parsed(cell) or ast.Module([], [])
    own = (each for each in tree.body if getattr(each, "name", "") in defines)
    for function in (node for each in own for node in ast.walk(each)):
        if isinstance(function, ast.FunctionDef):
            used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
            unused = [a.arg for a in function.args.args if a.arg not in {*used, "self"}]
            if unused and "locals" not in used:
                return NEVER_USED.format(unused[0])
    return ""
