"""The public examples behind `diabetes_lab.check`, in the order of the two notebooks."""

import re
from functools import cache
from typing import Any

import numpy as np

from .checks import Checker, Problem, listening, named
from .checks.lineage import Lineage
from .checks.rerun import depends_on, rerun
from .loading import Splits, load_curve, load_pima, split_pima

Results = dict[str, Any]

# An answer that uses one of these gets no marks.
LIBRARIES = ["sklearn", "statsmodels", "torch", "tensorflow", "keras", "jax", "scipy.optimize"]

# What one slip leaves of an exercise's marks. In a very short one, that slip is more of the work.
SLIP_SHARE, SHORT = 0.75, 0.6

checker = Checker(__file__, stand_ins=LIBRARIES, allowed=[], slip_share=SLIP_SHARE)


def _column(*values: float) -> np.ndarray:
    return np.array(values, dtype=float).reshape(-1, 1)


def _require(holds: Any, complaint: str) -> None:
    if not holds:
        raise Problem(complaint)


def _call(function: Any, *args: Any, **kwargs: Any) -> Any:
    """Call an answer, which must leave its arguments as they were."""
    arrays = [(arg, arg.copy()) for arg in args if isinstance(arg, np.ndarray)]
    result = function(*args, **kwargs)
    unchanged = all(np.array_equal(after, before) for after, before in arrays)
    _require(unchanged, "it changes an array that it was given")
    return result


def _require_array(value: Any, name: str, shape: tuple[int, int]) -> None:
    _require(isinstance(value, np.ndarray), f"{name} isn't a NumPy array")
    _require(value.shape == shape, f"{name} has shape {value.shape}, but should have {shape}")


# ridge.ipynb

LINE = "Phi = [[1, 0], [1, 1], [1, 2]], Y = [[1], [2], [6]]"
PARABOLA = "Phi = poly_transform(X, 2) for X = -1, 0, 1, 2, 3, and Y = 4, 1, 0, 3, 5"


def _line() -> tuple[np.ndarray, np.ndarray]:
    return np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]), _column(1, 2, 6)


def _parabola() -> tuple[np.ndarray, np.ndarray]:
    return _column(-1, 0, 1, 2, 3) ** np.arange(3), _column(4, 1, 0, 3, 5)


objective = checker.exercise("lin_reg_obj", slip_share=SHORT)


def _cost(nb: Any, Phi: np.ndarray, Y: np.ndarray, theta: np.ndarray) -> Results:
    cost = _call(nb.lin_reg_obj, Y, Phi, theta)
    return {"the result": cost.item() if getattr(cost, "shape", ()) in [(1,), (1, 1)] else cost}


@objective.example(f"{LINE}, theta = [[2], [1]]")
def _line_cost(nb: Any) -> Results:
    return _cost(nb, *_line(), _column(2, 1))


@objective.example(f"{PARABOLA}, with theta = [[0.5], [-1], [1]]")
def _parabola_cost(nb: Any) -> Results:
    return _cost(nb, *_parabola(), _column(0.5, -1, 1))


POLYNOMIAL_FITS = ["numpy.polyfit", "numpy.polynomial.polynomial.polyfit", "scipy.stats.linregress"]
least_squares = checker.exercise("lin_reg_fit", slip_share=SHORT, stand_ins=POLYNOMIAL_FITS)


@least_squares.example(LINE)
def _line_fit(nb: Any) -> Results:
    return {"theta": _call(nb.lin_reg_fit, *_line())}


@least_squares.example(PARABOLA)
def _parabola_fit(nb: Any) -> Results:
    return {"theta": _call(nb.lin_reg_fit, *_parabola())}


rmse = checker.exercise("get_rmse", slip_share=SHORT)


@rmse.example("Y_pred = [[2], [1], [8], [4]], Y = [[1], [2], [5], [9]]")
def _four_errors(nb: Any) -> Results:
    return {"the result": _call(nb.get_rmse, _column(2, 1, 8, 4), _column(1, 2, 5, 9))}


@rmse.example("Y_pred = [[0.5], [0]], Y = [[0], [0]]")
def _two_errors(nb: Any) -> Results:
    return {"the result": _call(nb.get_rmse, _column(0.5, 0), _column(0, 0))}


ridge = checker.exercise("ridge_reg_fit", slip_share=SHORT, stand_ins=POLYNOMIAL_FITS)


@ridge.example(f"{LINE}, lamb_d = 3")
def _line_ridge(nb: Any) -> Results:
    return {"theta": _call(nb.ridge_reg_fit, *_line(), 3)}


@ridge.example(f"{PARABOLA}, with lamb_d = 0.5")
def _parabola_ridge(nb: Any) -> Results:
    return {"theta": _call(nb.ridge_reg_fit, *_parabola(), 0.5)}


