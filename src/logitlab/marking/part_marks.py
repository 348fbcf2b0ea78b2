"""Every rule by which an answer that isn't right earns part of a test's points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logitlab.checks.plots import Plot
from logitlab.checks.slips.search import MOST_EDITS
from logitlab.checks.values import difference, numbers
from logitlab.marking.student import Criterion

NEAR_MISS_SHARE = 0.75
"""Of a criterion's points."""
NEAR_MISS_TOLERANCE = 0.01
NEAR_MISS_DECIMALS = (2, 3, 4)


def slip_floor(slip_share: float, edits: int, edited_score: float) -> float:
    """Return the least that an answer earns, where small edits would give it `edited_score`."""
    return slip_share**edits * edited_score


def edit_counts(edited_score: float, points: float, had_crashed: bool) -> bool:
    """Return whether an edit shows work that the criteria couldn't see.

    Where the code already ran, an edit that earns half or less may only have been lucky.
    """
    return had_crashed or edited_score > points / 2


def edits_that_pay(slip_share: float, score: float, points: float) -> int:
    """Return the most edits that could still raise this score."""
    counts = range(1, MOST_EDITS + 1)
    return sum(slip_floor(slip_share, edits, points) > score for edits in counts)


def main_job_ceiling(points: float, earned: float) -> float:
    """Return the most that an answer earns if it fails at the main job: from a quarter to a half.

    It falls with what the criteria gave, so that a second mistake still costs something.
    """
    return (points + earned) / 4


def is_only_form(criteria: Sequence[Criterion]) -> bool:
    """Return whether nothing but form, such as a shape, is right. That earns nothing."""
    return not any(each.met and not each.form for each in criteria)


def is_near_miss(got: Any, expected: Any) -> bool:
    """Return whether a result is very close to the right one, or is that one rounded."""
    if isinstance(expected, list | tuple) and isinstance(got, list | tuple):
        return len(got) == len(expected) and all(map(is_near_miss, got, expected))
    if not isinstance(expected, float | np.ndarray) or np.asarray(expected).dtype.kind != "f":
        held = numbers(expected)
        has_fractions = held is not None and (held % 1 > 0).any() and not isinstance(expected, Plot)
        return not difference(got, expected, NEAR_MISS_TOLERANCE if has_fractions else 0, 0)
    # An entry that happens to be close to 0 is judged on the scale of the others.
    scale = float(np.max(np.abs(expected), initial=0, where=np.isfinite(expected)))
    return not difference(
        got, expected, NEAR_MISS_TOLERANCE, NEAR_MISS_TOLERANCE * scale / 10
    ) or any(
        not difference(got, np.round(expected, digits), 0, 1e-9) and scale > 10 ** (1 - digits)
        for digits in NEAR_MISS_DECIMALS
    )
