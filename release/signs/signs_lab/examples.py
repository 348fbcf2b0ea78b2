"""The small examples that each visible check tries."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from .checks import Checker, Problem, listening, named
from .hurry import hurried
from .loading import DATA_FILE, FEATURES, SPLITS, Array, load_dataset

Results = dict[str, Any]

# An answer that uses one of these gets no marks.
LIBRARIES = ["sklearn", "statsmodels", "torch", "tensorflow", "keras", "jax", "scipy.optimize"]

# What one slip leaves of an exercise's marks. In a very short one, that slip is more of the work.
SLIP_SHARE, SHORT = 0.75, 0.6

checker = Checker(__file__, stand_ins=LIBRARIES, allowed=[], slip_share=SLIP_SHARE)

PARTS = ("X_train", "y_train", "X_val", "y_val", "X_test", "y_test")
WORKED = "X = [[2, 1], [0, 1], [1, 5]], w = [1, -0.5], b = 0.5"


def _worked() -> tuple[Array, Array, float]:
    return np.array([[2.0, 1], [0, 1], [1, 5]]), np.array([1, -0.5]), 0.5


def _column(*values: float) -> Array:
    return np.array(values, dtype=float)[:, None]


def _after(**arguments: Array) -> Results:
    return {f"{name} after the call": value for name, value in arguments.items()}


split = checker.exercise("train_val_test_split")


def _split(nb: Any, shuffle: bool, seed: int, m: int = 17) -> Results:
    X, y = np.arange(2.0 * m).reshape(m, 2), np.arange(m) % 2
    return named(nb.train_val_test_split(X, y, shuffle, seed), *PARTS) | _after(X=X, y=y)


def _joined(parts: Results, prefix: str) -> Array:
    return np.concatenate([parts[f"{prefix}_{key}"] for key in SPLITS])


@split.example("17 rows, X = [[0, 1], [2, 3], …], y = [0, 1, 0, …], shuffle=False, seed=7")
def _in_order(nb: Any) -> Results:
    parts = _split(nb, False, 7)
    return {f"the shape of {name}": np.shape(parts[name]) for name in PARTS} | parts


@split.example("99 such rows, shuffle=True, seed=7")
def _shuffled(nb: Any) -> Results:
    parts = _split(nb, True, 7, m=99)
    X, y = _joined(parts, "X"), _joined(parts, "y")
    return {
        "the list of the splits' sizes": [len(parts[name]) for name in PARTS],
        "every row appears once": sorted(X.tolist()) == np.arange(198).reshape(99, 2).tolist(),
        "each row keeps its label": np.array_equal(X[:, 0] // 2 % 2, y),
        "the order of the rows changes": bool(np.any(np.diff(X[:, 0]) < 0)),
        "rows move from one split to another": bool(parts["X_train"].max() > 2 * 89),
        "X is unchanged": np.array_equal(parts["X after the call"].ravel(), np.arange(198)),
        "y is unchanged": np.array_equal(parts["y after the call"], np.arange(99) % 2),
    }


@split.example("17 such rows, shuffled with the seeds 7, 7, 0 and 0")
def _seeds(nb: Any) -> Results:
    orders = [_joined(_split(nb, True, seed), "X") for seed in (7, 7, 0, 0)]
    return {
        "seed 7 gives the same order twice": np.array_equal(orders[0], orders[1]),
        "seed 0 gives the same order twice": np.array_equal(orders[2], orders[3]),
        "different seeds give different orders": not np.array_equal(orders[0], orders[2]),
        "seed 0 shuffles too": bool(np.any(np.diff(orders[2][:, 0]) < 0)),
    }


scale = checker.exercise("scale_features", stand_ins=["scipy.stats.zscore", "scipy.stats.zmap"])
SCALED = ("the scaled X_train", "the scaled X_val", "the scaled X_test")


@scale.example(
    "X_train = [[1, 0.1], [1, 0.2], [5, 0.3], [5, 0.8]], X_val = [[7, 0.2], [2, 0.4]], "
    "X_test = [[0, 0.5], [4, 0.9]]",
    rtol=1e-4,
)
def _scaled(nb: Any) -> Results:
    train = np.array([[1, 0.1], [1, 0.2], [5, 0.3], [5, 0.8]])
    val, test = np.array([[7, 0.2], [2, 0.4]]), np.array([[0, 0.5], [4, 0.9]])
    scaled = named(nb.scale_features(train, val, test), *SCALED)
    return scaled | _after(X_train=train, X_val=val, X_test=test)


@scale.example("X_train = [[3, 1], [3, 5]], X_val = [[3, 7]], X_test = [[4, 2]]", rtol=1e-4)
def _constant_column(nb: Any) -> Results:
    parts = np.array([[3.0, 1], [3, 5]]), np.array([[3.0, 7]]), np.array([[4.0, 2]])
    scaled = np.vstack(nb.scale_features(*parts))
    return {
        "the number of NaNs and infinities": int(np.sum(~np.isfinite(scaled))),
        "the second column of the three results": scaled[:, 1],
    }


sigmoid = checker.exercise(
    "calculate_sigmoid",
    stand_ins=["scipy.special.expit", "scipy.special.log_expit", "scipy.stats.logistic"],
    slip_share=SHORT,
)


@sigmoid.example("z = [-2.0, 0.0, 3.0, 9.0]")
def _vector(nb: Any) -> Results:
    z = np.array([-2.0, 0, 3, 9])
    return {"the result": nb.calculate_sigmoid(z)} | _after(z=z)


@sigmoid.example("z = 1.5")
def _scalar(nb: Any) -> Results:
    return {"the result": nb.calculate_sigmoid(1.5)}


@sigmoid.example("z = [[-9, 0, 1], [2, -3, 4]], an array of integers")
def _matrix(nb: Any) -> Results:
    return {"the result": nb.calculate_sigmoid(np.array([[-9, 0, 1], [2, -3, 4]]))}


@sigmoid.example("z = [-1000.0, 1.0, 1000.0], then each end by itself", atol=1e-4, quiet=True)
def _far_out(nb: Any) -> Results:
    z = np.array([-1000.0, 1.0, 1000.0])
    return {
        "the result": nb.calculate_sigmoid(z),
        "the result for -1000.0": nb.calculate_sigmoid(-1000.0),
        "the result for 1000.0": nb.calculate_sigmoid(1000.0),
    } | _after(z=z)


proba = checker.exercise("predict_proba", slip_share=SHORT)


@proba.example(WORKED)
def _probabilities(nb: Any) -> Results:
    X, w, b = _worked()
    return {"the result": nb.predict_proba(X, w, b)} | _after(X=X, w=w)


@proba.example("a single row: X = [[1, 2, 3]], w = [0.5, -1, 0.25], b = -1")
def _one_row(nb: Any) -> Results:
    return {"the result": nb.predict_proba(np.array([[1.0, 2, 3]]), np.array([0.5, -1, 0.25]), -1)}


labels = checker.exercise("predict_labels", slip_share=SHORT)
LINE = "X = [[-3], [-1], [-0.3], [1], [2]], w = [1], b = 0.5"


def _line() -> tuple[Array, Array, float]:
    return _column(-3, -1, -0.3, 1, 2), np.array([1.0]), 0.5


@labels.example(LINE)
def _default_threshold(nb: Any) -> Results:
    X, w, b = _line()
    return {"the result": nb.predict_labels(X, w, b)} | _after(X=X, w=w)


@labels.example(f"{LINE}, with threshold=0.3 and threshold=0.9")
def _other_thresholds(nb: Any) -> Results:
    return {f"the result at {t}": nb.predict_labels(*_line(), threshold=t) for t in (0.3, 0.9)}


@labels.example(f"{WORKED}, where the second probability is exactly 0.5")
def _tie(nb: Any) -> Results:
    return {"the result": nb.predict_labels(*_worked())}


@labels.example("X = [[-0.001], [0.001]], w = [1], b = 0: probabilities of 0.49975 and 0.50025")
def _close_call(nb: Any) -> Results:
    return {"the result": nb.predict_labels(_column(-0.001, 0.001), np.array([1.0]), 0.0)}


loss = checker.exercise(
    "compute_loss_and_grads", stand_ins=["scipy.stats.entropy", "scipy.stats.bernoulli"]
)


@loss.example(f"{WORKED}, y = [1, 0, 1]", rtol=1e-4)
def _loss_and_grads(nb: Any) -> Results:
    (X, w, b), y = _worked(), np.array([1, 0, 1])
    return named(nb.compute_loss_and_grads(X, y, w, b), "loss", "dw", "db") | _after(X=X, y=y, w=w)


@loss.example("two confident mistakes: X = [[-9], [8]], y = [1, 0], w = [1], b = 0", rtol=1e-3)
def _confident(nb: Any) -> Results:
    result = nb.compute_loss_and_grads(_column(-9, 8), np.array([1, 0]), np.array([1.0]), 0.0)
    return named(result, "loss", "dw", "db")


@loss.example("X = [[1]], b = 0, with w = [-1000] or [1000] and y = [0] or [1]")
def _certain(nb: Any) -> Results:
    results = {}
    for w in (-1000.0, 1000.0):
        for y in (0, 1):
            value = nb.compute_loss_and_grads(_column(1), np.array([y]), np.array([w]), 0.0)[0]
            size, low, high = ("small", -1e-3, 1e-3) if y == (w > 0) else ("large", 9.9, np.inf)
            claim = f"the loss is finite and {size} for w = [{w:g}], y = [{y}]"
            results[claim] = bool(low < value < high)
    return results


train = checker.exercise("train_logistic_regression")
# With a feature that is always 0 the random start has no effect, so results can be exact.
BIAS_ONLY = "one feature that is always 0, y_train = [1, 1, 1, 0], y_val = [1, 1, 0]"
ONE_WEIGHT = (
    "X_train = [[1], [-1]], y_train = [1, 0], X_val = 5 rows of [1] and 5 of [-1], "
    "y_val = [1, 1, 1, 1, 0, 0, 0, 0, 0, 1], learning_rate=0.5, num_iterations=40"
)


def _train(nb: Any, *arguments: Any) -> Results:
    result = nb.train_logistic_regression(*arguments)
    run = named(result, "w_best", "b_best", "loss_history", "val_loss_history")
    return run | {key: np.asarray(run[key]) for key in ("loss_history", "val_loss_history")}


def _train_bias(nb: Any, rate: float, iterations: int) -> Results:
    data = np.zeros((4, 1)), np.array([1, 1, 1, 0]), np.zeros((3, 1)), np.array([1, 1, 0])
    return _train(nb, *data, rate, iterations)


def _one_weight() -> tuple[Array, ...]:
    y_val = np.array([1, 1, 1, 1, 0, 0, 0, 0, 0, 1])
    return _column(1, -1), np.array([1, 0]), _column(*[1] * 5, *[-1] * 5), y_val


@train.example(f"{BIAS_ONLY}, learning_rate=2, num_iterations=5")
def _five_steps(nb: Any) -> Results:
    run = _train_bias(nb, 2.0, 5)
    return {"the shape of w_best": np.shape(run["w_best"])} | {
        key: run[key] for key in ("loss_history", "val_loss_history", "b_best")
    }


@train.example("20 features, learning_rate=1e-9, num_iterations=1, so that w barely moves")
def _start(nb: Any) -> Results:
    X, y = np.eye(2, 20), np.array([0, 1])
    w = _train(nb, X, y, X, y, 1e-9, 1)["w_best"]
    return {"the shape of w_best": np.shape(w), "w starts small": bool(np.abs(w).max() < 0.5)}


@train.example(ONE_WEIGHT, atol=0.15)
def _best_weight(nb: Any) -> Results:
    data = _one_weight()
    run = _train(nb, *data, 0.5, 40)
    best = nb.compute_loss_and_grads(*data[2:], run["w_best"], run["b_best"])[0]
    return {
        "w_best": run["w_best"],
        "the last training loss": run["loss_history"][-1],
        "w_best and b_best give the lowest loss in val_loss_history": bool(
            np.isclose(best, run["val_loss_history"].min(), rtol=1e-6)
        ),
        "the data is unchanged": all(map(np.array_equal, data, _one_weight())),
    }


@train.example(f"{BIAS_ONLY}, learning_rate=13 (the losses zigzag), num_iterations=8", rtol=1e-3)
def _zigzag(nb: Any) -> Results:
    return {"b_best": _train_bias(nb, 13.0, 8)["b_best"]}


@train.example(
    "one feature that is always 0, y_train = [1, 1, 1, 0], y_val = [0], learning_rate=8, "
    "num_iterations=3, so that every validation loss is above 1",
    rtol=1e-3,
)
def _large_losses(nb: Any) -> Results:
    data = np.zeros((4, 1)), np.array([1, 1, 1, 0]), np.zeros((1, 1)), np.array([0])
    return {"b_best": _train(nb, *data, 8.0, 3)["b_best"]}


def _printed(nb: Any, iterations: int) -> tuple[Results, list[float]]:
    with listening() as output:
        run = _train_bias(nb, 13.0, iterations)
    decimals = re.findall(r"\d*\.\d+(?:e[-+]?\d+)?", output.getvalue(), re.IGNORECASE)
    return run, [float(number) for number in decimals]


@train.example(f"{BIAS_ONLY}, learning_rate=13, num_iterations=9 and then 51")
def _silence(nb: Any) -> Results:
    short, long = (len(_printed(nb, iterations)[1]) for iterations in (9, 51))
    return {"the number of losses printed in iterations 9 to 50": max(long - short, 0)}


@train.example(f"{BIAS_ONLY}, learning_rate=13, num_iterations=301")
def _printing(nb: Any) -> Results:
    run, numbers = _printed(nb, 301)
    results = {}
    for iteration in (0, 100, 200, 300):
        for key in ("loss_history", "val_loss_history"):
            close = [n for n in numbers if abs(n - run[key][iteration]) < 0.00051]
            results[f"it prints the value of {key}[{iteration}]"] = bool(close)
            if close:
                numbers.remove(close[0])
    return results


metrics = checker.exercise("calculate_metrics", slip_share=SHORT)


@metrics.example("y_pred = [1, 0, 1, 1, 1, 0, 0], y_true = [1, 0, 0, 1, 1, 0, 1]")
def _metrics(nb: Any) -> Results:
    y_pred, y_true = np.array([1, 0, 1, 1, 1, 0, 0]), np.array([1, 0, 0, 1, 1, 0, 1])
    result = named(nb.calculate_metrics(y_pred, y_true), "accuracy", "error_rate")
    return result | _after(y_pred=y_pred, y_true=y_true)


# No two kinds of prediction are equally common, so each way of miscounting has its own result.
@metrics.example("23 predictions: 7 right 1s, 11 right 0s, 4 wrong 1s and 1 wrong 0")
def _unequal_counts(nb: Any) -> Results:
    y_pred, y_true = (np.repeat(each, [7, 11, 4, 1]) for each in ([1, 0, 1, 0], [1, 0, 0, 1]))
    return named(nb.calculate_metrics(y_pred, y_true), "accuracy", "error_rate")


evaluate = checker.exercise("evaluate_logistic_regression", slip_share=SHORT)


@evaluate.example("X = [[-3], [-1], [-0.6], [1], [2]], y = [0, 1, 1, 1, 0], w = [1], b = 1.25")
def _evaluation(nb: Any) -> Results:
    X, y = _column(-3, -1, -0.6, 1, 2), np.array([0, 1, 1, 1, 0])
    w, b = np.array([1.0]), 1.25
    result = named(nb.evaluate_logistic_regression(X, y, w, b), "accuracy", "error_rate")
    return result | _after(X=X, y=y, w=w)


@evaluate.example(f"{WORKED}, y = [1, 0, 1], where the second probability is exactly 0.5")
def _evaluation_with_a_tie(nb: Any) -> Results:
    X, w, b = _worked()
    result = nb.evaluate_logistic_regression(X, np.array([1, 0, 1]), w, b)
    return named(result, "accuracy", "error_rate")


# The accuracy shows exactly where the predictions change from 0 to 1.
@evaluate.example("X = [[-3], [-2.9], …, [3]], every label 1, w = [2], b = 1.25")
def _evaluation_along_a_line(nb: Any) -> Results:
    X, y = np.linspace(-3, 3, 61)[:, None], np.ones(61, int)
    result = nb.evaluate_logistic_regression(X, y, np.array([2.0]), 1.25)
    return named(result, "accuracy", "error_rate")


main = checker.exercise("main")
KEYS = ("splits", "w", "b", "loss_history", "val_loss_history", "metrics")
ACCURACY_NEEDED = 0.85


def _main(nb: Any, path: Path, shuffle: bool, seed: int) -> tuple[Results, list[Any]]:
    with hurried(nb) as requests:
        run = nb.main(path, shuffle, seed)
    if not isinstance(run, dict):
        raise Problem(f"it should return a dict, not {type(run).__name__}")
    if missing := [key for key in KEYS if key not in run]:
        raise Problem(f"its result has no key {missing[0]!r}")
    for key in ("splits", "metrics"):
        if not isinstance(run[key], dict) or not SPLITS.keys() <= run[key].keys():
            raise Problem(f"result[{key!r}] should be a dict with the keys {list(SPLITS)}")
    return run, requests


def _small_table() -> tuple[Array, Array]:
    y = np.array([int(digit) for digit in "110101101101110101101101" + "101" + "001"])
    X = np.zeros((len(y), len(FEATURES)))
    X[:, 0] = 5 * y + np.arange(len(y)) * 7 % 9
    return X, y


def _main_on_small_table(nb: Any, shuffle: bool, seed: int) -> tuple[Results, list[Any]]:
    with TemporaryDirectory() as folder:
        path, header = Path(folder, "small.csv"), ",".join([*FEATURES, "Path", "ClassId"])
        X, y = _small_table()
        np.savetxt(path, np.c_[X, range(len(y)), y], "%g", ",", header=header, comments="")
        return _main(nb, path, shuffle, seed)


@main.example("a file of 30 rows, in which only the first feature varies, shuffle=False", atol=0.06)
def _pipeline(nb: Any) -> Results:
    run, requests = _main_on_small_table(nb, False, 7)
    results: Results = {}
    for key in SPLITS:
        X, y = named(run["splits"][key], f"X_{key}", f"y_{key}").values()
        results[f"the first column of X in result['splits'][{key!r}]"] = X[:, 0]
        results[f"y in result['splits'][{key!r}]"] = y
    rate, iterations = requests[-1] if requests else (0.01, len(run["loss_history"]))
    results["the learning rate is 0.01"] = bool(rate == 0.01)
    results["the number of iterations"] = iterations
    for key in ("loss_history", "val_loss_history"):
        results[f"the length of result[{key!r}]"] = len(run[key])
        results[f"the last entry of result[{key!r}]"] = run[key][-1]
    results["the two histories differ"] = not np.array_equal(
        run["loss_history"], run["val_loss_history"]
    )
    for key in SPLITS:
        results[f"result['metrics'][{key!r}]"] = np.asarray(run["metrics"][key])
    best = nb.compute_loss_and_grads(*run["splits"]["val"], run["w"], run["b"])[0]
    results["result['w'] and result['b'] give the lowest validation loss"] = bool(
        np.isclose(best, min(run["val_loss_history"]), rtol=1e-4)
    )
    return results


@main.example("the same file, shuffle=True, seed=7")
def _shuffled_pipeline(nb: Any) -> Results:
    run, _ = _main_on_small_table(nb, True, 7)
    got = run["splits"]["train"][1]
    wanted, unshuffled = (
        nb.train_val_test_split(*_small_table(), shuffle, 7)[1] for shuffle in (True, False)
    )
    return {
        "the rows are shuffled": not np.array_equal(got, unshuffled),
        "the split is the one that this seed gives": np.array_equal(got, wanted),
    }


@main.example("the real table, shuffle=False")
def _accuracy(nb: Any) -> Results:
    run, _ = _main(nb, DATA_FILE, False, 42)
    X_test = run["splits"]["test"][0]
    y_test = load_dataset(DATA_FILE)[1][-len(X_test) :]
    accuracy, _ = nb.evaluate_logistic_regression(X_test, y_test, run["w"], run["b"])
    return {f"test accuracy is at least {ACCURACY_NEEDED:.0%}": bool(accuracy >= ACCURACY_NEEDED)}
