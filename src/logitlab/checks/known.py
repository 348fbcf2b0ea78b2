"""What the build stored about each exercise: results, and never the code that gave them."""

from dataclasses import dataclass
from typing import Any

from .exercise import Exercise, Observation
from .values import decode

RESULTS_FILE = "expected.json"


@dataclass
class Mistake:
    hint: str
    results: list[Observation]
    zero: bool
    main: bool
    """It is what the lesson is about, so it is no slip, whatever edit mends it."""


@dataclass
class Known:
    right: list[Observation]
    mistakes: dict[str, Mistake]
    steps: list[int]
    """By example, the steps that the reference takes."""
    effort: list[int]
    """By example, the work besides those steps, in the same unit."""
    draws: bool
    """Whether the reference draws."""
    prints: list[bool]
    """By example, whether the reference prints."""
    given: list[str]
    """The lines of the answer's cell that are handed out, in the standard layout."""
    above: list[str]
    """The names that the cells above it define."""

    @classmethod
    def read(cls, entry: dict[str, Any]) -> "Known":
        mistakes = {
            name: Mistake(each["hint"], _observations(each["results"]), each["zero"], each["main"])
            for name, each in entry["mistakes"].items()
        }
        facts = (entry[key] for key in ("steps", "effort", "draws", "prints", "given", "above"))
        return cls(_observations(entry["right"]), mistakes, *facts)

    def failing(self, exercise: Exercise, seen: list[Observation]) -> list[int]:
        return [
            index
            for index, example in enumerate(exercise.examples)
            if not example.advice and not example.agree(seen[index], self.right[index])
        ]

    def recognise(self, exercise: Exercise, seen: list[Observation]) -> str:
        """Return the name of the mistake that gives the same results on every example, if any."""
        for name, mistake in sorted(self.mistakes.items(), key=lambda each: each[1].zero):
            if all(
                example.agree(ours, theirs) and _flags(ours) == _flags(theirs)
                for example, ours, theirs in zip(
                    exercise.examples, seen, mistake.results, strict=True
                )
                if not example.advice
            ):
                return name
        return ""


def _flags(seen: Observation) -> list[str]:
    """Return the results that hold True and False, which would otherwise pass for 1.0 and 0.0."""
    return [
        label for label, value in seen.values.items() if getattr(value, "dtype", None) == "bool"
    ]


def _observations(stored: list[dict[str, Any]]) -> list[Observation]:
    return [Observation(decode(each["values"]), each["failure"]) for each in stored]
