"""What one test made of one answer."""

from dataclasses import dataclass, field

from logitlab.marking.part_marks import NEAR_MISS_SHARE
from logitlab.marking.student import Criterion


@dataclass
class Verdict:
    answer: str
    criteria: list[Criterion] = field(default_factory=list)
    passed: bool = False
    uncounted: list[str] = field(default_factory=list)
    """Criteria that held, but earn nothing: only form was right, or a library did the work."""
    near: list[str] = field(default_factory=list)
    """Criteria that were missed by a hair, and earn most of their points."""
    untested: list[str] = field(default_factory=list)
    """Criteria of form that couldn't be judged, because the code raised."""
    ceiling: float | None = None
    """The most that it earns, where it fails at the exercise's main job."""
    floor: float = 0
    """The least that it earns, where small edits make it better."""
    asserted: float = 0
    """What an assert test gave. It has no criteria."""
    replaced: list[str] = field(default_factory=list)
    """Earlier exercises for which the reference stood in, where that mattered."""
    mistake: str | None = None
    reason: str = ""
    """What the student is told about the cause. It holds nothing hidden."""
    cause: str = ""
    """A few words that are the same for every student who went wrong in this way."""
    first_cause: str = ""
    """The earlier answer with whose reference this assert test was seen to pass."""
    error: str = ""
    """The type of the exception that ended an assert test."""
    passes_check: bool = False
    """Whether points were lost although the visible check passes."""
    lines: list[int] = field(default_factory=list)
    stopped: str = ""
    search_failed: bool = False
    last_value_ignored: bool = False
    """Whether an assert test ended on False or the like, and that wasn't taken for its score."""
    details: list[str] = field(default_factory=list)
    """Why criteria failed. This can quote hidden inputs, so it is never stored."""

    def earned(self, criterion: Criterion) -> float:
        if criterion.met:
            return criterion.points
        return criterion.points * NEAR_MISS_SHARE if criterion.name in self.near else 0

    @property
    def score(self) -> float:
        earned = self.asserted + sum(map(self.earned, self.criteria))
        capped = earned if self.ceiling is None else min(earned, self.ceiling)
        return float(round(max(capped, self.floor), 6))
