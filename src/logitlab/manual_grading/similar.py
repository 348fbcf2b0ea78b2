"""An order in which answers that say much the same come one after another."""

from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

# Comparing every pair is quadratic, so larger sets are halved first.
BLOCK = 500


def similar_order(texts: list[str]) -> list[int]:
    if len(texts) < 3:
        return list(range(len(texts)))
    words = HashingVectorizer(
        token_pattern=r"\w+", alternate_sign=False, norm=None, n_features=2**15
    )
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(words.transform(texts))
    return _ordered(vectors, np.arange(len(texts)))


def _ordered(vectors: Any, chosen: np.ndarray) -> list[int]:
    own = vectors[chosen]
    if len(chosen) > BLOCK:
        halves = np.array_split(chosen[np.argsort(_main_axis(own), kind="stable")], 2)
        return [index for half in halves for index in _ordered(vectors, half)]
    likeness = (own @ own.T).toarray()
    # The most typical answer comes first, which helps to settle the rubric.
    chain = [int(likeness.sum(axis=1).argmax())]
    for _ in chosen[1:]:
        likeness[:, chain[-1]] = -1
        chain.append(int(likeness[chain[-1]].argmax()))
    return chosen[chain].tolist()


def _main_axis(vectors: Any) -> np.ndarray:
    """Return each answer's place along the first principal component, by power iteration."""
    places = np.random.default_rng(0).normal(size=vectors.shape[0])
    for _ in range(20):
        places = vectors @ (vectors.T @ (places - places.mean()))
        places /= np.abs(places).max() or 1
    return places
