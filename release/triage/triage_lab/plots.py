"""Pictures of the data, and of a student's functions and model."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from .checks import BLUE, GREY, ORANGE, Drawing, new_figure, picture, show
from .classifier import Classifier
from .loading import Dataset, Example, labels_of

NAMES = {1: "aid (1)", 0: "not aid (0)"}
BARS: dict[int, dict[str, Any]] = {
    1: {"color": BLUE, "label": NAMES[1]},
    0: {"color": ORANGE, "label": NAMES[0], "hatch": "//", "edgecolor": "white"},
}
LENGTHS = {"1 to 10": (1, 10), "11 to 20": (11, 20), "21 to 30": (21, 30), "over 30": (31, np.inf)}


def plot_balance(dataset: Dataset) -> None:
    figure, axes = new_figure(size=(6.4, 2.2))
    shares = np.array([labels_of(dataset.train).mean(), labels_of(dataset.dev).mean()])
    for label, width, left in ((1, shares, 0), (0, 1 - shares, shares)):
        bars = axes.barh(["train", "dev"], width, left=left, **BARS[label])
        texts = [f"{NAMES[label]}: {share:.1%}" for share in width]
        axes.bar_label(bars, texts, label_type="center", bbox={"color": "white"})
    axes.set(xlabel="share of the messages", ylabel="split", title="The two classes", xlim=(0, 1))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    show(figure, f"Bars: {shares[0]:.1%} of training and {shares[1]:.1%} of dev messages are aid.")


def plot_common_words(examples: list[Example]) -> None:
    shares = {}
    for label in NAMES:
        group = [example for example in examples if example.label == label]
        counts = Counter(word for example in group for word in set(example.words))
        shares[label] = {word: count / len(group) for word, count in counts.items()}
    shared = sorted(shares[1].keys() & shares[0].keys())
    common = sorted(shared, key=lambda word: -shares[1][word] - shares[0][word])[:8]
    telling = sorted(shared, key=lambda word: shares[0][word] / shares[1][word])
    telling = [word for word in telling if shares[1][word] >= 0.04][:8]

    figure, panels = new_figure(2, size=(9, 3.8), left=1.0)
    titles = ("The commonest words", "Frequent words that lean most towards aid")
    for axes, words, title in zip(panels, (common, telling), titles, strict=True):
        rows = np.arange(len(words))
        for label, offset in ((1, -0.2), (0, 0.2)):
            axes.barh(rows + offset, [shares[label][word] for word in words], 0.4, **BARS[label])
        axes.set_yticks(rows, words)
        axes.invert_yaxis()
        axes.set(xlabel="share of the class's messages with the word", title=title)
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panels[0].set_ylabel("word")
    panels[0].legend(loc="lower right")
    show(
        figure,
        f"Two bar charts. The commonest words ({', '.join(common)}) are frequent in both classes. "
        f"Others ({', '.join(telling)}) are several times as frequent in aid messages.",
    )


def plot_sparsity(counts: Any) -> None:
    """Describe a sparse table of counts, and draw the non-zero entries of 100 of its rows."""
    rows, columns = counts.shape
    stored = counts.data.nbytes + counts.indices.nbytes + counts.indptr.nbytes
    share = counts.nnz / (rows * columns)
    print(f"{rows:,} messages × {columns:,} words, and {share:.2%} of the entries are not zero.")
    print(f"Dense: {rows * columns * counts.dtype.itemsize / 1e6:.0f} MB.", end=" ")
    print(f"Sparse: {stored / 1e6:.0f} MB.")
    figure, axes = new_figure(size=(9, 3.2))
    sample = counts[np.linspace(0, rows - 1, 100, dtype=int)].tocoo()
    axes.scatter(sample.col, sample.row, s=3, marker="s", color=BLUE, linewidths=0)
    axes.set(xlim=(0, columns), ylim=(100, -1), title="A dot for each count that is not zero")
    axes.set(xlabel="column (words in alphabetical order)", ylabel="100 of the messages")
    show(figure, "A nearly empty grid of messages by words, with a few stripes for common words.")


def plot_sigmoid(sigmoid: Callable[[np.ndarray], Any]) -> None:
    scores, examples = np.linspace(-6, 6, 61), np.array([-2.4, 1.0])
    _draw_sigmoid(scores, sigmoid(scores.copy()), examples, sigmoid(examples.copy()))


@picture
def _draw_sigmoid(
    scores: np.ndarray, curve: np.ndarray, examples: np.ndarray, heights: np.ndarray
) -> Drawing:
    figure, axes = new_figure(size=(6.4, 3))
    axes.plot(scores, curve, color=BLUE)
    axes.axhline(0.5, color=GREY, linestyle=":")
    axes.plot(examples, heights, "o", color=ORANGE)
    for text, x, y in zip(
        ('"a job please"', '"food please, food"'), examples, heights, strict=True
    ):
        axes.text(x + 0.3, y - 0.05, text)
    axes.set(xlabel="weighted sum z", ylabel="probability of aid", title="Your sigmoid")
    return figure, "Your sigmoid from -6 to 6. It should rise in an S from 0 through 0.5 to 1."


def plot_loss(loss: Callable[[np.ndarray, np.ndarray], float]) -> None:
    probabilities = np.sin(np.linspace(0.1, np.pi / 2 - 0.1, 31)) ** 2
    losses = [[loss(np.array([p]), np.array([y])) for p in probabilities] for y in (0, 1)]
    _draw_loss(probabilities, losses)


@picture
def _draw_loss(probabilities: np.ndarray, losses: list[list[float]]) -> Drawing:
    figure, axes = new_figure(size=(6.4, 3))
    for label, colour, style in ((1, BLUE, "-"), (0, ORANGE, "--")):
        axes.plot(
            probabilities, losses[label], style, color=colour, label=f"the label is {NAMES[label]}"
        )
    axes.set(xlabel="predicted probability of aid", ylabel="loss", title="Your loss on one message")
    axes.legend(loc="upper center")
    return figure, "Your loss for each label. It should climb steeply towards the wrong end."


def plot_weights(model: Any, count: int = 10) -> None:
    words, weights = model.vectorizer.get_feature_names_out(), np.asarray(model.get_weights())
    rising = np.argsort(weights)
    lowest, highest = rising[:count], rising[::-1][:count]
    reach = 1.2 * np.abs(weights).max()
    figure, panels = new_figure(2, size=(9, 3.6), left=1.3)
    panels[0].get_gridspec().update(wspace=0.55)  # Room for the second panel's words.
    figure.subplots_adjust()
    for axes, columns, label in zip(panels, (lowest, highest), (0, 1), strict=True):
        bars = axes.barh(np.arange(count), weights[columns], **BARS[label])
        axes.bar_label(bars, fmt="%+.2f", padding=3)
        axes.set_yticks(np.arange(count), words[columns])
        axes.invert_yaxis()
        axes.set(xlabel="weight", xlim=(0, reach) if label else (-reach, 0))
        axes.set_title(f"Evidence for {NAMES[label]}")
    panels[0].set_ylabel("word")
    show(
        figure,
        f"Bars of weights. Lowest: {', '.join(words[lowest])}. "
        f"Highest: {', '.join(words[highest])}.",
    )


def plot_scores(model: Classifier, examples: list[Example]) -> None:
    scores, labels = np.array(model.classify(examples, return_scores=True)), labels_of(examples)
    figure, axes = new_figure()
    edges = np.linspace(0, 1, 21)
    for label, offset in ((0, 0.014), (1, 0.036)):
        heights, _ = np.histogram(scores[labels == label], edges)
        axes.bar(edges[:-1] + offset, heights, 0.022, **BARS[label])
    axes.axvline(0.5, color=GREY, linestyle=":", label="the cut-off")
    axes.set(xlabel="predicted probability of aid", ylabel="messages", title="The classes overlap")
    axes.legend()
    show(figure, "Histograms of the probabilities by class. Both reach across the cut-off of 0.5.")


def plot_found_by_length(model: Classifier, examples: list[Example]) -> None:
    aid = [example for example in examples if example.label == 1]
    found, lengths = np.array(model.classify(aid)), np.array([len(each.words) for each in aid])
    groups = [found[(low <= lengths) & (lengths <= high)] for low, high in LENGTHS.values()]
    figure, axes = new_figure()
    bars = axes.bar(list(LENGTHS), [group.mean() for group in groups], color=BLUE)
    texts = [f"{group.mean():.0%} of {len(group)}" for group in groups]
    axes.bar_label(bars, texts, padding=3)
    axes.set(xlabel="words in the message", ylabel="share found", ylim=(0, 1))
    axes.set_title("Aid messages that the model finds")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    show(figure, f"Bars of aid messages found, from shortest to longest: {', '.join(texts)}.")
