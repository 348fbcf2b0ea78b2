"""Text and code as overlapping runs of tokens, which light rewording leaves mostly as they were."""

import builtins
import keyword
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+(?:['’][a-z]+)?")
NOT_PROSE = re.compile(r"!\[[^\]]*\]\([^)]*\)|<img[^>]*>|\$\$.*?\$\$", re.DOTALL)
ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ly|es|e|s)$")
CHART = re.compile(r"^\s*(?:flowchart|graph)[ \t]+[A-Z]{2}\b", re.MULTILINE)
# In a chart, students share the syntax and the nodes' letters.
CHART_SYNTAX = re.compile(r"[A-Z]\d*|mermaid|flowchart|graph|TD|TB|LR|yes|no|Yes|No")
CODE_TOKEN = re.compile(
    r'''(?P<skipped>#[^\n]*|""".*?"""|\'\'\'.*?\'\'\')|"[^"\n]*"|'[^'\n]*'|\.?\w+|\S''', re.DOTALL
)
FIXED_NAMES = {*keyword.kwlist, *dir(builtins)}
WORDS_IN_A_RUN, TOKENS_IN_A_RUN = 2, 8
RUNS_IN_A_QUOTE = 3
# A name is known by how far back it last stood, so that renaming it changes nothing.
FARTHEST_NAME = 20

Run = tuple[str, ...]


@dataclass(frozen=True)
class Passage:
    text: str
    is_code: bool = False

    @cached_property
    def is_chart(self) -> bool:
        return bool(CHART.search(self.text))

    @cached_property
    def runs(self) -> frozenset[Run]:
        return frozenset(self.sequence)

    @cached_property
    def sequence(self) -> list[Run]:
        return [run for run, _, _ in self._located()]

    def pieces(self, shared: Collection[Run]) -> list[tuple[str, bool]]:
        """Return the text, cut where it starts or stops being part of a shared run."""
        marked = [False] * len(self.text)
        for run, start, end in self._located():
            if run in shared:
                marked[start:end] = [True] * (end - start)
        parts = groupby(zip(self.text, marked, strict=True), key=lambda pair: pair[1])
        return [("".join(letter for letter, _ in part), is_shared) for is_shared, part in parts]

    def _located(self) -> list[tuple[Run, int, int]]:
        found, tokens = self._code() if self.is_code else self._words()
        size = TOKENS_IN_A_RUN if self.is_code else WORDS_IN_A_RUN
        return [
            (tuple(tokens[first : first + size]), found[first].start(), last.end())
            for first, last in enumerate(found[size - 1 :])
        ]

    def _words(self) -> tuple[list[re.Match[str]], list[str]]:
        found = WORD.finditer(NOT_PROSE.sub(lambda part: " " * len(part[0]), self.text))
        words = [word for word in found if not (self.is_chart and CHART_SYNTAX.fullmatch(word[0]))]
        return words, [ENDING.sub("", word[0].casefold()) for word in words]

    def _code(self) -> tuple[list[re.Match[str]], list[str]]:
        found = [token for token in CODE_TOKEN.finditer(self.text) if not token["skipped"]]
        tokens = []
        last_seen: dict[str, int] = {}
        for place, token in enumerate(each[0].replace("'", '"') for each in found):
            if token.isidentifier() and token not in FIXED_NAMES:
                back, last_seen[token] = place - last_seen.get(token, place), place
                token = f"name {back if back <= FARTHEST_NAME else 0}"
            tokens.append(token)
        return found, tokens


class Given:
    """The text that every student had. Quoting it is no evidence."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._quotes = {quote for text in texts for quote in _quotes(Passage(text))}

    def left_of(self, passage: Passage) -> frozenset[Run]:
        quoted = (quote for quote in _quotes(passage) if quote in self._quotes)
        return passage.runs.difference(*quoted)


def _quotes(passage: Passage) -> list[tuple[Run, ...]]:
    runs = passage.sequence
    return [tuple(runs[i : i + RUNS_IN_A_QUOTE]) for i in range(len(runs) - RUNS_IN_A_QUOTE + 1)]
