"""Showing Matplotlib figures quickly: one that the reference also made isn't drawn again.

A student's process knows only checksums of the reference's figures' digests, and shows a digest
in place of a picture. The grader puts the picture in, so only the same figure can get it.
"""

import contextlib
import io
import pickle
from typing import Any

import matplotlib
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from matplotlib.transforms import TransformNode

from logitlab.support.files import digest

PNG = "image/png"
Formatted = tuple[dict[str, Any], dict[str, Any]]


class FigureFormatter(DisplayFormatter):
    known: frozenset[str] = frozenset()
    """The checksum of each digest whose picture the grader has."""
    drawn: dict[str, str] | None = None
    """In the reference's run, each picture by its digest."""
    is_wanted = True
    """False where nobody will see the outputs."""

    def format(self, obj: Any, include: Any = None, exclude: Any = None) -> Formatted:
        if type(obj) is not Figure or not (self.known or self.drawn is not None):
            return super().format(obj, include, exclude)
        if not self.is_wanted:
            return {"text/plain": repr(obj)}, {}
        key = _digest(obj)
        if key and digest([key]) in self.known:
            return {"text/plain": repr(obj), PNG: key}, {}
        if not key or self.drawn is None:
            return super().format(obj, include, exclude)
        # Drawing changes a figure. With a copy drawn, the reference shows whether tests need that.
        data, metadata = super().format(pickle.loads(_pickled(obj)), include, exclude)
        if PNG in data:
            self.drawn[key] = data[PNG]
        return data, metadata


def fill_font_caches() -> None:
    """Draw some text, so that no fork has to look for the fonts or build the formula parser."""
    figure = Figure()
    figure.subplots().set_title("$x^2$")
    figure.savefig(io.BytesIO())


def _digest(figure: Figure) -> str:
    """Return a digest of all that decides a figure's picture, or "" if that can't be known."""
    with contextlib.suppress(Exception):
        content = _pickled(figure)
        # A notebook's own function, such as a tick formatter, is pickled by its name alone.
        if b"__main__" not in content:
            settings = repr(dict.items(matplotlib.rcParams)).encode()
            return digest([content, settings])
    return ""


def _pickled(figure: Figure) -> bytes:
    content = io.BytesIO()
    _RepeatablePickler(content).dump(figure)
    return content.getvalue()


class _RepeatablePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, TransformNode | Figure):
            return NotImplemented
        reduced: Any = value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        make, arguments, state = reduced[:3]
        # A copy mustn't become one of pyplot's figures, and addresses differ between runs.
        state.pop("_restore_to_pylab", None)
        if "_parents" in state:
            state["_parents"] = dict(enumerate(state["_parents"].values()))
        return make, arguments, state
