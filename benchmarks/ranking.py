"""Count the pairs of clearly unequal answers in which the better one doesn't earn more.

The answers in pairs.json are model-written, and which is better is model-labelled. Their marks
are those in stored_marks.txt.
"""

import json

from stored_marks import HERE, read_stored


def ranked_pairs() -> list[tuple[float, float, str]]:
    """Return the better answer's score, the worse one's and the reason, for each pair."""
    _, marks = read_stored()
    stored = json.loads((HERE / "pairs.json").read_bytes())

    def score(name: str) -> float:
        answer = stored["answers"][name]
        scores = marks[f"{answer['assignment']}/{answer['exercise']}/pairs: {name}"]
        return sum(map(float, scores.split()))

    return [
        (score(pair["better"]), score(pair["worse"]), f"{pair['better']}: {pair['why']}")
        for pair in stored["pairs"]
    ]


if __name__ == "__main__":
    pairs = ranked_pairs()
    for better, worse, why in pairs:
        if better <= worse:
            print(f"{better:g} against {worse:g}. {why}")
    reversed_pairs = sum(better < worse for better, worse, _ in pairs)
    ties = sum(better == worse for better, worse, _ in pairs)
    print(f"Of {len(pairs)} pairs, {reversed_pairs} are reversed and {ties} are tied.")
