"""Plots of what the notebook's own functions return."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, ListedColormap

from .checks import BLUE, GREEN, GREY, ORANGE, PURPLE, Drawing, new_figure, picture, show
from .loading import CLASSES, FEATURES, SPLITS, Array

Answer = Callable[..., Any]

# The worked example of the notebook.
POINTS, WEIGHTS, BIAS = np.array([[2.0, 1], [0, 1], [1, 5]]), np.array([1, -0.5]), 0.5
# In points. Each letter stays on its own example's side of every boundary that is drawn.
LETTERS = {"A": (-9, 4), "B": (8, -5), "C": (8, 0)}
PLANE = np.meshgrid(np.linspace(-3, 5, 240), np.linspace(-1, 7, 240))
SHADES = LinearSegmentedColormap.from_list("classes", [ORANGE, "white", BLUE])


def plot_split(split: Answer, y: Array) -> None:
    rows = np.arange(len(y), dtype=float)[:, None]
    splits = [split(rows.copy(), y.copy(), shuffle, 42)[::2] for shuffle in (False, True)]
    _draw_split(*(np.sort(part[:, 0]) for parts in splits for part in parts))


@picture
def _draw_split(*parts: Array) -> Drawing:
    figure, axes = new_figure(size=(7.5, 2.7), left=1.8)
    levels = [0, 1, 2, 4, 5, 6]
    for part, level, colour in zip(parts, levels, (GREY, GREEN, PURPLE) * 2, strict=True):
        axes.plot(part, np.full(len(part), level), "|", color=colour, mew=0.6)
    names = [f"{order}: {name}" for order in ("In order", "Shuffled") for name in SPLITS.values()]
    axes.set_yticks(levels, names)
    axes.set(xlabel="Row of the file", ylim=(6.6, -0.6), title="Where each row goes")
    return (
        figure,
        "The rows that each split takes. In file order they should form three blocks; "
        "shuffled, every split should draw on the whole file.",
    )


def plot_scaling(scale: Answer, X: Array) -> None:
    figure, panels = new_figure(2, size=(8, 3.4), left=1.45)
    scaled = scale(X.copy(), X.copy(), X.copy())[0]
    for axes, values, title in zip(panels, (X, scaled), ("Before", "After"), strict=True):
        low, middle, high = np.percentile(values, [5, 50, 95], axis=0)
        axes.hlines(range(len(FEATURES)), low, high, color=BLUE, linewidth=3)
        axes.plot(middle, range(len(FEATURES)), "k|", markersize=9)
        axes.set(title=title, xlabel="Value: median and middle 90 %", yticks=[])
        axes.invert_yaxis()
    panels[0].set_yticks(range(len(FEATURES)), FEATURES)
    show(
        figure,
        "The range of each feature. Before scaling, number_lines dwarfs the others; "
        "afterwards all should lie within a few units of zero.",
    )


def plot_sigmoid(sigmoid: Answer) -> None:
    z = np.linspace(-8, 8, 81)
    _draw_sigmoid(z, sigmoid(z.copy()))


@picture
def _draw_sigmoid(z: Array, heights: Array) -> Drawing:
    figure, axes = new_figure(size=(6.4, 2.9))
    axes.plot(z, heights, color=BLUE)
    axes.plot([-8, 0, 0], [0.5, 0.5, 0], ":", color=GREY)
    axes.set(xlabel="Score z", ylabel="σ(z)", title="Your sigmoid")
    axes.locator_params("y", steps=[1, 2.5, 5, 10])
    return figure, "Your sigmoid. It should rise in an S from 0 to 1, through 0.5 at a score of 0."


def _over_plane(predict: Answer, *extra: float) -> Array:
    grid = np.column_stack([axis.ravel() for axis in PLANE])
    return np.reshape(predict(grid, WEIGHTS.copy(), BIAS, *extra), PLANE[0].shape)


def _mark_points(axes: Any, title: str) -> None:
    axes.plot(*POINTS.T, "ko")
    for (name, offset), point in zip(LETTERS.items(), POINTS, strict=True):
        axes.annotate(name, point, offset, textcoords="offset points", ha="center", va="center")
    axes.set(xlabel="First feature", title=title)


def plot_probabilities(predict_proba: Answer) -> None:
    probabilities = _over_plane(predict_proba)
    figure, axes = new_figure(size=(6, 3.6))
    shading = axes.contourf(*PLANE, probabilities, np.linspace(0, 1, 11), cmap=SHADES)
    lines = axes.contour(*PLANE, probabilities, [0.5], colors="k", linewidths=0.9)
    figure.colorbar(shading, label="Probability of class 1").add_lines(lines)
    _mark_points(axes, "Your probabilities for w = (1, −0.5), b = 0.5")
    axes.set_ylabel("Second feature")
    show(figure, "Probability over two features. Its contours should be parallel straight lines.")


def plot_labels(predict_labels: Answer) -> None:
    figure, panels = new_figure(3, size=(8, 3), left=0.6)
    for axes, threshold in zip(panels, (0.2, 0.5, 0.9), strict=True):
        labels = _over_plane(predict_labels, threshold)
        axes.contourf(*PLANE, labels, [-0.5, 0.5, 1.5], cmap=ListedColormap(SHADES([0.25, 0.75])))
        axes.text(-2.7, 6.1, f"label {labels[-1, 0]}")
        axes.text(4.8, -0.7, f"label {labels[0, -1]}", ha="right")
        _mark_points(axes, f"Threshold {threshold}")
    panels[0].set_ylabel("Second feature")
    show(figure, "Labels at three thresholds. The region labelled 1 should shrink as it rises.")


def plot_loss(loss_and_grads: Answer) -> None:
    X, y = np.array([[2.0], [0.5], [-1.0], [1.0]]), np.array([1, 1, 0, 0])
    weights = np.linspace(-2, 5, 36)
    figure, axes = new_figure()
    losses = [loss_and_grads(X, y, np.array([w]), 0.0)[0] for w in weights]
    axes.plot(weights, losses, color=BLUE, label="your loss")
    reach = np.array([-0.7, 0, 0.7])
    for w in (-1.0, 0.8, 4.0):
        loss, dw, _ = loss_and_grads(X, y, np.array([w]), 0.0)
        (tangent,) = axes.plot(w + reach, loss + dw * reach, "o--", color=ORANGE, markevery=[1])
    tangent.set_label("a line with slope dw")
    axes.set(xlabel="Weight w", ylabel="Loss", title="Four examples with one feature, and b = 0")
    axes.legend(frameon=False)
    show(figure, "The loss against one weight: a bowl, which three short lines should just touch.")


def plot_histories(runs: Mapping[str, Mapping[str, Any]]) -> None:
    """One panel for each titled dict with a loss_history and a val_loss_history."""
    figure, _ = new_figure(len(runs), size=(2.8 + 2.8 * len(runs), 3.4))
    findings = []
    for axes, (title, run) in zip(figure.axes, runs.items(), strict=True):
        validation = np.asarray(run["val_loss_history"])
        best = int(validation.argmin())
        axes.plot(run["loss_history"], color=BLUE, label="training")
        axes.plot(validation, "--", color=ORANGE, label="validation")
        axes.plot([best, best], [0, validation[best]], "k:", label=f"kept: iteration {best}")
        axes.plot(best, validation[best], "ko")
        axes.set(xlabel="Iteration", ylabel="Loss", title=title, ylim=(0, None))
        axes.legend(frameon=False)
        findings.append(
            f"{title}: the validation loss is lowest, {validation[best]:.2f}, "
            f"at iteration {best}, and ends at {validation[-1]:.2f}."
        )
    show(figure, "Training and validation loss. " + " ".join(findings))


def plot_learning_rates(histories: Mapping[float, Sequence[float]]) -> None:
    figure, _ = new_figure(len(histories), size=(1 + 2 * len(histories), 2.9))
    for axes, (rate, losses) in zip(figure.axes, histories.items(), strict=True):
        axes.plot(losses, color=BLUE, linewidth=1)
        top = np.max(losses, where=np.isfinite(losses), initial=0.75)
        axes.set(xlabel="Iteration", title=f"Rate {rate:g}", ylim=(0, 1.05 * top))
    figure.axes[0].set_ylabel("Training loss")
    endings = ", ".join(f"{losses[-1]:.2f} at {rate:g}" for rate, losses in histories.items())
    show(figure, f"The training loss at each learning rate. It ends at {endings}.")


def plot_accuracies(runs: Mapping[str, Mapping[str, Any]]) -> None:
    figure, axes = new_figure(size=(6.4, 3.4))
    for offset, colour, hatch, (title, run) in zip(
        (-0.2, 0.2), (BLUE, ORANGE), ("", "//"), runs.items(), strict=True
    ):
        scores = [100 * run["metrics"][key][0] for key in SPLITS]
        bars = axes.bar(np.arange(3) + offset, scores, 0.38, color=colour, hatch=hatch, label=title)
        axes.bar_label(bars, fmt="%.1f")
    axes.set_xticks(range(3), SPLITS.values())
    axes.set(xlabel="Split", ylabel="Accuracy (%)", ylim=(0, 108))
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    show(figure, "Bars compare the two runs' accuracies, which the reports above list in full.")


def plot_weights(w: Array) -> None:
    order = np.argsort(np.abs(w))
    names, weights = np.array(FEATURES)[order], np.asarray(w)[order]
    figure, axes = new_figure(left=1.45)
    axes.barh(range(len(w)), weights, color=np.where(weights > 0, BLUE, ORANGE))
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(w)), names)
    axes.set_xlabel("Weight: change in the score for one standard deviation")
    axes.set_title(f"← {CLASSES[0]}", loc="left")
    axes.set_title(f"{CLASSES[1]} →", loc="right")
    listed = ", ".join(f"{name} {weight:+.2f}" for name, weight in zip(names, weights, strict=True))
    show(figure, f"The weights, from the smallest in size to the largest: {listed}.")
