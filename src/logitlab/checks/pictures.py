"""Pictures that come out the same for every right answer, which grading needn't draw again."""

import functools
import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .figures import as_png, display_png
from .values import NUMERIC_KINDS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawing = tuple["Figure", str]
"""A figure and its alt text."""
Pictures = dict[str, tuple[str, str]]
"""PNG and alt text, by a digest of what was drawn."""

# Far finer than a pixel, and coarse enough that right answers agree.
DECIMALS = 4

ready_made: Pictures = {}
"""The build's pictures of the reference. Filled only during grading."""
latest: dict[Callable[..., Drawing], Pictures] = {}


def picture(draw: Callable[..., Drawing]) -> Callable[..., None]:
    """Make `draw` display its drawing, which must depend only on the numbers that it is given."""

    @functools.wraps(draw)
    def display(*numbers: Any) -> None:
        key = _digest(f"{draw.__module__}.{draw.__qualname__}", numbers)
        if not (shown := ready_made.get(key)):
            figure, alt = draw(*numbers)
            shown = as_png(figure), alt
        latest[draw] = {key: shown} if key else {}
        display_png(*shown)

    return display


def _digest(name: str, numbers: tuple[Any, ...]) -> str:
    """Return a digest of the numbers, or "" where an answer gave something else."""
    total = hashlib.sha256(name.encode())
    for part in numbers:
        try:
            array = np.asarray(part)
        except ValueError:
            return ""
        if array.dtype.kind not in NUMERIC_KINDS:
            return ""
        with np.errstate(over="ignore"):
            # Adding 0 turns -0.0 into 0.0.
            rounded = array.astype(float).round(DECIMALS) + 0
        total.update(repr(array.shape).encode() + rounded.tobytes())
    return total.hexdigest()
