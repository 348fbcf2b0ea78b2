"""Which answers to one question are too alike for chance, in time that grows with the class."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import fsum

from logitlab.report.copying.passages import Given, Passage, Run

# How much of the shorter answer two must share, and the fewest runs in which they must.
PROSE, CHARTS, CODE = (0.4, 14), (0.75, 25), (0.7, 50)
HOWEVER_COMMON = (0.6, 25)
# An answer is compared in full only with those that share the most runs with it.
HOLDERS_OF_A_RUN, CANDIDATES = 12, 4
LEAST_WEIGHT = 0.3


@dataclass(frozen=True)
class Match:
    student: str
    other: str | None
    """None for the model answer."""
    shared: frozenset[Run]
    share: float


def alike_prose(
    answers: Mapping[str, Passage], model: Passage, given: Given, teams: Mapping[str, str]
) -> list[Match]:
    runs = {student: given.left_of(answer) for student, answer in answers.items()}
    matches, target = [], given.left_of(model)
    for student, own in runs.items():
        shared = own & target
        share = len(shared) / (min(len(own), len(target)) or 1)
        if _is_enough(CHARTS if answers[student].is_chart else PROSE, share, len(shared)):
            matches.append(Match(student, None, shared, share))
    for match in matches:
        del runs[match.student]

    # A phrase that much of the class uses says little.
    counts, many = Counter(run for own in runs.values() for run in own), max(3, len(runs) / 20)
    weights = {run: max(LEAST_WEIGHT, many / (many + max(0, n - 2))) for run, n in counts.items()}
    totals = {student: fsum(map(weights.__getitem__, own)) for student, own in runs.items()}
    for student, other in _candidates(runs, teams):
        shared = runs[student] & runs[other]
        weight = fsum(map(weights.__getitem__, shared))
        share = len(shared) / min(len(runs[student]), len(runs[other]))
        least = CHARTS if answers[student].is_chart else PROSE
        is_telling = _is_enough(least, weight / min(totals[student], totals[other]), weight)
        if is_telling or _is_enough(max(least, HOWEVER_COMMON), share, len(shared)):
            matches.append(Match(student, other, shared, share))
    return _fewest(matches)


def alike_code(
    answers: Mapping[str, Passage], known: frozenset[Run], teams: Mapping[str, str]
) -> list[Match]:
    """Match answers that share unusual code: not in `known`, nor written by many students."""
    few = min(HOLDERS_OF_A_RUN, max(4, len(answers) // 20))
    holders: dict[Run, set[object]] = defaultdict(set)
    for student, answer in answers.items():
        for run in answer.runs - known:
            holders[run].add(teams.get(student, (student,)))
    usual = known | {run for run, own in holders.items() if len(own) > few}
    unusual = {student: answer.runs - usual for student, answer in answers.items()}
    matches = []
    for student, other in _candidates(unusual, teams):
        ours, theirs = answers[student].runs, answers[other].runs
        share = len(ours & theirs) / min(len(ours), len(theirs))
        if _is_enough(CODE, share, len(unusual[student] & unusual[other])):
            matches.append(Match(student, other, ours & theirs, share))
    return _fewest(matches)


def _is_enough(least: tuple[float, int], share: float, amount: float) -> bool:
    return share >= least[0] and amount >= least[1]


def _candidates(
    runs: Mapping[str, frozenset[Run]], teams: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    holders: dict[Run, list[str]] = defaultdict(list)
    for student, own in runs.items():
        for run in own:
            holders[run].append(student)
    for student, own in runs.items():
        rare = (holders[run] for run in own if len(holders[run]) <= HOLDERS_OF_A_RUN)
        # A text that has gone round many students has no rare runs, so try its first holders.
        first = (holders[run][:2] for run in own if len(holders[run]) > HOLDERS_OF_A_RUN)
        for lists in (rare, first):
            votes = Counter(other for each in lists for other in each if other != student)
            team = teams.get(student)
            others = [other for other in votes if team is None or teams.get(other) != team]
            for other in sorted(others, key=lambda other: (-votes[other], other))[:CANDIDATES]:
                yield student, other


def _fewest(matches: list[Match]) -> list[Match]:
    """Keep just enough matches to show everyone involved beside their closest."""
    shown: set[str | None] = set()
    kept = []
    for match in sorted(matches, key=lambda m: (-round(m.share, 9), m.student, m.other or "")):
        if {match.student, match.other} - shown:
            kept.append(match)
            shown |= {match.student, match.other}
    return kept
