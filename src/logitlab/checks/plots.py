"""A plot as what a reader sees in it, whether Matplotlib, pandas or seaborn drew it.

Only what the right plot shows is asked of another. A title, a grid or a further line does no harm.
"""

import contextlib
import re
import sys
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

# With more colours than this, they show a quantity and not groups.
MOST_GROUPS = 12
# Two curves that are drawn through different points may be this share of their height apart.
CURVE_TOLERANCE = 0.01
# A level line over more than this share of all that is drawn reads as one across the axes.
ACROSS = 2 / 3
SETTERS = {
    "title": "title",
    "x label": "xlabel|axis_labels",
    "y label": "ylabel|axis_labels",
    "x scale": "log|scale",
    "y scale": "log|scale",
    "legend": r"legend|\blabel=",
}
"""For each label, what the code that sets it holds."""


@dataclass
class Panel:
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    groups: list[int] = field(default_factory=list)
    """For each point, a number that it shares with those which look the same."""
    lines: list[np.ndarray] = field(default_factory=list)
    bars: list[tuple[str, float]] = field(default_factory=list)
    """Each one's name or position, and its length. A slice of a pie counts as a bar."""
    images: list[np.ndarray] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    """The title, the axes' labels and any scale that isn't linear."""
    legend: list[str] = field(default_factory=list)
    guides: list[tuple[str, float]] = field(default_factory=list)
    """The direction and the place of each line across the axes, whose ends say nothing."""

    def checked(self) -> "Panel":
        """Return it with each field of its proper type, which a student's process needn't send."""
        points = _finite(self.points)
        return Panel(
            points,
            [int(self.groups[index]) for index in range(len(points))],
            [line for line in map(_finite, self.lines) if len(line) > 1],
            [(str(name), float(length)) for name, length in self.bars],
            [np.asarray(image, float) for image in self.images],
            {str(name): str(text) for name, text in self.labels.items()},
            [str(entry) for entry in self.legend],
            [(str(direction), float(place)) for direction, place in self.guides],
        )


@dataclass
class Plot:
    panels: list[Panel]

    @property
    def shows_data(self) -> bool:
        return any(len(p.points) or p.lines or p.guides or p.bars or p.images for p in self.panels)


class _Figures(OrderedDict[Any, Any]):
    """Takes the place of pyplot's open figures, and remembers those that are closed too."""

    def __init__(self) -> None:
        super().__init__()
        self.drawn: dict[Any, None] = {}

    def __setitem__(self, number: Any, manager: Any) -> None:
        super().__setitem__(number, manager)
        self.drawn[manager.canvas.figure] = None


@contextlib.contextmanager
def figures_apart() -> Iterator[dict[Any, None]]:
    """Keep what pyplot draws off the screen and off the notebook's own figures, and yield it."""
    pyplot: Any = sys.modules.get("matplotlib.pyplot")
    if pyplot is None:
        yield {}
        return
    registry = sys.modules["matplotlib._pylab_helpers"].Gcf
    before, figures = (registry.figs, pyplot.show), _Figures()
    registry.figs, pyplot.show = figures, lambda *_, **__: None
    try:
        yield figures.drawn
    finally:
        registry.figs, pyplot.show = before


def result_or_plot(call: Callable[[], Any]) -> Any:
    """Return what `call` returns, or what it draws where it returns nothing."""
    had_pyplot = "matplotlib.pyplot" in sys.modules
    with figures_apart() as drawn:
        result = call()
    if not had_pyplot and "matplotlib.pyplot" in sys.modules:
        # It imported pyplot for itself, too late for its figures to be kept.
        sys.modules["matplotlib.pyplot"].close("all")
        return result_or_plot(call) if result is None else result
    return read_plot(list(drawn)) if result is None and drawn else result


def read_plot(value: Any) -> Plot | None:
    """Read the figure that a value is or belongs to, such as an Axes or a `(fig, ax)` pair."""
    figures = _figures_of(value) if "matplotlib.figure" in sys.modules else []
    shown = [
        axes
        for each in dict.fromkeys(figures)
        for axes in each.axes
        if axes.axison or axes.has_data()
    ]
    panels = [_panel(axes) for axes in shown if axes.get_label() != "<colorbar>"]
    # A stray `plt.figure()` or an unused subplot shows nothing.
    return Plot([p for p in panels if Plot([p]).shows_data] or panels[:1]) if figures else None


