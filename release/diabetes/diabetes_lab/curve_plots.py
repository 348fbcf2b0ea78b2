"""The pictures of ridge.ipynb. Every fit and score in them comes from the student's code."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from .checks import BLUE, GREY, ORANGE, RED, SKY, Drawing, new_figure, picture, show

GRID = np.linspace(-2, 2, 400)


def plot_points(X: np.ndarray, Y: np.ndarray) -> None:
    figure, axes = new_figure()
    _draw_points(axes, X, Y, f"The {len(X)} training points")
    show(figure, "Noisy points along a rising wave, crowded in the middle and sparse at both ends.")


def plot_residuals(
    X: np.ndarray, Y: np.ndarray, theta: np.ndarray, objective: Callable[..., Any]
) -> None:
    """A straight line, and the gap between it and each point."""
    cost = np.squeeze(objective(Y, np.vander(X.ravel(), 2, increasing=True), theta))
    _draw_residuals(X, Y, theta, cost)


@picture
def _draw_residuals(X: np.ndarray, Y: np.ndarray, theta: np.ndarray, cost: float) -> Drawing:
    figure, axes = new_figure()
    axes.plot(GRID, _curve(theta, GRID), color=BLUE, label="prediction")
    axes.vlines(X.ravel(), Y.ravel(), _curve(theta, X.ravel()), RED, "dotted", label="residual")
    axes.plot(X, Y, "o", color=GREY, markersize=5, label="point")
    axes.set(xlabel="x", ylabel="y", title=f"The squared residuals add up to J = {cost:.2f}")
    axes.legend(loc="upper left", frameon=False)
    alt = f"{len(X)} points, each joined to a line by a vertical residual. J is {cost:.2f}."
    return figure, alt


def plot_fits(X: np.ndarray, Y: np.ndarray, thetas: Mapping[str, np.ndarray]) -> None:
    """One panel for each polynomial, titled with its key."""
    figure, _ = new_figure(len(thetas), size=(3.3 * len(thetas), 3.3))
    for axes, (title, theta) in zip(figure.axes, thetas.items(), strict=True):
        _draw_points(axes, X, Y, title)
        axes.plot(GRID, _curve(theta, GRID), color=BLUE, linewidth=2)
    show(figure, f"The training points with a fitted curve, for {', '.join(thetas)}.")


def plot_errors_by_degree(errors: Mapping[int, tuple[float, float]]) -> None:
    """`errors` holds the training and the test RMSE of each degree."""
    degrees = list(errors)
    training, test = zip(*errors.values(), strict=True)
    figure, axes = new_figure()
    axes.plot(degrees, training, "o-", color=BLUE, markersize=4, label="training points")
    axes.plot(degrees, test, "s--", color=ORANGE, markersize=4, label="test points")
    axes.axhline(0.4, color=GREY, linestyle=":", label="size of the noise")
    axes.set(xlabel="degree", ylabel="RMSE", title="Error of the least-squares fit", ylim=(0, None))
    axes.set_xticks(degrees[::2])
    axes.legend(loc="upper center", frameon=False)
    show(
        figure,
        f"RMSE against degree. At degree {degrees[-1]} it is {training[-1]:.2f} on the training "
        f"points and {test[-1]:.2f} on the test points.",
    )


def plot_folds(folds: Sequence[np.ndarray]) -> None:
    rows = np.sort(np.concatenate(folds))
    rounds = np.arange(1, len(folds) + 1)
    row, turn = np.meshgrid(rows, rounds)
    held = np.array([np.isin(rows, fold) for fold in folds])
    figure, axes = new_figure(size=(6.4, 2.6))
    axes.plot(row[~held], turn[~held], "o", color=SKY, label="fitted")
    axes.plot(row[held], turn[held], "s", color=RED, markersize=11, label="held out and scored")
    axes.set(xlabel="row", ylabel="round", xticks=rows, yticks=rounds, ylim=(len(folds) + 0.5, 0.5))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    show(figure, f"{len(rows)} rows in {len(folds)} rounds. Each row is held out in exactly one.")


def plot_validation(scores: Mapping[float, Sequence[float]]) -> None:
    """`scores` holds the RMSE on every fold for each λ."""
    labels = [f"{lamb_d:g}" for lamb_d in scores]
    by_fold = np.array(list(scores.values()))
    means = by_fold.mean(axis=1)
    figure, axes = new_figure()
    places = np.arange(len(labels))[:, None] + np.linspace(-0.12, 0.12, by_fold.shape[1])
    axes.plot(places.ravel(), by_fold.ravel(), "x", color=GREY, label="one fold")
    axes.plot(means, "o-", color=BLUE, label="mean of the folds")
    axes.set(xlabel="λ", ylabel="validation RMSE (log scale)", yscale="log")
    axes.set_title("Error on rows that the fit didn't see")
    axes.set_xticks(range(len(labels)), labels)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "35" else "")
    axes.legend(frameon=False)
    summary = ", ".join(f"{mean:.2f} at {label}" for mean, label in zip(means, labels, strict=True))
    show(figure, f"Validation RMSE against λ. The mean is {summary}.")


def plot_final_fit(X: np.ndarray, Y: np.ndarray, plain: np.ndarray, ridge: np.ndarray) -> None:
    figure, axes = new_figure()
    _draw_points(axes, X, Y, f"Both fits against the {len(X)} test points")
    axes.plot(GRID, _curve(plain, GRID), "--", color=RED, label="least squares")
    axes.plot(GRID, _curve(ridge, GRID), color=BLUE, linewidth=2, label="ridge")
    axes.legend(loc="upper center", ncols=2, frameon=False)
    show(figure, "The least-squares and ridge curves over the test points, from x = -2 to 2.")


def _curve(theta: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.asarray(polyval(x, np.ravel(theta)))


def _draw_points(axes: Any, X: np.ndarray, Y: np.ndarray, title: str) -> None:
    axes.plot(X, Y, ".", color=GREY, alpha=0.55, markersize=5)
    axes.set(xlabel="x", ylabel="y", title=title, xlim=(-2.05, 2.05), ylim=(-3.5, 3.5))
