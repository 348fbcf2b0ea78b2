"""What grading found in one submission, kept as result.json beside its graded notebooks."""

import json
from dataclasses import dataclass, field
from typing import Any

from logitlab.course.flags import Flag, FlagKind
from logitlab.course.folder import Course
from logitlab.support.errors import CourseError

RESULT_FILE = "result.json"
FORMAT = 3


@dataclass
class CellResult:
    """One graded or answered cell."""

    notebook: str
    cell: str
    score: float | None
    """None where a person has to mark it."""
    work: str = ""
    """A digest of what the student wrote for it, to tell when a mark by hand is out of date."""
    marked_on: str = ""
    """Only in format 1: the digest of the work that a mark by hand was given for."""
    blank: bool = False
    answer: str = ""
    """For a test, the grade id of the answer that it marks."""
    criteria: list[tuple[str, float, bool]] = field(default_factory=list)
    """Each criterion's name, its points and whether it was met."""
    uncounted: list[str] = field(default_factory=list)
    near: dict[str, float] = field(default_factory=dict)
    """The criteria that were missed by a hair, with what they earned."""
    untested: list[str] = field(default_factory=list)
    mistake: str | None = None
    cause: str = ""
    """Why it failed, in words that are the same for every student who made that slip."""
    hint: str = ""
    """What the student is told about the points that were lost."""
    lines: list[int] = field(default_factory=list)
    """The lines of the answer's cell that the hint is about, counted from 1."""
    replaced: list[str] = field(default_factory=list)
    stopped: str = ""

    def checklist(self) -> list[str]:
        """Return a line for each criterion, and one if the score differs from their sum."""
        lines = [self._line(*criterion) for criterion in self.criteria]
        earned = sum(self.near.get(name, points * met) for name, points, met in self.criteria)
        change = round((self.score or 0) - earned, 2) if self.criteria else 0
        if change > 0:
            lines.append(
                f"+ Little more than a slip stands between it and a right answer (+{change:g})"
            )
        elif change < 0:
            lines.append(
                f"– It fails at the exercise's main job, so it gets at most half ({change:g})"
            )
        return lines

    def _line(self, name: str, points: float, met: bool) -> str:
        worth = f"{round(points, 2):g}"
        if name in self.near:
            return f"≈ {name} ({round(self.near[name], 2):g} / {worth}: very close, but not exact)"
        if name in self.uncounted:
            return (
                f"– {name} (0 / {worth}: true, but it counts only with a right result of your own)"
            )
        if name in self.untested:
            return f"– {name} (0 / {worth}: not judged, as the code didn't run to its end)"
        return f"✓ {name} ({worth} / {worth})" if met else f"✗ {name} (0 / {worth})"


@dataclass
class SubmissionResult:
    inputs: str
    """A digest of the submission, the tests and the data. Empty where grading must be retried."""
    results: list[CellResult] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    files: str = ""
    """A digest of the submitted files alone."""

    def of_cell(self, key: tuple[str, str]) -> CellResult:
        """Return the result for a notebook's name and a grade id, or an empty one."""
        found = (each for each in self.results if (each.notebook, each.cell) == key)
        return next(found, CellResult(*key, None))

    def dump(self) -> bytes:
        results = [vars(result) for result in self.results]
        stored = {"results": results, "flags": [flag.dump() for flag in self.flags]}
        return json.dumps({"format": FORMAT, **vars(self), **stored}).encode()

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "SubmissionResult":
        results = [CellResult(**result) for result in stored["results"]]
        return cls(stored["inputs"], results, _flags(stored), stored.get("files", ""))


def read_result(course: Course, student: str, assignment: str) -> SubmissionResult | None:
    """Return result.json, or None if it is missing or damaged, so that grading is due."""
    path = course.autograded(student, assignment) / RESULT_FILE
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise CourseError(f"{path} was written by a newer logitlab. Upgrade this one.")
        return SubmissionResult.load(stored)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _flags(stored: dict[str, Any]) -> list[Flag]:
    if stored["format"] >= 3:
        return [Flag.load(flag) for flag in stored["flags"]]
    upload = stored.get("upload_flags", [])
    return [
        Flag(FlagKind.UPLOAD_SENTENCE if sentence in upload else FlagKind.SENTENCE, detail=sentence)
        for sentence in stored["flags"]
    ]
