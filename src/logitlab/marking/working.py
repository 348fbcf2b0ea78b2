"""The values that an answer arrives at on its way to a result."""

# A probe has no globals, so its annotations must not be evaluated.
from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np


def values_held(nb: Any, function: str, args: tuple[Any, ...]) -> list[Any]:
    """Return the numbers in a call's result, and in the variables of the notebook's functions.

    This is a probe. A function's variables are read as it ends, even if it ends by an error.
    """
    import sys
    from contextlib import suppress

    most_values, largest = 500, 2000
    found: dict[bytes, np.ndarray] = {}

    def keep(value: Any, depth: int) -> None:
        if isinstance(value, np.ndarray | np.generic | int | float | list):
            with suppress(Exception):
                if np.size(value) <= largest:
                    numbers = np.array(value, float).ravel()
                    found[numbers.tobytes()] = numbers
        if depth and isinstance(value, tuple | list | dict) and len(value) <= 10:
            for item in value.values() if isinstance(value, dict) else value:
                keep(item, depth - 1)

    def note(frame: Any, event: str, returned: Any) -> None:
        if event == "return" and frame.f_globals is vars(nb) and len(found) < most_values:
            for value in (returned, *frame.f_locals.values()):
                keep(value, depth=1)

    profiler = sys.getprofile()
    sys.setprofile(note)
    try:
        with suppress(Exception):
            keep(getattr(nb, function)(*args), depth=2)
    finally:
        sys.setprofile(profiler)
    return list(found.values())


def any_match(found: Any, wanted: Iterable[Any]) -> bool:
    """Return whether any of the arrays that `values_held` sent back is one of those wanted."""
    arrays = [each for each in found if isinstance(each, np.ndarray)] if type(found) is list else []
    return any(
        got.shape == value.shape and bool((abs(got - value) <= 1e-6 + 1e-4 * abs(value)).all())
        for value, got in product([np.ravel(each).astype(float) for each in wanted], arrays)
    )
