"""What a runner is asked to do with one notebook, and what it reports."""

import math
from dataclasses import dataclass, field

from logitlab.marking.verdict import Verdict
from logitlab.notebook.cells import Cell, Output
from logitlab.support.errors import CourseError


class Abandoned(CourseError):
    """The notebook's own code kept it from being run to the end. Trying again wouldn't help."""


@dataclass
class Job:
    notebook: str
    cells: list[Cell]
    """The cells to run, without hidden parts. Each test cell among them is marked."""
    deps: dict[str, bytes] = field(default_factory=dict)
    """The student's other files, by their paths from the notebook's folder."""
    seed: str | None = None
    """In place of the course seed."""
    seconds: float | None = None
    """In place of the course's time limit."""
    total_seconds: float = math.inf
    """After this long the run ends, and the tests that are left have no verdict."""
    stop_at: set[str] = field(default_factory=set)
    """The assert tests that end the run in the same way if they fail."""
    marked: bool = True
    """False where only the outputs are wanted."""
    shown: bool = True
    """False where only the verdicts are wanted, so that figures needn't be drawn."""
    explained: bool = True
    """False where it only matters which tests pass, so that no slip is searched for."""
    is_reference: bool = False
    """Whether later runs may reuse its pictures and the libraries that it loads."""
    in_kernel: bool = False
    """Whether to use a Jupyter kernel although a fork could run it."""
    lenient_tests: set[str] = field(default_factory=set)
    """The assert tests whose last value is no score if it is False or the like."""


@dataclass
class Run:
    outputs: dict[str, list[Output]] = field(default_factory=dict)
    """By cell id."""
    stopped: dict[str, str] = field(default_factory=dict)
    """The cells that had to be stopped, and why."""
    seconds: dict[str, float] = field(default_factory=dict)
    """By cell id, how long it took."""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    """By the test's grade id."""
    lacked: str = ""
    """What a cell needed that this runner doesn't offer, and a real kernel might."""
    written: dict[str, bytes] = field(default_factory=dict)
    """The files that it leaves for the notebooks after it."""

    @property
    def lost(self) -> list[str]:
        """The tests that didn't give full marks."""
        return [name for name, verdict in self.verdicts.items() if not verdict.passed]

    @property
    def total_seconds(self) -> float:
        return sum(self.seconds.values())

    @property
    def score(self) -> float:
        return sum(verdict.score for verdict in self.verdicts.values())
