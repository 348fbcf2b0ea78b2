"""The pictures of diabetes.ipynb. Every prediction and loss comes from the student's code."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .checks import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, Drawing, new_figure, picture, show
from .loading import FEATURES

Answer = Callable[..., Any]

COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
DASHES = ("-", "--", "-.", ":")
OUTCOMES = ("no diabetes", "diabetes")


def plot_glucose(X: np.ndarray, Y: np.ndarray) -> None:
    """`X` is unscaled."""
    glucose, bins = X[FEATURES.index("glucose")], np.arange(0, 201, 10)
    figure, axes = new_figure()
    axes.hist(glucose[Y[0] == 0], bins, color=SKY, label=OUTCOMES[0])
    axes.hist(glucose[Y[0] == 1], bins, histtype="step", color=RED, hatch="//", label=OUTCOMES[1])
    axes.set(xlabel="glucose (mg/dL)", ylabel="women", title="Glucose in the training split")
    axes.legend(loc="upper left", frameon=False)
    show(
        figure,
        "Histograms of glucose by outcome. The women who developed diabetes lie further right, "
        "but the groups overlap widely. A few values sit apart at zero.",
    )


def plot_sigmoid(sigmoid: Answer) -> None:
    z = np.linspace(-8, 8, 81)
    _draw_sigmoid(z, sigmoid(z.copy()))


@picture
def _draw_sigmoid(z: np.ndarray, heights: np.ndarray) -> Drawing:
    figure, axes = new_figure(size=(6.4, 2.8))
    axes.plot(z, heights, color=BLUE)
    axes.axhline(0.5, color=GREY, linestyle=":")
    axes.axvline(0, color=GREY, linestyle=":")
    axes.set(xlabel="score z", ylabel="probability", title="Your sigmoid")
    return figure, "Your sigmoid from z = -8 to 8. It should rise in an S through 0.5 at z = 0."


def plot_example_loss(logistic_loss: Answer) -> None:
    probabilities = np.linspace(0.01, 0.99, 50)
    losses = [
        [logistic_loss(np.array([[a]]), np.array([[y]])) for a in probabilities] for y in (0, 1)
    ]
    _draw_example_loss(probabilities, losses)


@picture
def _draw_example_loss(probabilities: np.ndarray, losses: list[list[float]]) -> Drawing:
    figure, axes = new_figure(size=(6.4, 2.8))
    for label, colour, dashes in [(1, RED, "-"), (0, BLUE, "--")]:
        axes.plot(probabilities, losses[label], dashes, color=colour, label=f"y = {label}")
    axes.set(xlabel="predicted probability a", ylabel="loss", title="Your loss for one example")
    axes.legend(loc="upper center", frameon=False)
    return figure, "Loss against probability. Each label's curve should soar at the opposite end."


def plot_slopes(loss_at: Callable[[float], float], slope_at: Callable[[float], float]) -> None:
    """The loss as the bias varies, with a line of the student's slope at three places."""
    biases, reach = np.linspace(-3.5, 2.5, 61), np.array([-0.6, 0.6])
    figure, axes = new_figure()
    axes.plot(biases, [loss_at(b) for b in biases], color=BLUE, label="your loss")
    for b in (-2.5, -0.65, 1.5):
        loss, slope = loss_at(b), slope_at(b)
        (line,) = axes.plot(b + reach, loss + slope * reach, "--", color=RED, linewidth=2.5)
        axes.plot(b, loss, "o", color=RED)
        axes.text(b, loss + 0.17, f"db = {slope:z.2f}", ha="right" if b > 0 else "center")
    line.set_label("a line with your slope db")
    axes.set(xlabel="bias b, with every weight at 0", ylabel="training loss")
    axes.set_title("The gradient is the slope of the loss")
    axes.legend(loc="upper left", frameon=False)
    show(figure, "A bowl-shaped loss curve with three short lines, which should be its tangents.")


def plot_losses(runs: Mapping[str, Sequence[float]]) -> None:
    """`runs` holds the recorded losses of each run, under its name."""
    figure, axes = new_figure(size=(6.4, 3.8))
    for index, (name, losses) in enumerate(runs.items()):
        style = {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}
        axes.plot(100 * np.arange(len(losses)), losses, linewidth=2, label=name, **style)
    axes.set(xlabel="epoch", ylabel="training loss", title="The loss, recorded every 100 epochs")
    axes.legend(loc="upper right", ncols=2)
    axes.margins(y=0.15)
    ends = "; ".join(f"{name} ends at {losses[-1]:.3f}" for name, losses in runs.items())
    show(figure, f"Training loss against epoch: {ends}.")


def plot_confusion(Y_Pred: np.ndarray, Y: np.ndarray) -> None:
    names = [["true negatives", "false positives"], ["false negatives", "true positives"]]
    counts = np.array([[np.sum((y == Y) & (p == Y_Pred)) for p in (0, 1)] for y in (0, 1)])
    figure, axes = new_figure(size=(5.2, 3.4), left=1.4)
    axes.imshow(counts, cmap="Blues", vmin=0, vmax=2 * counts.max(), aspect="auto")
    for (y, p), count in np.ndenumerate(counts):
        axes.text(p, y, f"{count}\n{names[y][p]}", ha="center", va="center", fontsize=11)
    axes.set(xlabel="prediction", ylabel="what happened", title="Confusion matrix")
    axes.set_xticks([0, 1], OUTCOMES)
    axes.set_yticks([0, 1], OUTCOMES)
    cells = ", ".join(f"{count} {names[y][p]}" for (y, p), count in np.ndenumerate(counts))
    show(figure, f"A confusion matrix: {cells}.")


def plot_thresholds(
    model_predict: Answer, params: Mapping[str, Any], X: np.ndarray, Y: np.ndarray
) -> None:
    thresholds = np.linspace(0, 1, 101)
    # Each rate is the accuracy within one class.
    sensitivity, specificity = (
        [model_predict(params, X[:, group], Y[:, group], t)[1] for t in thresholds]
        for group in (Y[0] == 1, Y[0] == 0)
    )
    figure, axes = new_figure(size=(6.4, 3.8))
    axes.plot(thresholds, sensitivity, color=RED, label="sensitivity")
    axes.plot(thresholds, specificity, "--", color=BLUE, label="specificity")
    axes.set(xlabel="threshold", ylabel="proportion", title="Moving the threshold")
    axes.set(xticks=thresholds[::10], yticks=thresholds[::10])
    axes.grid(alpha=0.3)
    axes.legend(loc="center right")
    readings = "; ".join(
        f"at {thresholds[i]:.1f}, {sensitivity[i]:.2f} and {specificity[i]:.2f}"
        for i in range(10, 80, 10)
    )
    show(figure, f"Sensitivity and specificity against the threshold: {readings}.")


def plot_zeros(X: np.ndarray, features: Sequence[str]) -> None:
    counts = [int(np.sum(X[FEATURES.index(name)] == 0)) for name in features]
    figure, axes = new_figure(size=(6.4, 2.6), left=1.6)
    axes.bar_label(axes.barh(features, counts, color=BLUE), padding=3)
    axes.set(xlabel=f"women with a zero, out of {X.shape[1]}", ylabel="measurement")
    axes.set(title="Zeros that can't be real", xlim=(0, X.shape[1]))
    bars = ", ".join(f"{name} {count}" for name, count in zip(features, counts, strict=True))
    show(figure, f"Bars that count the zeros in each measurement: {bars}.")