def _figures_of(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        value = list(value.flat)
    if isinstance(value, list | tuple):
        if not (value and _figures_of(value[0])):
            return []
        found = [_figures_of(item) for item in value]
        return [figure for each in found for figure in each] if all(found) else []
    is_drawn = any(
        c.__module__.startswith(("matplotlib.artist", "seaborn.axisgrid"))
        for c in type(value).__mro__
    )
    return [value.figure] if is_drawn and value.figure is not None else []


def _panel(axes: Any) -> Panel:
    from matplotlib import collections

    panel = Panel()
    marked = list(_marked_points(axes))
    if marked:
        panel.points = np.array([point for point, _, _ in marked])
        # Colour groups the data. Points with another marker, such as centres, are set apart by it.
        [(usual, _)] = Counter(marker for _, marker, _ in marked).most_common(1)
        looks = [(marker, colour if marker == usual else None) for _, marker, colour in marked]
        numbers = {look: number for number, look in enumerate(dict.fromkeys(looks))}
        panel.groups = [numbers[look] for look in looks]
    for line in (each for each in axes.lines if each.get_linestyle() != "None"):
        # `axhline` and `axvline` give their ends as shares of the axes.
        size = axes.dataLim.size if line.get_transform() is axes.transData else (1, 1)
        _add_lines(panel, [line.get_xydata()], size, [_vertices(line)])
    grids = [image.get_array() for image in axes.images]
    for collection in axes.collections:
        if isinstance(collection, collections.LineCollection):
            _add_lines(panel, ends := collection.get_segments(), axes.dataLim.size, ends)
        elif isinstance(collection, collections.QuadMesh):
            grids.append(collection.get_array())
    panel.images = [np.ma.filled(grid.astype(float), np.nan) for grid in grids]
    panel.bars = sorted(bar for bar in _bars(axes) if abs(bar[1]) > 0)

    figure = axes.figure
    titles = [axes.get_title(side) for side in ("center", "left", "right")]
    labels = {
        "title": next(filter(None, titles), figure.get_suptitle()),
        "x label": axes.get_xlabel() or figure.get_supxlabel(),
        "y label": axes.get_ylabel() or figure.get_supylabel(),
        "x scale": axes.get_xscale().replace("linear", ""),
        "y scale": axes.get_yscale().replace("linear", ""),
    }
    panel.labels = {name: text for name, text in labels.items() if text}
    legends = filter(None, [axes.get_legend(), *figure.legends])
    panel.legend = [text.get_text() for legend in legends for text in legend.get_texts()]
    return panel.checked()


def _add_lines(panel: Panel, drawn: list[Any], size: Any, lines: list[Any]) -> None:
    """Add `lines`, as guides if all are `drawn` level across a plot of this width and height."""
    spans = [np.ptp(line, axis=0) for line in map(_finite, drawn) if len(line)]
    for along, direction in enumerate(("horizontal", "vertical")):
        if all(span[along] > ACROSS * size[along] and not span[1 - along] for span in spans):
            panel.guides += [
                (direction, at[1 - along]) for line in lines for at in _finite(line)[:1]
            ]
            return
    panel.lines += lines


def _vertices(line: Any) -> Any:
    """Return its points. Dates go by their order, as each library numbers them its own way."""
    points, xs = line.get_xydata(), np.ravel(line.get_xdata())
    if xs.dtype.kind == "M" or hasattr(line.axes, "freq") or xs.size and hasattr(xs[0], "year"):
        return np.column_stack([np.unique(points[:, 0], return_inverse=True)[1], points[:, 1]])
    return points


def _finite(points: Any) -> np.ndarray:
    points = np.ma.filled(np.ma.asarray(points, dtype=float), np.nan).reshape(-1, 2)
    return points[np.isfinite(points).all(axis=1)]


def _marked_points(axes: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Return each point that is marked and not joined to others, with its marker and its colour."""
    from matplotlib import collections, colors

    for line in axes.lines:
        is_alone = line.get_linestyle() == "None" or len(line.get_xydata()) == 1
        if is_alone and str(line.get_marker()).strip().lower() not in ("none", ""):
            marker = str(line.get_marker()), line.get_markersize()
            colour = colors.to_rgba(line.get_color())[:3]
            yield from ((point, marker, colour) for point in _finite(_vertices(line)))
    for dots in axes.collections:
        if isinstance(dots, collections.PathCollection):
            dots.update_scalarmappable()
            paths: Any = dots.get_paths()
            sizes = dots.get_sizes()
            fills: Any = dots.get_facecolor() if len(dots.get_facecolor()) else dots.get_edgecolor()
            for n, point in enumerate(np.ma.filled(dots.get_offsets(), np.nan)):
                if np.isfinite(point).all() and len(fills) and len(sizes):
                    marker = paths[n % len(paths)].vertices.tobytes(), sizes[n % len(sizes)]
                    yield point, marker, tuple(fills[n % len(fills)][:3])


def _bars(axes: Any) -> Iterator[tuple[str, float]]:
    from matplotlib import container, patches

    for bars in (each for each in axes.containers if isinstance(each, container.BarContainer)):
        is_upright = bars.orientation != "horizontal"
        names = _category_names(axes.xaxis if is_upright else axes.yaxis)
        for bar in bars:
            place = bar.get_center()[0 if is_upright else 1]
            length = bar.get_height() if is_upright else bar.get_width()
            yield _bar_name(place, names), float(length)
    for patch in axes.patches:
        if isinstance(patch, patches.StepPatch):
            heights, edges, _ = patch.get_data()
            for place, height in zip((edges[1:] + edges[:-1]) / 2, heights, strict=True):
                yield _bar_name(place, {}), float(height)
        elif isinstance(patch, patches.Polygon):
            # The outline of a histogram.
            corners = np.asarray(patch.get_xy())
            moves = np.diff(corners, axis=0)
            for (x, y), (width, _) in zip(corners, moves, strict=False):
                if width > 0 and not moves.prod(axis=1).any():
                    yield _bar_name(x + width / 2, {}), float(y)
        elif isinstance(patch, patches.Wedge):
            yield str(patch.get_label()), float(patch.theta2 - patch.theta1) / 360


def _category_names(axis: Any) -> dict[float, str]:
    """Return, by position, the names of the ticks of an axis that isn't a line of numbers."""
    formatter = axis.get_major_formatter()
    if type(formatter).__name__ not in ("StrCategoryFormatter", "FuncFormatter", "FixedFormatter"):
        return {}
    if type(axis.get_major_locator()).__name__ not in ("StrCategoryLocator", "FixedLocator"):
        return {}
    places = axis.get_majorticklocs()
    return dict(zip(places, formatter.format_ticks(places), strict=True))


def _bar_name(place: float, names: dict[float, str]) -> str:
    name = names[min(names, key=lambda tick: abs(tick - place))] if names else place
    with contextlib.suppress(ValueError):
        return f"{round(float(name), 9) + 0:.6g}"
    return str(name)


def drop_unasked(code: str, value: Any) -> None:
    """Take out of a plot the labels and error bars that this code did not ask for."""
    for panel in value.panels if isinstance(value, Plot) else ():
        panel.labels = {n: text for n, text in panel.labels.items() if re.search(SETTERS[n], code)}
        if not re.search(SETTERS["legend"], code):
            panel.legend = []
        if panel.bars and not re.search("err|line", code):
            # Seaborn's error bars.
            panel.guides = []
            panel.lines = [
                line for line in panel.lines if np.ptp(line[:, 0]) and np.ptp(line[:, 1])
            ]


def aspects(plot: Plot) -> dict[str, Plot]:
    """Split a plot into plots that each show one thing of it."""
    keep: dict[str, Callable[[Panel], Panel]] = {
        "points": lambda p: Panel(points=p.points),
        "colours": lambda p: Panel(p.points, p.groups) if len(set(p.groups)) > 1 else Panel(),
        "lines": lambda p: Panel(lines=p.lines),
        "reference lines": lambda p: Panel(guides=p.guides),
        "bars": lambda p: Panel(bars=p.bars),
        "image": lambda p: Panel(images=p.images),
        "labels": lambda p: Panel(labels=p.labels, legend=p.legend),
    }
    split = {name: replace(plot, panels=[*map(only, plot.panels)]) for name, only in keep.items()}
    return {
        name: only
        for name, only in split.items()
        if only.shows_data or any(panel.labels or panel.legend for panel in only.panels)
    }


def difference(got: Plot, expected: Plot, rtol: float, atol: float) -> str | None:
    """Return the rest of a sentence about the first thing that a reader would miss."""
    if not aspects(expected):
        return "can't be compared with an empty plot"
    if not got.panels:
        return "is an empty figure"
    if len(got.panels) != len(expected.panels):
        return f"has {_count(len(got.panels), 'panel')}, but should have {len(expected.panels)}"

    def close(theirs: Any, ours: Any) -> Any:
        return np.isclose(theirs, ours, rtol, atol, equal_nan=True)

    for number, (theirs, ours) in enumerate(zip(got.panels, expected.panels, strict=True), 1):
        for compare in (_points, _lines, _guides, _bar_lengths, _images, _labels):
            if text := compare(theirs, ours, close):
                return f"has a panel {number} that {text}" if len(got.panels) > 1 else text
    return None


Close = Callable[[Any, Any], Any]


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def _at(point: np.ndarray) -> str:
    return f"({point[0]:.4g}, {point[1]:.4g})"


def _order(points: np.ndarray) -> np.ndarray:
    """Sort from left to right. Last digits must not decide between two points that are level."""
    return np.lexsort(points.astype(np.float32).round(6).T[::-1])


def _points(got: Panel, expected: Panel, close: Close) -> str | None:
    if not len(expected.points):
        return None
    if len(got.points) != len(expected.points):
        return f"shows {_count(len(got.points), 'point')}, but should show {len(expected.points)}"
    their_order, our_order = _order(got.points), _order(expected.points)
    theirs, ours = got.points[their_order], expected.points[our_order]
    if not close(theirs, ours).all():
        swapped = theirs[:, ::-1]
        if close(swapped[_order(swapped)], ours).all():
            return "shows the right points, but with x and y swapped"
        absent = (point for point in ours if not close(theirs, point).all(axis=1).any())
        point = next(absent, None)
        return "shows a point too often" if point is None else f"has no point at {_at(point)}"
    wanted = len(set(expected.groups))
    if wanted < 2:
        return None
    if len(set(got.groups)) < 2:
        return "shows all its points alike, but should tell them apart by colour"
    if wanted <= MOST_GROUPS and _grouping(got, their_order) != _grouping(expected, our_order):
        return "shows the right points, but its colours group them wrongly"
    return None


def _grouping(panel: Panel, order: np.ndarray) -> list[list[int]]:
    """Return the places that each group covers. Points that coincide share a place."""
    moved = np.diff(panel.points[order].astype(np.float32), axis=0).any(axis=1)
    places: dict[int, list[int]] = {}
    for place, index in zip([0, *np.cumsum(moved).tolist()], order, strict=True):
        places.setdefault(panel.groups[index], []).append(place)
    return sorted(places.values())


def _lines(got: Panel, expected: Panel, close: Close) -> str | None:
    for line in expected.lines:
        if not any(_is_same_line(theirs, line, close) for theirs in got.lines):
            for theirs in got.lines if len(got.lines) == len(expected.lines) == 1 else ():
                if theirs.shape == line.shape:
                    first = np.argmin(close(theirs, line).all(axis=1))
                    return f"has a line through {_at(theirs[first])}, not {_at(line[first])}"
            return (
                f"is missing the line of {len(line)} points from {_at(line[0])} to {_at(line[-1])}"
            )
    return None


def _guides(got: Panel, expected: Panel, close: Close) -> str | None:
    for direction, place in expected.guides:
        if not any(way == direction and close(at, place) for way, at in got.guides):
            return f"is missing a {direction} line at {place:.4g} across the data"
    return None


def _is_same_line(theirs: np.ndarray, ours: np.ndarray, close: Close) -> bool:
    if theirs.shape == ours.shape:
        return bool(close(theirs, ours).all() or close(theirs[::-1], ours).all())
    if not all((np.diff(line[:, 0]) > 0).all() for line in (theirs, ours)):
        return False
    xs = np.union1d(theirs[:, 0], ours[:, 0])
    gap = np.abs(np.interp(xs, *theirs.T) - np.interp(xs, *ours.T)).max()
    has_same_ends = close(theirs[[0, -1], 0], ours[[0, -1], 0]).all()
    return bool(has_same_ends and gap <= CURVE_TOLERANCE * np.ptp(ours[:, 1]))


def _bar_lengths(got: Panel, expected: Panel, close: Close) -> str | None:
    if not expected.bars:
        return None
    if len(got.bars) != len(expected.bars):
        return f"shows {_count(len(got.bars), 'bar')}, but should show {len(expected.bars)}"
    if missing := [name for name, _ in expected.bars if name not in dict(got.bars)]:
        return f"has no bar for {missing[0]}"
    for (theirs, length), (name, right) in zip(got.bars, expected.bars, strict=True):
        if theirs != name:
            return f"has the wrong number of bars for {min(theirs, name)}"
        if not close(length, right):
            return f"has a bar of {length:.4g} for {name}, which should be {right:.4g}"
    return None


def _images(got: Panel, expected: Panel, close: Close) -> str | None:
    for ours in expected.images:
        alike = [theirs for theirs in got.images if theirs.shape == ours.shape]
        if not alike:
            return f"shows no image of shape {ours.shape}"
        if not any(close(theirs, ours).all() for theirs in alike):
            return "shows an image with the wrong values"
    return None


def _labels(got: Panel, expected: Panel, close: Close) -> str | None:
    def words(text: str) -> list[str]:
        return text.casefold().split()

    for name, text in expected.labels.items():
        if name not in got.labels:
            return f"is missing the {name} {text!r}"
        if words(got.labels[name]) != words(text):
            return f"has the {name} {got.labels[name][:60]!r}, but should have {text!r}"
    for entry in expected.legend:
        if words(entry) not in map(words, got.legend):
            return f"has no legend entry {entry!r}"
    return None
