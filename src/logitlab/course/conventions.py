"""How a plain nbgrader assignment is run differently from one with a `_lab` package.

How a test is marked, by asserts or by criteria, is the test's own property and isn't here.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conventions:
    seconds: float
    """The default time limit for one cell."""
    shares_folder: bool
    """Notebooks may write anywhere in their folder, read each other, and pass files on. No cell
    can then be run once for the whole class."""
    runs_cells_as_written: bool
    """No cell is skipped as an experiment, and `%%time` and its like stay in place."""
    interrupts_slow_cells: bool
    """A cell that runs too long keeps what it has set by then, as under nbgrader."""
    may_use_kernel: bool
    """Code that needs what a fork lacks gets a kernel, in which no test is secret."""
    last_value_counts: bool
    """A variable that is set again below its answer is a new version of that answer. In a
    multiple-choice question it would be a second guess."""


PLAIN = Conventions(
    seconds=30,
    shares_folder=True,
    runs_cells_as_written=True,
    interrupts_slow_cells=True,
    may_use_kernel=True,
    last_value_counts=False,
)
WITH_LAB = Conventions(
    seconds=60,
    shares_folder=False,
    runs_cells_as_written=False,
    interrupts_slow_cells=False,
    may_use_kernel=False,
    last_value_counts=True,
)
