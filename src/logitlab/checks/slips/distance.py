"""How far a result is from the right one, to tell which edits are steps towards it."""

from typing import Any

import numpy as np

from ..compare import difference
from ..exercise import Example, Observation

CRASHED, REFUSED, MISSHAPEN = 1000, 100, 3


def gaps(example: Example, got: Observation, expected: Observation) -> dict[str, float]:
    """By label, for each result that is wrong. A failure has no label."""
    if got.failure != expected.failure:
        return {"": CRASHED if got.error else REFUSED}
    return {
        label: _gap(got.values.get(label), value)
        for label, value in expected.values.items()
        if difference(got.values.get(label), value, example.rtol, example.atol)
    }


def _gap(got: Any, expected: Any) -> float:
    """From 1 to 2 for wrong numbers. Sign and size count apart, as each has its own slips."""
    if isinstance(expected, bool | str | dict):
        return 2
    if isinstance(expected, list) != isinstance(got, list) or got is None:
        return MISSHAPEN
    try:
        theirs, ours = np.asarray(got), np.asarray(expected)
    except ValueError:
        return MISSHAPEN
    if theirs.shape != ours.shape or theirs.dtype.kind != ours.dtype.kind:
        return MISSHAPEN
    if ours.dtype.kind not in "iuf" or not np.isfinite(theirs).all():
        return 2
    with np.errstate(all="ignore"):
        size = np.abs(np.log((np.abs(theirs) + 1e-9) / (np.abs(ours) + 1e-9))).mean()
        return float(1 + 0.3 * (theirs * ours < 0).mean() + 0.7 * size / (1 + size))