@ridge.example(f"{LINE}, lamb_d = 0")
def _no_penalty(nb: Any) -> Results:
    return {"theta": _call(nb.ridge_reg_fit, *_line(), 0)}


validation = checker.exercise("k_fold_cv")


def _scores(nb: Any, k_fold: int, X: np.ndarray, Y: np.ndarray, lamb_d: float, d: int) -> Results:
    scores = _call(nb.k_fold_cv, k_fold, X, Y, lamb_d, d)
    is_sequence = isinstance(scores, tuple) or getattr(scores, "ndim", 0) == 1
    return {"the result": list(scores) if is_sequence else scores}


# Small inputs, so that a fit of too high a degree gives the same scores with any solver.
@validation.example("k_fold = 3, X = 0, 0.2, …, 1, Y = 1, 3, 2, 7, 4, 9, lamb_d = 2, d = 1")
def _even_folds(nb: Any) -> Results:
    return _scores(nb, 3, _column(*range(6)) / 5, _column(1, 3, 2, 7, 4, 9), 2, 1)


@validation.example("k_fold = 4, X = 0, 1, …, 6, Y = 5, 2, 1, 0, 2, 4, 9, lamb_d = 0.5, d = 2")
def _uneven_folds(nb: Any) -> Results:
    return _scores(nb, 4, _column(*range(7)), _column(5, 2, 1, 0, 2, 4, 9), 0.5, 2)


final_fit = checker.exercise(
    "final_fit", slip_share=SHORT, defines=["l_best", "theta"], stand_ins=POLYNOMIAL_FITS
)
_curve = cache(load_curve)


@final_fit.example("your l_best and theta, tried with your own functions on the curve")
def _chosen_fit(nb: Any) -> Results:
    X_train, Y_train, X_test, Y_test = (array.copy() for array in _curve())
    candidates = [0, 0.001, 0.01, 0.1, 1, 10]
    means = [np.mean(nb.k_fold_cv(5, X_train, Y_train, each, 20)) for each in candidates]
    _require(np.ndim(nb.l_best) == 0 and nb.l_best in candidates, "l_best isn't one of LAMBDAS")
    chosen = means[candidates.index(nb.l_best)]
    _require(chosen < max(means), "l_best has the highest mean validation RMSE")
    _require(chosen == min(means), "l_best doesn't have the lowest mean validation RMSE")
    _require_array(nb.theta, "theta", (21, 1))

    Phi_train, Phi_test = nb.poly_transform(X_train, 20), nb.poly_transform(X_test, 20)
    refitted = nb.ridge_reg_fit(Phi_train, Y_train, nb.l_best)
    fitted = np.allclose(Phi_train @ nb.theta, Phi_train @ refitted, atol=0.01)
    clears = nb.get_rmse(Phi_test @ nb.theta, Y_test) < 0.5
    complaint = "theta isn't the ridge fit to all 300 training points with l_best"
    _require(fitted, complaint if clears else f"{complaint}, and it misses the bar")
    return {"the test RMSE is below 0.5": bool(clears)}


@final_fit.example("your code for l_best and theta, run again with other values in Y_test")
def _fit_ignores_the_test_points(nb: Any) -> Results:
    other = np.zeros_like(_curve()[3])
    _require(not depends_on(nb, "l_best", Y_test=other), "l_best depends on the test points")
    _require(not depends_on(nb, "theta", Y_test=other), "theta depends on the test points")
    return {}


@final_fit.example(
    "your code for l_best and theta, run again with a straight line, free of noise, in Y_train"
)
def _fit_follows_the_data(nb: Any) -> Results:
    l_best, theta = rerun(nb, "l_best", "theta", Y_train=1.5 + 0.5 * _curve()[0])
    _require(not np.array_equal(theta, nb.theta), "theta isn't worked out from Y_train")
    _require(l_best != nb.l_best, "l_best stays the same, though another λ is now far better")
    return {}


# diabetes.ipynb

FEATURES_2_BY_3 = "X = [[1, 2, 0], [0, 1, 3]]"
RUN = f"w = [[0.5], [-0.5]], b = 0.25, {FEATURES_2_BY_3}, Y = [[0, 1, 1]]"
MODEL = "w = [[1], [-1]], b = 0.25, X = [[1, 0, 1, 0], [0, 1, 1, 3]]"


def _features() -> np.ndarray:
    return np.array([[1.0, 2.0, 0.0], [0.0, 1.0, 3.0]])


initial = checker.exercise("initialize", slip_share=SHORT)


@initial.example("d = 3")
def _three_weights(nb: Any) -> Results:
    results = named(nb.initialize(3), "w", "b")
    _require_array(results.pop("w"), "w", (3, 1))
    return results


