"""The search for one or two small edits after which an answer passes every example.

It is bounded by a count of steps and never by time, so that it ends alike on every machine.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..compare import difference
from ..exercise import Example, Exercise, Observation
from ..known import Known
from ..names import parsed
from ..steps import ENDLESS, Steps, Witness, crash_line
from .bench import REACHES_OUTSIDE, Bench
from .distance import CRASHED, MISSHAPEN, REFUSED, gaps
from .edit import Edit, Pointer, Slip, lines_of
from .edits import small_edits
from .leads import Version, best_guess, promising
from .scope import TOP_LEVEL, Clues
from .trail import Trail

# A step is one line of the notebook's code, and takes a few microseconds.
BUDGET = 200_000
FOR_ONE_EDIT = 0.55
FOR_A_GLANCE = 0.15
STEPS_TO_SET_UP = 60
CHARACTERS_COMPILED_IN_A_STEP = 8
# The examples can't tell every wrong repair from a right one, so grading asks for some spares.
EDITS_TRIED_FOR_SPARES = 20
LONGEST_BRANCH = 4


@dataclass
class Repair:
    source: str
    pointers: list[Pointer]


class Search:
    def __init__(
        self, exercise: Exercise, known: Known, namespace: dict[str, Any], source: str
    ) -> None:
        self._known, self._bench = known, Bench(exercise, namespace)
        self._source = self._bench.essentials(source)
        self._examples, self._expected = list(exercise.examples), list(known.right)
        self._steps, self._effort = list(known.steps), list(known.effort)
        counted = (index for index, each in enumerate(self._examples) if not each.advice)
        self._order = sorted(counted, key=lambda index: known.steps[index] + known.effort[index])
        self._notebook = {name: namespace[name] for name in known.above if name in namespace}
        self._unlike: int | None = None
        self._tried = {self._source}
        self._spent = self._slowest = 0
        self.partial: list[Pointer] = []
        """Where no repair was found, the best evidence of where to look."""

    def add_case(self, case: Example) -> int:
        """An input on which the answer is known to be wrong. A repair must act otherwise on it."""
        self._unlike = len(self._examples)
        self._examples.append(case)
        self._expected.append(Observation())
        self._steps.append(max(self._steps))
        self._effort.append(min(self._effort))
        self._order.insert(1, self._unlike)
        return self._unlike

    def witness(self, example: int) -> Version:
        """Run the answer as it is, watching closely."""
        version = self._witnessed(self._source, example, [], ENDLESS)
        if example == self._unlike:
            self._expected[example] = version.seen
        return version

    def repairs(
        self, start: Version, failing: list[int], wanted: int, edits: int = 2
    ) -> list[Repair]:
        """Repairs of up to this many `edits`. With 0, it only glances at the likeliest ones."""
        if REACHES_OUTSIDE.search(self._source) or not _is_an_attempt(self._source):
            return []
        self._spent, leads = 0, list[Version]()
        budget = BUDGET * (FOR_ONE_EDIT if edits else FOR_A_GLANCE)
        found = self._one_edit(start, budget, wanted if edits else 1, leads)
        # After a mere glance, a guess could point away from the line that one edit would mend.
        if found or not edits or self._unlike is not None:
            return found
        leads = promising(start, leads, failing)
        for position, lead in enumerate(leads if edits == 2 else []):
            share = (BUDGET - self._spent) / min(2, len(leads) - position)
            limit = self._limit(lead.example)
            lead = self._witnessed(lead.source, lead.example, lead.edits, limit)
            if found := self._one_edit(lead, self._spent + share, 1, []):
                return found
            if self._spent > BUDGET:
                break
        self.partial = best_guess(start, leads) or self._only_in_failures(start, failing)
        return []

    def _only_in_failures(self, start: Version, failing: list[int]) -> list[Pointer]:
        passing = [index for index in self._order if index not in failing][:1]
        runs = (self._witnessed(self._source, index, [], self._limit(index)) for index in passing)
        lines = sorted(set(start.clues.ran).difference(*(run.clues.ran for run in runs)))
        code = self._source.split("\n")
        lines = [n for n in lines if code[n - 1].strip() not in self._known.given]
        is_telling = passing and 0 < len(lines) <= LONGEST_BRANCH and not start.clues.crash
        return [(Slip.BRANCH, tuple(lines))] if is_telling else []

    def _one_edit(
        self, start: Version, budget: float, wanted: int, leads: list[Version]
    ) -> list[Repair]:
        found: list[Repair] = []
        since_found = 0
        order = self._order
        if start.example != self._unlike:
            order = [start.example, *(index for index in order if index != start.example)]
        for edit, source in self._unseen(start):
            version = self._try(source, order)
            if version is None:
                found.append(Repair(source, [*start.pointers, (edit.slip, edit.lines)]))
            else:
                version.edits = [edit]
                leads.append(version)
                # An example that has stopped one edit is likely to stop the next.
                if order.index(version.example) > 1:
                    order.insert(1, order.pop(order.index(version.example)))
            since_found += bool(found) and self._unlike is None
            if len(found) == wanted or since_found > EDITS_TRIED_FOR_SPARES or self._spent > budget:
                break
        return found

    def _unseen(self, start: Version) -> Iterator[tuple[Edit, str]]:
        edits = small_edits(start.source, start.clues)
        self._spent += 3 * len(edits)
        for edit in edits:
            source = edit.applied_to(start.source)
            if source not in self._tried:
                self._tried.add(source)
                yield edit, source

    def _try(self, source: str, order: list[int]) -> Version | None:
        """None where it passes every example."""
        self._spent += len(source) // CHARACTERS_COMPILED_IN_A_STEP
        with self._bench.holding(source) as trial:
            for index in order:
                steps = Steps(self._bench.namespace, self._limit(index))
                seen = trial.observe(self._examples[index], steps)
                self._charge(index, steps, seen)
                if wrong := self._gaps(index, seen):
                    return Version(source, index, seen, wrong)
        return None

    def _limit(self, example: int) -> int:
        """Explicit loops take many times the steps of the reference's whole-array code."""
        return min(30 * self._steps[example] + 3 * self._slowest + 1000, BUDGET)

    def _charge(self, example: int, steps: Steps, seen: Observation) -> None:
        effort = self._effort[example]
        if seen.error:
            effort = min(effort, effort * steps.count // max(1, self._steps[example]))
        self._spent += STEPS_TO_SET_UP + steps.count + effort

    def _gaps(self, example: int, seen: Observation) -> dict[str, float]:
        expected = self._expected[example]
        if example != self._unlike:
            return gaps(self._examples[example], seen, expected)
        is_same = (seen.printed, seen.warnings) == (expected.printed, expected.warnings)
        is_same = is_same and not difference(seen.values, expected.values, 1e-8, 1e-12)
        return {"": CRASHED} if seen.failure else {"": REFUSED} if is_same else {}

    def _witnessed(self, source: str, example: int, edits: list[Edit], limit: int) -> Version:
        namespace = self._bench.namespace
        witness = Witness(namespace, limit)
        trail = (
            Trail(self._known.checksums[example], self._notebook)
            if example != self._unlike
            else None
        )
        with self._bench.holding(source) as trial:
            seen = trial.observe(self._examples[example], witness, trail)
            witness.values[TOP_LEVEL] = dict(namespace)
        self._charge(example, witness, seen)
        if witness.count <= limit:
            self._slowest = max(self._slowest, witness.count)
        wrong = self._gaps(example, seen)
        clues = Clues(self._notebook, self._known.given, witness.values, witness.ran)
        complaints = self._examples[example].complaints(seen, self._expected[example])
        clues.overwrites, clues.complaint = witness.overwrites, next(complaints, "")
        code = source.split("\n")
        strays = trail.suspects if trail else []
        strays = [each for each in strays if code[each.lineno - 1].strip() not in clues.given]
        clues.suspects = [n for each in strays for n in _own_lines(each)]
        clues.sound = {n for each in (trail.sound if trail else ()) for n in _own_lines(each)}
        clues.misshapen = MISSHAPEN in wrong.values() or _is_about_form(seen)
        if seen.error:
            clues.crash = crash_line(seen.error)
            clues.misshapen = True
        return Version(source, example, seen, wrong, edits, clues, [s.lineno for s in strays])


def _own_lines(statement: ast.stmt) -> tuple[int, ...]:
    return lines_of(statement.iter if isinstance(statement, ast.For) else statement)


def _is_about_form(seen: Observation) -> bool:
    return any(word in seen.failure for word in ("shape", "should return", "isn't a "))


def _is_an_attempt(source: str) -> bool:
    """One edit could turn a constant, or an argument handed straight back, into a short answer."""
    tree = parsed(source)
    operations = (ast.BinOp, ast.Compare, ast.Call, ast.AugAssign)
    return tree is None or any(
        isinstance(node, operations) and any(isinstance(n, ast.Name) for n in ast.walk(node))
        for node in ast.walk(tree)
    )
