"""What the edits that failed still tell: which to build on, and where to look."""

import re
from dataclasses import dataclass, field

from ..exercise import Observation
from ..steps import crash_line
from .distance import CRASHED, REFUSED
from .edit import Edit, Pointer, Slip
from .remarks import remarks
from .scope import Clues

LEADS_FOLLOWED = 5
# An edit of a higher rank that mends only a part has probably done so by chance.
PLAUSIBLE = 2
MOST_LINES = 3
# A student may well need a size that the reference doesn't.
SIZES = re.compile(r"=\s*(?:\w+\.shape(?:\[.\])?|len\(\w+\))\W*$")


@dataclass
class Version:
    """The answer's cell, perhaps edited, and the first example on which it goes wrong."""

    source: str
    example: int
    seen: Observation
    gaps: dict[str, float]
    edits: list[Edit] = field(default_factory=list)
    clues: Clues = field(default_factory=Clues)
    strays: list[int] = field(default_factory=list)

    @property
    def pointers(self) -> list[Pointer]:
        return [(edit.slip, edit.lines) for edit in self.edits]


def best_guess(start: Version, leads: list[Version]) -> list[Pointer]:
    """For an answer that no edit repairs, the strongest evidence that there is."""
    clues, code = start.clues, start.source.split("\n")
    if clues.overwrites:
        return [(Slip.IN_PLACE, tuple(clues.overwrites))]
    # Code that stops early leaves much unused, so a remark must be about the line at which it did.
    found = remarks(start.source, clues)
    found = [(slip, lines) for slip, lines in found if not clues.crash or clues.crash in lines]
    if found and found[0][0] is not Slip.IGNORED:
        return found[:1]
    return found[:1] + _by_results(start, leads, code, is_sure=bool(found))


def _by_results(
    start: Version, leads: list[Version], code: list[str], *, is_sure: bool
) -> list[Pointer]:
    """With `is_sure`, nothing that only says where the trouble comes out."""
    clues = start.clues
    returns = [n for n in start.strays if code[n - 1].lstrip().startswith("return")]
    strays = [n for n in start.strays if n not in returns and not SIZES.search(code[n - 1])]
    for lead in leads if not clues.crash else ():
        edit = lead.edits[0]
        # Elsewhere, an edit may merely make up for a fault above it.
        is_where_it_strays = set(edit.lines) & {*clues.suspects} or not strays or edit.rank < 1
        is_plausible = edit.rank < PLAUSIBLE and edit.slip is not Slip.MISSING
        if _mends(start, lead) and is_plausible and is_where_it_strays:
            return [(Slip.PARTLY, edit.lines)]
    mentions = {n: clues.mentions(code[n - 1]) for n in sorted(clues.ran) if 0 < n <= len(code)}
    making = [n for n, count in mentions.items() if count == max(*mentions.values(), 1)]
    if strays and strays != [clues.crash]:
        # A wrong value can match another of the reference's, and so stray before it is seen to.
        above = [n for n in making if n < min(strays)] or _condition_of(min(strays), code, clues)
        lines = sorted({*strays, *above})
        if len(lines) <= MOST_LINES:
            return [(Slip.STRAYS, tuple(lines))]
    making = making or returns
    is_telling = 0 < len(making) <= MOST_LINES and not (is_sure or clues.crash)
    return [(Slip.RESULT, tuple(making))] if is_telling else []


def _condition_of(line: int, code: list[str], clues: Clues) -> list[int]:
    """The `if` that this line is under: a right line can run at the wrong time."""
    depth = [len(each) - len(each.lstrip()) for each in code]
    outer = [n for n in range(1, line) if code[n - 1].strip() and depth[n - 1] < depth[line - 1]]
    opening = code[outer[-1] - 1].strip() if outer else ""
    return outer[-1:] if opening.startswith(("if ", "elif ")) and opening not in clues.given else []


def promising(start: Version, versions: list[Version], failing: list[int]) -> list[Version]:
    """The edits that bring the answer nearest, one for each result, likeliest first."""
    by_result: dict[str, tuple[float, Version]] = {}
    for version in versions:
        same_lines = version.source.count("\n") == start.source.count("\n")
        if same_lines and version.example in failing and (gain := _gain(start, version)):
            result = f"{version.example} {version.seen.failure} {version.gaps}"
            by_result.setdefault(result, (version.edits[0].rank - gain, version))
    ranked = sorted(by_result.values(), key=lambda each: each[0])
    return [version for _, version in ranked[:LEADS_FOLLOWED]]


def _gain(start: Version, version: Version) -> float:
    if _mends(start, version):
        return 6 if version.example != start.example else 4
    before, after = sum(start.gaps.values()), sum(version.gaps.values())
    if before == after == CRASHED and version.seen.error and start.clues.crash:
        is_read = isinstance(start.seen.error, SyntaxError) > isinstance(
            version.seen.error, SyntaxError
        )
        return 2 * (is_read or (crash_line(version.seen.error) or 0) > start.clues.crash)
    if before == after == REFUSED:
        return start.seen.failure != version.seen.failure
    if before >= REFUSED:
        return (after < before) * (2 + 2 / after)
    return max(0, min(3, 10 * (before - after)))


def _mends(start: Version, version: Version) -> bool:
    """Whether the edit puts a whole example or one of its results right, and spoils none."""
    return version.example != start.example or version.gaps.keys() < start.gaps.keys()