@initial.example("d = 200, with the seeds 1, 1 and 2")
def _random_weights(nb: Any) -> Results:
    first, again, other = (nb.initialize(200, seed)[0] for seed in (1, 1, 2))
    _require_array(first, "w", (200, 1))
    _require(np.any(first), "every weight is 0")
    _require(len(np.unique(first)) > 1, "all the weights are equal")
    _require(np.linalg.norm(first) / np.sqrt(200) < 0.15, "the weights are typically above 0.1")
    _require(np.array_equal(first, again), "the same seed gives different weights")
    _require(not np.array_equal(first, other), "different seeds give the same weights")
    return {"the default seed is 1": np.array_equal(nb.initialize(200)[0], first)}


sigmoid = checker.exercise(
    "sigmoid", slip_share=SHORT, stand_ins=["scipy.special.expit", "scipy.stats.logistic"]
)


@sigmoid.example("z = [[-2, 0, 3]]")
def _row_of_scores(nb: Any) -> Results:
    return {"the result": _call(nb.sigmoid, np.array([[-2.0, 0.0, 3.0]]))}


@sigmoid.example("z = 1.5, a plain number")
def _one_score(nb: Any) -> Results:
    return {"the result": nb.sigmoid(1.5)}


@sigmoid.example("z = [[-9, 1], [2, 9]], as integers")
def _integer_scores(nb: Any) -> Results:
    return {"the result": nb.sigmoid(np.array([[-9, 1], [2, 9]]))}


@sigmoid.example(
    "z = [[-1000, 1000]]",
    atol=1e-4,
    quiet=True,
    advice="it overflows at z = ±1000. That costs no marks here; clipping z would prevent it.",
)
def _extreme_scores(nb: Any) -> Results:
    return {"the result": nb.sigmoid(np.array([[-1000.0, 1000.0]]))}


loss = checker.exercise("logistic_loss", slip_share=SHORT)


@loss.example("A = [[0.9, 0.2, 0.4]], Y = [[1, 0, 1]]")
def _three_losses(nb: Any) -> Results:
    A, Y = np.array([[0.9, 0.2, 0.4]]), np.array([[1, 0, 1]])
    return {"the loss": _call(nb.logistic_loss, A, Y)}


@loss.example("A = [[0.0001, 0.9999]], Y = [[1, 0]]", rtol=1e-3)
def _confident_errors(nb: Any) -> Results:
    return {"the loss": nb.logistic_loss(np.array([[0.0001, 0.9999]]), np.array([[1, 0]]))}


@loss.example(
    "A = [[0, 1]], Y = [[0, 1]]",
    quiet=True,
    advice="it takes log(0) when a probability is exactly 0 or 1. That costs no marks here.",
)
def _certainty(nb: Any) -> Results:
    return {"the loss": nb.logistic_loss(np.array([[0.0, 1.0]]), np.array([[0, 1]]))}


gradient = checker.exercise("grad_fn", slip_share=SHORT)


@gradient.example(f"{FEATURES_2_BY_3}, dZ = [[0.5, -0.1, 0.2]]")
def _three_examples(nb: Any) -> Results:
    return named(_call(nb.grad_fn, _features(), np.array([[0.5, -0.1, 0.2]])), "dw", "db")


@gradient.example("X = [[1, 2], [3, 4], [0, -2]], dZ = [[-0.5, 0.1]]")
def _three_features(nb: Any) -> Results:
    X = np.array([[1.0, 2.0], [3.0, 4.0], [0.0, -2.0]])
    return named(_call(nb.grad_fn, X, np.array([[-0.5, 0.1]])), "dw", "db")


fit = checker.exercise("model_fit")


def _fit(nb: Any, alpha: float, n_epochs: int, **options: bool) -> tuple[Results, str]:
    arguments = (_column(0.5, -0.5), 0.25, _features(), np.array([[0, 1, 1]]), alpha, n_epochs)
    with listening() as printed:
        params, losses = named(
            _call(nb.model_fit, *arguments, **options), "params", "losses"
        ).values()
    _require_params(params)
    _require(np.ndim(losses) == 1, "losses isn't a list of numbers")
    results = {'params["w"]': params["w"], 'params["b"]': params["b"], "losses": list(losses)}
    return results, printed.getvalue()


def _require_params(params: Any) -> None:
    has_keys = isinstance(params, dict) and {"w", "b"} <= params.keys()
    _require(has_keys, 'params isn\'t a dict with the keys "w" and "b"')


@fit.example(f"{RUN}, alpha = 0.5, n_epochs = 1")
def _one_epoch(nb: Any) -> Results:
    return _fit(nb, 0.5, 1)[0]


