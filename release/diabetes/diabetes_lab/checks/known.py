"""What the build stored about each exercise: results, and never the code that gave them."""

from dataclasses import dataclass
from typing import Any

from .exercise import Exercise, Observation
from .plain import decode

RESULTS_FILE = "expected.json"


@dataclass
class Mistake:
    hint: str
    results: list[Observation]
    zero: bool


@dataclass
class Known:
    right: list[Observation]
    mistakes: dict[str, Mistake]
    steps: list[int]
    """By example, the lines that the reference runs."""
    effort: list[int]
    """By example, the work besides those lines, in the same unit."""
    checksums: list[list[int]]
    """By example, those of the reference's intermediate values."""
    prints: list[bool]
    """By example, whether the reference prints."""
    given: list[str]
    """The lines of the answer's cell that are handed out."""
    above: list[str]
    """The names that the cells above it define."""

    @classmethod
    def read(cls, entry: dict[str, Any]) -> "Known":
        mistakes = {
            name: Mistake(each["hint"], _observations(each["results"]), each["zero"])
            for name, each in entry["mistakes"].items()
        }
        facts = (entry[key] for key in ("steps", "effort", "checksums", "prints", "given", "above"))
        return cls(_observations(entry["right"]), mistakes, *facts)

    def failing(self, exercise: Exercise, seen: list[Observation]) -> list[int]:
        return [
            index
            for index, example in enumerate(exercise.examples)
            if not example.advice and not example.agree(seen[index], self.right[index])
        ]

    def recognise(
        self, exercise: Exercise, seen: list[Observation], first: int
    ) -> tuple[str | None, bool]:
        """The mistake that fails alike on example `first`, and whether all the others agree."""
        examples = exercise.examples
        # Many mistakes break the same yes-or-no property, so that alone identifies none.
        vague = not seen[first].failure and all(
            isinstance(value, bool) for value in self.right[first].values.values()
        )
        closeness = {}
        for name, mistake in self.mistakes.items():
            known = mistake.results[first]
            if examples[first].agree(seen[first], known) and _flags(seen[first]) == _flags(known):
                pairs = zip(examples, seen, mistake.results, strict=True)
                same = [example.agree(ours, theirs) for example, ours, theirs in pairs]
                if all(same if vague or mistake.zero else same[: first + 1]):
                    closeness[name] = sum(same), not mistake.zero
        closest = max(closeness, key=closeness.__getitem__, default=None)
        return closest, closest is not None and closeness[closest][0] == len(examples)


def _flags(seen: Observation) -> list[str]:
    """The results that hold True and False, which would otherwise pass for 1.0 and 0.0."""
    return [
        label for label, value in seen.values.items() if getattr(value, "dtype", None) == "bool"
    ]


def _observations(stored: list[dict[str, Any]]) -> list[Observation]:
    return [Observation(decode(each["values"]), each["failure"]) for each in stored]
