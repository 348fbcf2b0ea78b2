"""The search for up to three small edits after which an answer passes every case.

It is bounded by a count of steps and never by time, so that it ends alike on every machine.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..effects import FileJournal
from ..exercise import Example, Observation
from ..lineage import cells_run
from ..names import names_in
from ..steps import LineTracer, Steps, crash_line
from ..values import describe, difference
from ..watch import generators_kept
from .edit import Edit, Slip
from .edits import small_edits
from .program import Line, Program, Trial, Unreadable, is_an_attempt, read_program, syntax_error
from .scope import TOP_LEVEL, Clues
from .syntax import syntax_edits

MOST_EDITS = 3
# A step is one line of the answer, and takes a few microseconds.
BUDGET = 160_000
STEPS_TO_SET_UP = 60
STEPS_TO_COMPILE_A_LINE = 5
MOST_FIXES = 4
# Once one edit mends it, others are tried that are at most this much less likely.
RIVALS_RANK, RIVALS_TRIED, RIVALS_BUDGET = 1.5, 30, 16_000
FIRST_EDITS_TRIED, LATER_EDITS_TRIED, TRIED_AFTER_PROGRESS = 260, 110, 60
LEADS_FOLLOWED = 3
LIKELIEST = 1.6
READINGS_TRIED = 6
# How far a result is from the right one. Wrong numbers are from 1 to 2.
CRASHED, REFUSED, MISSHAPEN = 1000, 100, 3


@dataclass
class Case:
    """One thing that an answer must pass, and what that costs a right answer."""

    example: Example
    expected: Observation | None
    """None where it is only known that the answer's own result is wrong."""
    steps: int
    effort: int = 0
    """The work besides the notebook's own steps, in the same unit."""

    @property
    def cost(self) -> int:
        return STEPS_TO_SET_UP + self.steps + self.effort


class Pointer(NamedTuple):
    """Where an edit was made, and its kind. It holds nothing of what the edit wrote."""

    slip: Slip
    lines: tuple[Line, ...]
    part: str = ""


@dataclass
class Fix:
    code: str
    pointers: list[Pointer]
    is_whole: bool
    """Whether it passes every case. Otherwise it can earn marks, but is no evidence of a line."""


@dataclass
class Version:
    """The answer, perhaps edited, and how it goes wrong on the first case that it fails."""

    program: Program
    pointers: list[Pointer]
    case: int
    seen: Observation
    gaps: dict[str, float]
    """By label, how far off each wrong result is. A failure has no label."""
    reached: int
    """The number of its lines that ran."""
    rank: float = 0
    clues: Clues = field(default_factory=Clues)