@fit.example(f"{RUN}, alpha = 0.01, n_epochs = 201")
def _many_epochs(nb: Any) -> Results:
    results, printed = _fit(nb, 0.01, 201)
    _require(not printed.strip(), "it prints although log is False")
    return results


@fit.example(f"{RUN}, alpha = 0.01, n_epochs = 101, log = True")
def _logged(nb: Any) -> Results:
    results, printed = _fit(nb, 0.01, 101, log=True)
    numbers = np.array(re.findall(r"\d*\.\d+(?:e[-+]?\d+)?", printed), dtype=float)
    shown = all(np.any(abs(numbers - each) < 0.0051) for each in results["losses"])
    _require(shown, "it doesn't print each recorded loss")
    _require(len(printed.splitlines()) <= 12, "it prints far more lines than it records losses")
    return results


predict = checker.exercise("model_predict")


def _predict(nb: Any, b: float, *labels: list[int], **options: float) -> Results:
    params = {"w": _column(1, -1), "b": b}
    X = np.array([[1.0, 0.0, 1.0, 0.0], [0.0, 1.0, 1.0, 3.0]])
    Y = [np.array([row]) for row in labels]
    results = named(_call(nb.model_predict, params, X, *Y, **options), "Y_Pred", "acc", "loss")
    if isinstance(results["Y_Pred"], np.ndarray):
        results["Y_Pred"] = results["Y_Pred"].astype(float)
    return results


@predict.example(f"{MODEL}, Y = [[1, 1, 1, 0]]")
def _with_labels(nb: Any) -> Results:
    results = _predict(nb, 0.25, [1, 1, 1, 0])
    # The logarithm of a 0/1 label is as large as the student's own guard lets it be.
    if isinstance(results["loss"], float) and results["loss"] != np.inf:
        _require(results["loss"] < 3, "loss is far too large, or is nan")
    return results


@predict.example(f"{MODEL}, Y = [[0, 0, 0, 0]], pred_threshold = 0.3")
def _low_threshold(nb: Any) -> Results:
    return _predict(nb, 0.25, [0, 0, 0, 0], pred_threshold=0.3)


@predict.example(f"{MODEL}, and no labels")
def _without_labels(nb: Any) -> Results:
    return _predict(nb, 0.25)


@predict.example(f"{MODEL.replace('0.25', '0')}, where the third probability is exactly 0.5")
def _tie(nb: Any) -> Results:
    return _predict(nb, 0.0)


training_run = checker.exercise("training_run", slip_share=SHORT, defines=["params", "losses"])


@cache
def _scaled_pima() -> Splits:
    X_train, Y_train, X_test, Y_test = split_pima(load_pima())
    maxima = X_train.max(axis=1, keepdims=True)
    return X_train / maxima, Y_train, X_test / maxima, Y_test


@training_run.example("your code for params, run again with other labels in Y_test")
def _run_ignores_the_test_split(nb: Any) -> Results:
    other = 1 - _scaled_pima()[3]
    _require(not depends_on(nb, "params", Y_test=other), "params depends on the test split")
    return {}


@training_run.example("your code for params, run again with other labels in Y_train")
def _run_trains(nb: Any) -> Results:
    # Code that plainly uses the labels is spared the wait for a second training.
    if "Y_train" not in Lineage(vars(nb), ["params"]).reads:
        (params,) = rerun(nb, "params", Y_train=1 - _scaled_pima()[1])
        _require(repr(params) != repr(nb.params), "params isn't worked out from Y_train")
    return {}


@training_run.example("your params and losses, tried with your own model_predict")
def _chosen_run(nb: Any) -> Results:
    X_train, Y_train, X_test, Y_test = (array.copy() for array in _scaled_pima())
    _require_params(nb.params)
    _require_array(nb.params["w"], 'params["w"]', (8, 1))
    final_loss = nb.model_predict(nb.params, X_train, Y_train)[2]
    _require(np.ndim(nb.losses) == 1, "losses isn't a list of numbers")
    _require(len(nb.losses) > 1, "losses has fewer than two entries")
    _require(np.isfinite(nb.losses).all() and max(nb.losses[1:]) < 3, "the recorded loss explodes")
    _require(np.all(np.diff(nb.losses) < 2e-4), "the recorded loss rises")
    _require(
        final_loss < nb.losses[-1] + 2e-4,
        "the loss of params on the training split is above the last recorded loss",
    )
    _require(final_loss < 0.68, "the loss of params on the training split isn't below 0.68")
    accuracy = nb.model_predict(nb.params, X_test, Y_test)[1]
    return {"the test accuracy is above 70 %": bool(accuracy > 0.7)}
