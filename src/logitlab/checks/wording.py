"""The sentences that the visible check and the feedback share."""

import textwrap
from collections.abc import Sequence

from .slips.edit import Pointer, Slip
from .slips.remarks import ignored

# The student believes that the step is there, so a hint to add it would only puzzle them.
BELIEVED_DONE = {Slip.DISCARDED, Slip.UNUSED}
LINES_QUOTED = 4
LINES_PRINTED = 12


def cause(hint: str, pointers: Sequence[Pointer], source: str) -> list[str]:
    """The named mistake, and the lines to look at."""
    sentences = []
    if hint and not any(slip in BELIEVED_DONE for slip, _ in pointers):
        sentences.append(f"Hint: {hint}")
    for slip, lines in sorted(pointers, key=lambda pointer: pointer[1]):
        sentences += [*quoted(lines, source), slip.value.format(_ignored(source))]
    return sentences


def crash(
    explanation: str, line: int | None, pointers: Sequence[Pointer], source: str
) -> list[str]:
    """Its line is left for a pointer to quote, if one does."""
    sentences = [explanation] if explanation else []
    if line and not any(line in lines for _, lines in pointers):
        sentences += [f"It stops at l{each[1:]}" for each in quoted([line], source)]
    return sentences


def quoted(lines: Sequence[int], source: str) -> list[str]:
    code = source.split("\n")
    shown = [number for number in lines if 0 < number <= len(code)]
    if len(shown) > 1 and code[shown[0] - 1].rstrip().endswith(("(", "[", "{", ",")):
        return [f"Lines {shown[0]} to {shown[-1]}: `{code[shown[0] - 1].strip()[:120]} …`"]
    del shown[LINES_QUOTED:]
    return [f"Line {number}: `{code[number - 1].strip()[:120]}`" for number in shown]


def _ignored(source: str) -> str:
    return " and ".join(f"`{name}`" for name in ignored(source)) or "an argument"


def printed(text: str) -> str:
    lines = text.rstrip().splitlines()
    shown = [f"  │ {line[:200]}" for line in lines[:LINES_PRINTED]]
    if len(lines) > LINES_PRINTED:
        shown.append(f"  │ … and {len(lines) - LINES_PRINTED} more lines")
    return "\n".join(["", "  Your code printed:", *shown]) if lines else ""


def laid_out(sentences: list[str]) -> str:
    """JupyterLab would break a long line in the middle of a number, and Validate cuts it off."""
    wrapper = textwrap.TextWrapper(82, subsequent_indent="    ", break_on_hyphens=False)
    return "\n  ".join(map(wrapper.fill, sentences))
