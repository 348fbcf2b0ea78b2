"""What is wrong with one answer, as specifically as can be shown."""

from dataclasses import dataclass, field
from typing import Any

from . import wording
from .crashes import explain_crash
from .exercise import Call, Example, Exercise, Observation
from .known import Known
from .slips.distance import gaps
from .slips.edit import Pointer, Slip
from .slips.search import Repair, Search

STAND_IN = "stand-in"
# These only say where to start looking, which a named mistake does better.
MERE_BEARINGS = (Slip.RESULT, Slip.BRANCH)


@dataclass
class Diagnosis:
    passed: bool
    message: str
    mistake: str | None = None
    unwritten: bool = False
    seen: list[Observation] = field(default_factory=list)
    source: str = ""
    """The cell that the answer came from."""
    example: int | None = None
    """The first that fails."""
    complaint: str = ""
    label: str = ""
    """The first result that is wrong."""
    crash: str = ""
    """The error in a teacher's words."""
    crash_line: int | None = None
    repairs: list[Repair] = field(default_factory=list)
    pointers: list[Pointer] = field(default_factory=list)

    def report(self) -> dict[str, Any]:
        """As plain data, for grading."""

        def plain(pointers: list[Pointer]) -> list[tuple[str, list[int]]]:
            return [(slip.name, list(lines)) for slip, lines in pointers]

        repairs = [(repair.source, plain(repair.pointers)) for repair in self.repairs]
        return vars(self) | {"seen": [], "pointers": plain(self.pointers), "repairs": repairs}


@dataclass
class Failure:
    """An answer that fails an example."""

    exercise: Exercise
    known: Known
    namespace: dict[str, Any]
    source: str
    seen: list[Observation]

    def diagnose(self, repairs: int, earned: float = 0) -> Diagnosis:
        """Looks for up to this many repairs. `earned` is its share of the marks without one."""
        exercise, known = self.exercise, self.known
        failing = known.failing(exercise, self.seen)
        first = failing[0]
        example, seen = exercise.examples[first], self.seen[first]
        found = Diagnosis(False, "", seen=self.seen, source=self.source, example=first)
        found.complaint = next(example.complaints(seen, known.right[first]))
        found.label = next(iter(gaps(example, seen, known.right[first])), "")
        found.crash = explain_crash(seen.error) if seen.error else ""
        found.mistake, is_certain = known.recognise(exercise, self.seen, first)
        if repairs and self.source:
            # A mistake with a name is explained, so search only as far as could raise its mark.
            edits = sum(earned < exercise.slip_share**count for count in (1, 2))
            self._search(found, failing, repairs, edits if is_certain else 2)
        # A likeness on some examples is weaker evidence than an edit that mends them all.
        if found.repairs and len(found.pointers) == 1 and not is_certain:
            found.mistake = None
        if is_certain:
            found.pointers = [each for each in found.pointers if each[0] not in MERE_BEARINGS]

        hint = known.mistakes[found.mistake].hint if found.mistake else ""
        sentences = [f"✗ {exercise.name}: {found.complaint}.", f"Example: {example.description}."]
        if isinstance(seen.error, SyntaxError):
            sentences = [f"✗ {exercise.name}: its cell has a syntax error."]
        sentences += wording.crash(found.crash, found.crash_line, found.pointers, self.source)
        sentences += wording.cause(hint, found.pointers, self.source)
        found.message = wording.laid_out(sentences) + wording.printed(seen.printed)
        return found

    def _search(self, found: Diagnosis, failing: list[int], repairs: int, edits: int) -> None:
        search = Search(self.exercise, self.known, self.namespace, self.source)
        start = search.witness(failing[0])
        # Otherwise the cell isn't the code that was checked, or its run can't be repeated.
        if start.gaps and type(start.seen.error) is type(self.seen[failing[0]].error):
            found.crash_line = start.clues.crash
            if not (found.mistake and self.known.mistakes[found.mistake].zero):
                found.repairs = search.repairs(start, failing, repairs, edits)
                found.pointers = found.repairs[0].pointers if found.repairs else search.partial

    def diagnose_case(self, case: Call, repairs: int) -> Diagnosis:
        """For an answer that passes the examples, and is known to be wrong on this input."""
        search = Search(self.exercise, self.known, self.namespace, self.source)
        start = search.witness(search.add_case(Example("", case, 0, 0, quiet=False, advice="")))
        found = Diagnosis(False, "", source=self.source, crash_line=start.clues.crash)
        found.crash = explain_crash(start.seen.error) if start.seen.error else ""
        found.repairs = search.repairs(start, [], repairs)
        return found