class Search:
    """Edits the cell that sets `defines`, and the student's helpers in other cells.

    `above` holds the notebook's names that aren't the student's helpers, and `given` the lines
    that were handed out. Unless the answer `may_draw`, its pictures are left out.
    """

    first_edits_tried = FIRST_EDITS_TRIED

    def __init__(
        self,
        namespace: dict[str, Any],
        defines: Collection[str],
        cell: str,
        cases: list[Case],
        *,
        above: Collection[str] = (),
        given: Collection[str] = (),
        may_draw: bool = False,
        solution: str = "",
    ) -> None:
        self._solution = solution
        self._namespace, self._defines, self._cell, self._cases = namespace, defines, cell, cases
        self._above, self._given, self._may_draw = above, given, may_draw
        self._order = sorted(range(len(cases)), key=lambda index: cases[index].cost)
        self._written: dict[str, str] = {}
        """By the text of a cell whose syntax was edited, the student's own."""
        self._tried: set[str] = set()
        self._wrong: dict[int, Observation] = {}
        """For a case with no expected result, what the answer gave."""
        self._spent = self._slowest = 0
        self.error: BaseException | None = None
        self.crash_line: Line | None = None
        self.shapes: dict[str, tuple[int, ...]] = {}
        """Of the arrays that the answer is given in its first failing case."""

    def fixes(self, failing: list[int], edits: int = MOST_EDITS, budget: int = BUDGET) -> list[Fix]:
        """Return the fixes that mend all cases, each on other lines, or else the best partial ones.

        `failing` holds the cases that the answer fails. With no `edits`, it only sees it run.
        """
        self._failing = failing
        with generators_kept(), FileJournal(strict=True):
            try:
                program = read_program(self._namespace, self._defines, self._cell, self._above)
            except Unreadable as unreadable:
                cell, self.error = unreadable.args
                self.crash_line = Line(cell, unreadable.args[1].lineno or 1)
                return self._fix_syntax(edits, budget) if edits else []
            start = self._watched(program, [], failing[0], BUDGET)
            self.error = start.seen.error
            if line := start.clues.crash:
                self.crash_line = next(iter(start.program.origin(line)), None)
            if not (start.gaps and is_an_attempt(start.program)):
                return []
            return self._descend([start], edits, budget)

    def _fix_syntax(self, edits: int, budget: int) -> list[Fix]:
        readings = islice(
            self._readings(self._cell, cells_run(self._namespace), []), READINGS_TRIED
        )
        self._failing, versions = list(self._order), []
        for program, pointers in readings:
            if is_an_attempt(program):
                version = self._watched(program, pointers, self._order[0], BUDGET)
                versions.append(self._try(version.program, pointers, self._order))
                if not versions[-1].gaps:
                    return [_fix(versions[-1])]
        best = sorted(versions, key=self._distance)[:1]
        return self._descend(best, edits, budget) if best else []

    def _readings(
        self, own: str, history: list[str], pointers: list[Pointer]
    ) -> Iterator[tuple[Program, list[Pointer]]]:
        """Yield the programs that edits of punctuation make of cells that Python can't read."""
        try:
            program = read_program(
                self._namespace | {"In": history}, self._defines, own, self._above
            )
        except Unreadable as unreadable:
            cell, error = unreadable.args
        else:
            if program.code not in self._tried:
                self._tried.add(program.code)
                yield program, pointers
            return
        further, lines = [], sum(bool(line.partition("#")[0].strip()) for line in cell.split("\n"))
        for edit in syntax_edits(cell, error):
            new = edit.applied_to(cell)
            self._spent += STEPS_TO_COMPILE_A_LINE * lines
            if self._spent > BUDGET / 3:
                return
            self._written[new] = written = self._written.get(cell, cell)
            more = [*pointers, Pointer(Slip.SYNTAX, (Line(written, edit.lines[0]),))]
            reading = new if cell == own else own, [new if c == cell else c for c in history], more
            if (later := syntax_error(new)) is None:
                yield from self._readings(*reading)
            elif (later.lineno or 0) > (error.lineno or 0) and len(more) < MOST_EDITS:
                further.append(reading)
        for reading in further[:2]:
            yield from self._readings(*reading)

    def _descend(self, level: list[Version], edits: int, budget: int) -> list[Fix]:
        """Try single edits, and then build on those that came nearest."""
        start, partial = level[0], [_fix(each) for each in level if each.pointers]
        while level and len(level[0].pointers) < edits and self._spent < budget:
            is_last = len(level[0].pointers) == edits - 1
            until = budget if is_last else self._spent + (budget - self._spent) * 0.55
            leads: list[tuple[float, Version]] = []
            for position, version in enumerate(level):
                if version.pointers:
                    limit = self._limit(version.case)
                    version = self._watched(version.program, version.pointers, version.case, limit)
                share = (until - self._spent) / min(2, len(level) - position)
                complete, others = self._one_edit(version, self._spent + share)
                if complete:
                    return [_fix(each) for each in complete]
                gains = ((self._gain(version, each), each) for each in others)
                leads += [(each.rank - gain, each) for gain, each in gains if gain]
                if self._spent > until:
                    break
            ranked = [version for _, version in sorted(leads, key=lambda each: each[0])]
            level = _distinct(ranked)[:LEADS_FOLLOWED]
            if level and ("" in start.gaps or _mends(start, level[0])):
                partial.append(_fix(level[0]))
        return partial

    def _one_edit(self, start: Version, until: float) -> tuple[list[Version], list[Version]]:
        """Return the versions that pass every case, and the others that were tried."""
        edits = small_edits(start.program.code, start.clues)
        self._spent += 2 * len(edits)
        queues: dict[int, deque[Edit]] = defaultdict(deque)
        for edit in edits:
            queues[edit.lines[0]].append(edit)
        doubts = dict.fromkeys(queues, 0.0)
        # Most edits spoil a case that passes, and a far cheaper one shows that sooner.
        cheap = self._cases[start.case].cost / 5
        first = [i for i in self._order if i not in self._failing and self._cases[i].cost < cheap]
        order = list(dict.fromkeys([*first[:1], start.case, *self._order]))
        second = order.index(start.case) + 1
        complete: list[Version] = []
        others: list[Version] = []
        tries_left = LATER_EDITS_TRIED if start.pointers else self.first_edits_tried
        while queues and tries_left and self._spent < until and len(complete) < MOST_FIXES:
            line = min(queues, key=lambda line: queues[line][0].rank + doubts[line])
            edit = queues[line].popleft()
            if not queues[line]:
                del queues[line]
            if complete and not self._wrong and not _is_a_rival(edit, complete[0]):
                continue
            program = start.program.edited(edit)
            if program.code in self._tried:
                continue
            self._tried.add(program.code)
            version = self._try(program, start.pointers, order)
            version.rank, tries_left = edit.rank, tries_left - 1
            if not version.gaps or self._gain(start, version):
                version.pointers = [*start.pointers, self._pointer(start.program, edit)]
            if not version.gaps:
                complete.append(version)
                if start.pointers:
                    break
                # Without a right result to compare with, the next edit of this line may be the one.
                if not self._wrong:
                    queues.pop(line, None)
                    if len(complete) == 1:
                        tries_left, until = RIVALS_TRIED, self._spent + RIVALS_BUDGET
                    doubts = _likely_rivals_first(start.program, edit, queues)
                continue
            others.append(version)
            doubts[line] += _doubt(start, version)
            if version.case in self._failing and _mends(start, version):
                tries_left = min(tries_left, TRIED_AFTER_PROGRESS)
            # A case that has stopped one edit is likely to stop the next.
            if order.index(version.case) > second:
                order.insert(second, order.pop(order.index(version.case)))
        places = {each.pointers[-1].lines: each for each in reversed(complete)}
        return complete if self._wrong else list(places.values())[::-1], others

    def _try(self, program: Program, pointers: list[Pointer], order: list[int]) -> Version:
        """Run a version until it fails a case."""
        self._spent += STEPS_TO_COMPILE_A_LINE * len(program.origins)
        with self._trial.with_code(program.code) as copied:
            self._spent += copied
            for index in order:
                steps = Steps(self._namespace, self._limit(index))
                seen = self._observe(index, steps)
                if gaps := self._gaps(index, seen):
                    break
        return Version(program, pointers, index, seen, gaps, len(steps.ran))

    def _watched(self, program: Program, pointers: list[Pointer], case: int, limit: int) -> Version:
        """Run a version on one case, and gather the clues that order its edits."""
        namespace = self._namespace
        self._trial = Trial(namespace, self._defines, program.code)
        tracer = LineTracer(namespace, limit, may_draw=self._may_draw)
        with self._trial.with_code(program.code):
            seen = self._observe(case, tracer)
            tracer.values[TOP_LEVEL] = top = dict(namespace)
        if tracer.drawing_line and not self._may_draw:
            return self._watched(program.without_line(tracer.drawing_line), pointers, case, limit)
        self._tried.add(program.code)
        self.shapes = self.shapes or tracer.shapes
        if tracer.count <= limit:
            self._slowest = max(self._slowest, tracer.count)
        expected = self._cases[case].expected
        if expected is None:
            self._wrong.setdefault(case, seen)
        gaps = self._gaps(case, seen)
        helpers = names_in(program.code).binds.difference(self._defines)
        usable = [*self._above, *(n for n in top if n in helpers and callable(top[n]))]
        clues = Clues({name: top[name] for name in usable if name in top}, self._given)
        clues.defines, clues.values, clues.ran = self._defines, tracer.values, tracer.ran
        clues.solution = self._solution
        clues.overwrites, clues.crash = tracer.overwrites, crash_line(seen.error)
        clues.complaint = next(self._cases[case].example.complaints(seen, expected or seen), "")
        is_about_form = any(word in seen.failure for word in ("shape", "should return", "isn't a "))
        clues.misshapen = bool(clues.crash) or MISSHAPEN in gaps.values() or is_about_form
        return Version(program, pointers, case, seen, gaps, len(tracer.ran), clues=clues)

    def _observe(self, index: int, steps: Steps) -> Observation:
        case = self._cases[index]
        seen, effort = self._trial.observe(case.example, steps), case.effort
        if seen.error:
            effort = min(effort, effort * steps.count // max(1, case.steps))
        self._spent += STEPS_TO_SET_UP + steps.count + effort
        return seen

    def _limit(self, case: int) -> int:
        """Return the steps allowed. Explicit loops take many times those of whole-array code."""
        return min(30 * self._cases[case].steps + 3 * self._slowest + 1000, BUDGET)

    def _gaps(self, index: int, seen: Observation) -> dict[str, float]:
        case = self._cases[index]
        if case.expected is not None:
            return gaps(case.example, seen, case.expected)
        wrong = self._wrong[index]
        if seen.failure:
            return {"": CRASHED}
        is_same = (seen.printed, seen.warnings) == (wrong.printed, wrong.warnings)
        return (
            {"": REFUSED}
            if is_same and not difference(seen.values, wrong.values, 1e-8, 1e-12)
            else {}
        )

    def _gain(self, start: Version, version: Version) -> float:
        """Return how much nearer to a right answer an edit has brought it, or 0."""
        if version.case not in self._failing:
            return 0
        if _mends(start, version):
            return 6 if version.case != start.case else 4
        before, after = sum(start.gaps.values()), sum(version.gaps.values())
        if before == after == CRASHED:
            return 2 if version.reached > start.reached else 0
        if before == after == REFUSED:
            return 1 if start.seen.failure != version.seen.failure else 0
        if before >= REFUSED:
            return 2 + 2 / after if after < before else 0
        # Any edit can bring a number closer, so that counts only for the very likeliest.
        is_likeliest = version.rank < LIKELIEST and not start.pointers
        return min(3, 5 * (before - after)) if before - after > (0 if is_likeliest else 0.1) else 0

    def _distance(self, version: Version) -> tuple[int, float]:
        return -self._order.index(version.case), sum(version.gaps.values())

    def _pointer(self, program: Program, edit: Edit) -> Pointer:
        lines, part = program.edited_at(edit)
        written = (Line(self._written.get(cell, cell), number) for cell, number in lines)
        return Pointer(edit.slip, tuple(written), part)


def _fix(version: Version) -> Fix:
    return Fix(version.program.code, version.pointers, not version.gaps)


def _mends(start: Version, version: Version) -> bool:
    """Return whether an edit puts a whole case or one of its results right, and spoils none."""
    return version.case != start.case or version.gaps.keys() < start.gaps.keys()


def _likely_rivals_first(
    program: Program, found: Edit, queues: dict[int, deque[Edit]]
) -> dict[int, float]:
    """Move the same edit of a linked line to the front of its queue, and return each line's doubt.

    A line is linked if it sets what the edited one reads, or reads what that one sets.
    """
    content = program.code.encode()

    def added(edit: Edit) -> str:
        start, end, text = edit.changes[0]
        return text.replace(content[start:end].decode(), "")

    linked = [line for line in queues if program.are_linked(line, found.lines[0])]
    for line in linked:
        same = [
            each for each in queues[line] if each.slip is found.slip and added(each) == added(found)
        ]
        queues[line].extendleft(each._replace(rank=found.rank - 1) for each in same[::-1])
    return {line: 0 if line in linked else 1 for line in queues}


def _is_a_rival(edit: Edit, found: Version) -> bool:
    """Return whether an edit is about as likely. A step can be added almost anywhere."""
    margin = RIVALS_RANK / 3 if edit.slip is Slip.MISSING else RIVALS_RANK
    return edit.rank <= found.rank + margin


def _doubt(start: Version, version: Version) -> float:
    """Return how much a failed edit speaks against its line being the faulty one."""
    if "" in start.gaps:
        return 0.05 if _outcome(version) == _outcome(start) and version.case == start.case else 0
    if "" in version.gaps or version.case != start.case:
        return 0.03
    spoils = version.gaps.keys() - start.gaps.keys()
    return 0.15 if spoils or version.gaps == start.gaps else 0


def _outcome(version: Version) -> str:
    return f"{version.case} {version.seen.failure} {version.gaps}"


def _distinct(versions: list[Version]) -> list[Version]:
    firsts: dict[str, Version] = {}
    for version in versions:
        firsts.setdefault(_outcome(version), version)
    return list(firsts.values())


def gaps(example: Example, got: Observation, expected: Observation) -> dict[str, float]:
    """Return by label how far off each wrong result is. A failure has no label."""
    if got.failure != expected.failure:
        return {"": CRASHED if got.error else REFUSED}
    found = (
        (label, _gap(got.values.get(label), each, example))
        for label, each in expected.values.items()
    )
    return {label: gap for label, gap in found if gap}


def _gap(got: Any, expected: Any, example: Example) -> float:
    """Return 0 for a right result, and from 1 to 2 for one that has the right form."""
    # The usual case, without the time that it takes to put a difference into words.
    is_usual = type(got) is type(expected) and isinstance(got, float | np.ndarray)
    if is_usual and np.shape(got) == np.shape(expected) and np.asarray(expected).dtype.kind == "f":
        gap = _gap_in_numbers(np.asarray(got, float), np.asarray(expected), example)
        if gap is not None:
            return gap
    if not difference(got, expected, example.rtol, example.atol):
        return 0
    if isinstance(got, list) and isinstance(expected, list):
        gaps = [_gap(*pair, example) for pair in zip(got, expected, strict=False)]
        return max(gaps) if len(got) == len(expected) else MISSHAPEN
    is_alike = describe(got) == describe(expected) and getattr(got, "dtype", 0) == getattr(
        expected, "dtype", 0
    )
    return 2 if is_alike else MISSHAPEN


def _gap_in_numbers(got: np.ndarray, expected: np.ndarray, example: Example) -> float | None:
    """Return less where only a sign, a factor or a part is wrong, and None for inf and nan."""
    with np.errstate(all="ignore"):
        distance = abs(got - expected)
        wrong = np.count_nonzero(distance > example.atol + example.rtol * abs(expected))
        if not np.isfinite(distance.sum()):
            return None
        if not wrong:
            return 0
        factor = np.vdot(got, expected) / np.vdot(expected, expected)
        squared = max(factor**2, factor**-2)
        # Any single number is some multiple of another, so there the factor must be a plain one.
        is_plain = (
            np.count_nonzero(expected) > 1 or abs(squared - squared.round()) < 1e-5 * squared < 0.1
        )
        if is_plain and factor and (abs(got - factor * expected) <= 1e-5 * abs(got)).all():
            return 1 + (0.2 if factor < 0 else 0) + (0.2 if squared > 1.001 else 0)
        closeness = float(distance.sum() / (distance.sum() + abs(expected).sum()))
    return 1.5 + 0.45 * wrong / got.size + 0.02 * closeness
