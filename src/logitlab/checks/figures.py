"""One look for every picture: colour-blind-safe, readable on any theme, with alt text."""

import base64
import html
import io
from typing import TYPE_CHECKING, Any

from IPython.display import display

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#666666"


def new_figure(
    columns: int = 1, *, size: tuple[float, float] = (6.4, 3.4), left: float = 0.75
) -> tuple["Figure", Any]:
    """Return a figure and its axes, with margins in inches: automatic layout draws twice."""
    from matplotlib.figure import Figure  # Slow to load, and the grader never needs it.

    width, height = size
    figure = Figure(figsize=size, dpi=90, facecolor="white")
    margins = {
        "left": left / width,
        "right": 1 - 0.2 / width,
        "bottom": 0.55 / height,
        "top": 1 - 0.4 / height,
        "wspace": 0.3,
    }
    axes = figure.subplots(1, columns, gridspec_kw=margins)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.locator_params(nbins=5)
    return figure, axes


def show(figure: "Figure", alt: str) -> None:
    """Display a figure. `alt` says what it shows to someone who can't see it."""
    display_png(as_png(figure), alt)


def as_png(figure: "Figure") -> str:
    """Return a figure as a PNG in base64."""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi="figure", pil_kwargs={"compress_level": 3})
    return base64.b64encode(png.getvalue()).decode()


def display_png(encoded: str, alt: str) -> None:
    # JupyterLab ignores the alt text of a plain image, so the picture also goes as HTML.
    tag = f'<img alt="{html.escape(alt)}" src="data:image/png;base64,{encoded}">'
    data = {"text/html": tag, "image/png": encoded, "text/plain": alt}
    display(data, metadata={"image/png": {"alt": alt}}, raw=True)
