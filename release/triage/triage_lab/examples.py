"""The public examples behind each visible check."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy import sparse

from .checks import Checker, Problem, listening, named
from .classifier import accuracy
from .loading import Example, as_example

Results = dict[str, Any]

# An answer that uses one of these gets no marks.
LIBRARIES = ["sklearn", "statsmodels", "torch", "tensorflow", "keras", "jax", "scipy.optimize"]
TEXT_TOOLS = ["CountVectorizer", "ENGLISH_STOP_WORDS", "get_stop_words", "NotFittedError"]

# What one slip leaves of an exercise's marks. In a very short one, that slip is more of the work.
SLIP_SHARE, SHORT = 0.75, 0.6

checker = Checker(__file__, stand_ins=LIBRARIES, allowed=TEXT_TOOLS, slip_share=SLIP_SHARE)


def _lines_printed(action: Callable[[], Any]) -> int:
    with listening() as printed:
        action()
    return len(printed.getvalue().splitlines())


def _defaults(function: Any, *names: str) -> Results:
    parameters = inspect.signature(function).parameters
    return {f"the default {name}": repr(float(parameters[name].default)) for name in names}


@contextlib.contextmanager
def _noting_dense_copies() -> Iterator[list[Any]]:
    copied: list[Any] = []
    original = sparse.csr_matrix.toarray

    def toarray(matrix: Any, *args: Any, **kwargs: Any) -> Any:
        if min(matrix.shape) > 1:
            copied.append(matrix)
        return original(matrix, *args, **kwargs)

    with (
        patch.object(sparse.csr_matrix, "toarray", toarray),
        patch.object(sparse.csc_matrix, "toarray", toarray),
    ):
        yield copied


sigmoid = checker.exercise(
    "sigmoid", slip_share=SHORT, stand_ins=["scipy.special.expit", "scipy.stats.logistic"]
)


@sigmoid.example("x = np.array([-2.4, 0.0, 1.0])")
def _sigmoid_of_array(nb: Any) -> Results:
    x = np.array([-2.4, 0.0, 1.0])
    return {"the result": nb.sigmoid(x), "x after the call": x}


@sigmoid.example("x = np.array([[-9], [2], [9]]), a column of integers")
def _sigmoid_of_integers(nb: Any) -> Results:
    return {"the result": nb.sigmoid(np.array([[-9], [2], [9]]))}


@sigmoid.example("x = 1.0, a single number")
def _sigmoid_of_number(nb: Any) -> Results:
    return {"the result": nb.sigmoid(1.0)}


@sigmoid.example("x = np.array([-1000.0, 1.0, 1000.0]), and then -x", atol=1e-4)
def _sigmoid_far_out(nb: Any) -> Results:
    x = np.array([-1000.0, 1.0, 1000.0])
    return {"the result": nb.sigmoid(x.copy()), "the result for -x": nb.sigmoid(-x)}


loss = checker.exercise("logistic_loss", slip_share=SHORT)


# The first two are loose, so that the third can name an epsilon that is too large.
@loss.example("y_pred = np.array([0.9, 0.2, 0.4]), y_true = np.array([1, 0, 1])", atol=0.02)
def _loss_by_hand(nb: Any) -> Results:
    return {"the loss": nb.logistic_loss(np.array([0.9, 0.2, 0.4]), np.array([1, 0, 1]))}


@loss.example("y_pred = np.array([0.0, 1.0]), y_true = np.array([0, 1])", atol=0.02)
def _loss_certain_and_right(nb: Any) -> Results:
    y_pred, y_true = np.array([0.0, 1.0]), np.array([0, 1])
    result = nb.logistic_loss(y_pred, y_true)
    if (y_pred != [0, 1]).any() or (y_true != [0, 1]).any():
        raise Problem("it changes an array that it was given")
    return {"the loss": result}


@loss.example("y_pred = np.array([0.0]) with the label 1, and np.array([1.0]) with the label 0")
def _loss_certain_and_wrong(nb: Any) -> Results:
    for label in (1, 0):
        cost = nb.logistic_loss(np.array([1.0 - label]), np.array([label]))
        if not np.isfinite(cost):
            kind = "nan" if np.isnan(cost) else "infinite"
            raise Problem(f"the loss is {kind} for the label {label}")
        if cost < 15.3:
            raise Problem("a certain, wrong prediction costs less than -log(1e-7), about 16")
    return {}


@loss.example("y_pred = np.array([0.5, 0.75]), y_true = np.array([0.0, 1.0])")
def _loss_exactly(nb: Any) -> Results:
    return {"the loss": nb.logistic_loss(np.array([0.5, 0.75]), np.array([0.0, 1.0]))}


descent = checker.exercise("gradient_descent")
WORKED = "X and Y of the worked example"
SETTINGS = ("batch_size", "alpha", "num_iterations", "print_every", "epsilon")


def _table() -> tuple[np.ndarray, np.ndarray]:
    return np.array([[2, 0], [1, 0], [0, 2], [1, 1]]), np.array([1, 1, 0, 1])


# At this rate, leaving out alpha and dividing by the wrong number scale the step differently.
@descent.example(f"{WORKED}, batch_size=4, alpha=0.4, num_iterations=1")
def _one_step(nb: Any) -> Results:
    return named(nb.gradient_descent(*_table(), 4, 0.4, 1), "W", "b")


@descent.example(f"{WORKED} as floats, batch_size=4, alpha=0.2, num_iterations=3")
def _three_steps(nb: Any) -> Results:
    X, Y = (array.astype(float) for array in _table())
    results = named(nb.gradient_descent(X, Y, 4, 0.2, 3), "W", "b")
    return results | {"X after the call": X, "Y after the call": Y}


@descent.example(f"{WORKED} with X as a scipy.sparse.csr_matrix, batch_size=4, num_iterations=2")
def _sparse_steps(nb: Any) -> Results:
    X, Y = _table()
    return named(nb.gradient_descent(sparse.csr_matrix(X), Y, 4, 0.5, 2), "W", "b")


@descent.example(f"{WORKED}, batch_size=100, num_iterations=1")
def _fewer_rows_than_a_batch(nb: Any) -> Results:
    return named(nb.gradient_descent(*_table(), 100, 0.5, 1), "W", "b")


@descent.example("X = np.eye(6), Y = np.ones(6), batch_size=2, num_iterations=1")
def _one_batch(nb: Any) -> Results:
    W, b = nb.gradient_descent(np.eye(6), np.ones(6), 2, 0.5, 1)
    if np.count_nonzero(W) > 2:
        raise Problem("more than two weights move, though the batch has only two words in it")
    return {"the sum of W": np.sum(W), "b": b}


@descent.example(f"the given loop, on {WORKED} and on X = np.eye(3) with batch_size=2")
def _given_loop(nb: Any) -> Results:
    def run(**settings: float) -> Any:
        return nb.gradient_descent(*_table(), **settings)[0]

    stopped = run(num_iterations=9, epsilon=10)
    often = _lines_printed(lambda: run(num_iterations=4, print_every=1))
    seldom = _lines_printed(lambda: run(num_iterations=4, print_every=4))
    W, _ = nb.gradient_descent(np.eye(3), np.ones(3), 2, 0.5, 20, 100, 0)
    return {
        "a large epsilon stops the loop": any(
            np.allclose(stopped, run(num_iterations=steps)) for steps in (1, 2)
        ),
        "print_every sets how often the loss is printed": often > seldom,
        "each step draws a new batch": bool(np.all(W)),
    } | _defaults(nb.gradient_descent, *SETTINGS)


@descent.example(
    "a sparse X",
    advice="it makes X dense. That is right and keeps its marks, but on all the messages it "
    "is dozens of times slower than the sparse product.",
)
def _descent_stays_sparse(nb: Any) -> Results:
    X, Y = _table()
    with _noting_dense_copies() as copied:
        nb.gradient_descent(sparse.csr_matrix(X), Y, 4, 0.5, 1)
    return {"X stays sparse": not copied}


classifier = checker.exercise("LogisticRegressionClassifier")
TINY = "trained on triage_lab.tiny_examples()"
NEW_TEXTS = ("food", "we need a job job", "hello", "food food job", "job")


def tiny_examples() -> list[Example]:
    """59 messages: "food" and "job" are each in 20 of them, and "tent" is in only 19."""
    groups = (("we need food food", 1, 20), ("we need a job", 0, 20), ("we tent tent", 1, 19))
    return [as_example(text, label) for text, label, copies in groups for _ in range(copies)]


def _trained(nb: Any, **settings: Any) -> Any:
    model = nb.LogisticRegressionClassifier(**{"num_iterations": 3, **settings})
    model.train(tiny_examples())
    return model


def _vocabulary(model: Any) -> list[str]:
    return model.vectorizer.get_feature_names_out()[:10].tolist()


@classifier.example(f"num_iterations=3, {TINY}")
def _training(nb: Any) -> Results:
    model = nb.LogisticRegressionClassifier(num_iterations=3)
    returned = model.train(tiny_examples())
    return {
        "the vocabulary": _vocabulary(model),
        "the result of get_weights": model.get_weights(),
        "the result of train": returned,
    }


@classifier.example(f"filter_stop_words=True, {TINY}")
def _stop_words(nb: Any) -> Results:
    return {"the vocabulary": _vocabulary(_trained(nb, filter_stop_words=True))}


@classifier.example(f"num_iterations=3, {TINY}, classifying {', '.join(map(repr, NEW_TEXTS))}")
def _classifying(nb: Any) -> Results:
    model, new = _trained(nb), [as_example(text, label=1) for text in NEW_TEXTS]
    return {
        "the list of scores": model.classify(new, return_scores=True),
        "the list of labels": model.classify(new),
        "the list of labels for the first message alone": model.classify(new[:1]),
    }


@classifier.example(f"alpha=0.1, num_iterations=2, {TINY}")
def _rate(nb: Any) -> Results:
    return {"the result of get_weights": _trained(nb, alpha=0.1, num_iterations=2).get_weights()}


@classifier.example(f"batch_size=1, num_iterations=1, {TINY}")
def _batch_size(nb: Any) -> Results:
    if np.all(_trained(nb, batch_size=1, num_iterations=1).get_weights()[:2]):
        raise Problem("the weights of 'food' and 'job' both move, though no message holds both")
    return {}


@classifier.example(f"epsilon=10, num_iterations=9, {TINY}")
def _early_stop(nb: Any) -> Results:
    # Two steps take no weight this far from zero, and nine steps do.
    if np.abs(_trained(nb, epsilon=10, num_iterations=9).get_weights()).max() > 0.4:
        raise Problem("training doesn't stop early, though the loss moves by less than epsilon")
    return {}


@classifier.example(f"print_every=1, num_iterations=9, {TINY}")
def _printing(nb: Any) -> Results:
    if _lines_printed(lambda: _trained(nb, print_every=1, num_iterations=9)) < 8:
        raise Problem("training doesn't print the loss at every step")
    return {}


@classifier.example("trained on 32 messages 'help', half with each label, so that all scores tie")
def _tie(nb: Any) -> Results:
    model = nb.LogisticRegressionClassifier(num_iterations=1)
    model.train([as_example("help", row % 2) for row in range(32)])
    return {"the list of labels at a probability of 0.5": model.classify([as_example("help")])}


@classifier.example(f"two classifiers {TINY}, and the second then trained on 20 messages 'help'")
def _separate_models(nb: Any) -> Results:
    first, second = _trained(nb), _trained(nb)
    second.train([as_example("help", 1)] * 20)
    return {
        "the first one's vocabulary": _vocabulary(first),
        "the first one's result of get_weights": first.get_weights(),
        "the second one's vocabulary": _vocabulary(second),
        "the second one's result of get_weights": second.get_weights(),
    }


@classifier.example(
    TINY,
    advice="the counts are made dense, here or in gradient_descent. That is right and keeps its "
    "marks, but on all the messages it needs about 380 MB and is far slower.",
)
def _classifier_stays_sparse(nb: Any) -> Results:
    with _noting_dense_copies() as copied:
        _trained(nb, num_iterations=1).classify([as_example(text) for text in NEW_TEXTS])
    return {"the counts stay sparse": not copied}


real_messages = checker.exercise("accuracy", defines=["LogisticRegressionClassifier"])


@real_messages.example("60 steps of 150 on dataset.train[::25], scored on dataset.dev[::10]")
def _real_messages(nb: Any) -> Results:
    model = nb.LogisticRegressionClassifier(batch_size=150, num_iterations=60)
    model.train(nb.dataset.train[::25])
    if (reached := accuracy(model, nb.dataset.dev[::10])) < 0.64:
        raise Problem(f"the dev accuracy is {reached:.2f}, but should be at least 0.64")
    return {}
