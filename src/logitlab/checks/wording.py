"""From evidence to the one reason that the visible check and the feedback give."""

import html
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from IPython import get_ipython
from IPython.display import display

from .diagnosis import Evidence
from .slips.edit import Slip
from .slips.program import Line
from .slips.search import MOST_FIXES, Pointer

# These state a fact about the code, which says more than a hint written for its results.
FACTS_OF_THE_CODE = {Slip.DISCARDED, Slip.UNUSED, Slip.MISNAMED, Slip.RETURN, Slip.LOOP}
# A step that is added can make up for a fault elsewhere, unless it mends everything by itself.
FIT_ANYWHERE = {Slip.MISSING, Slip.GUARD}
BY_HAND = (
    "To find where it goes wrong, work this example by hand, and print each step of your code."
)
NEEDS_NO_WORKING = re.compile("^this should be true|have the name|the (title|. label)|legend entry")
LINES_QUOTED = 4
LINES_PRINTED = 12
# The symbol and the kind of border tell results apart. The colours suit light and dark themes.
BORDERS = {"✓": "2px solid #2e9e5b", "✗": "6px double #e5533d", "○": "2px dashed #8a8a8a"}
BOX = (
    '<div style="display: flex; gap: 0.6em; padding: 0.5em 0.8em; margin: 0.2em 0; '
    'border: {border}; border-radius: 6px; font-family: monospace; white-space: pre-wrap">'
    '<b style="font-size: 1.6em; line-height: 1">{symbol}</b><div><b>{head}</b>{rest}</div></div>'
)


@dataclass
class Reason:
    sentences: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    """Those that it blames."""
    cause: str = ""
    """A few words that are the same for every student who went wrong in this way."""


def explain(evidence: Evidence, hint: str, cell: str) -> Reason:
    """Say where the answer in `cell` goes wrong and what to look at, as far as that was shown."""
    fixes, is_whole = _fixes_to_show(evidence, is_catalogued=bool(hint))
    crash, general = evidence.crash_line, f"Hint: {hint}" if hint else evidence.fact
    if not fixes:
        lines = [crash] if crash else []
        sentences = [f"It stops at l{each[1:]}" for each in quoted(lines, cell)]
        is_open = evidence.label and not NEEDS_NO_WORKING.search(evidence.complaint)
        sentences += filter(None, [evidence.crash or general or (BY_HAND if is_open else "")])
        return Reason(sentences, lines, f"raises {evidence.error}" if evidence.error else "")

    pointers = sorted((each for fix in fixes for each in fix), key=lambda each: each.lines)
    lines = sorted({line for each in pointers for line in each.lines})
    sentences, outcome = [], "it" if is_whole else "part of it"
    if crash and crash not in lines:
        sentences.append(f"It stops at l{_place(crash, cell)[1:]}, but the cause is elsewhere.")
    if len(fixes) > 1:
        sentences.append(f"A small change in any one of these places puts {outcome} right:")
        sentences += dict.fromkeys(text for each in pointers for text in quoted(each.lines, cell))
        sentences += filter(None, [evidence.crash or general])
    else:
        several = len(pointers) > 1
        opening = "Small changes in these places put" if several else "A small change here puts"
        sentences.append(f"{opening} {outcome} right:")
        for each in pointers:
            advice = _advice(each, evidence, "" if several or not is_whole else general)
            sentences += [*quoted(each.lines, cell), advice]
    return Reason(sentences, lines, " and ".join(sorted({each.slip.cause for each in fixes[0]})))


def _fixes_to_show(evidence: Evidence, *, is_catalogued: bool) -> tuple[list[list[Pointer]], bool]:
    """Return the edits of each fix that tell where a slip is, and whether they are all it takes."""
    fixes = [fix.pointers for fix in evidence.fixes if fix.is_whole]
    fixes = [pointers for pointers in fixes if all(each.lines for each in pointers)]
    if len(fixes) >= MOST_FIXES:
        # So many places would do that the true one may not be among them.
        return [], False
    if not fixes or len(fixes[0]) == 1:
        return fixes, True
    if is_catalogued:
        # The results are those of one mistake, so these edits may only make up for it.
        return [], False
    telling = [[each for each in pointers if each.slip not in FIT_ANYWHERE] for pointers in fixes]
    return list(filter(None, telling)), telling == fixes


def _advice(pointer: Pointer, evidence: Evidence, hint: str) -> str:
    own = pointer.slip.advice.format(f"`{pointer.part}`" if pointer.part else "its parts")
    if pointer.slip in FACTS_OF_THE_CODE:
        return own
    if evidence.crash and evidence.crash_line in pointer.lines:
        return evidence.crash
    return hint or own


def quoted(lines: Sequence[Line], cell: str) -> list[str]:
    """Return a sentence for each line, or one for a long run of lines."""
    code = [(line, line.cell.split("\n")[line.number - 1].strip()[:120]) for line in lines]
    if len(code) > 1 and code[0][1].endswith(("(", "[", "{", ",")) and len(lines) > 2:
        return [f"{_place(lines[0], cell)} and those below it: `{code[0][1]} …`"]
    return [f"{_place(line, cell)}: `{text}`" for line, text in code[:LINES_QUOTED]]


def _place(line: Line, cell: str) -> str:
    if line.cell == cell:
        return f"Line {line.number}"
    opening = next(text for text in line.cell.split("\n") if text.strip())
    return f"Line {line.number} of the cell that begins `{opening.strip()[:40]}`"


def printed(text: str) -> str:
    lines = text.rstrip().splitlines()
    shown = [f"  │ {line[:200]}" for line in lines[:LINES_PRINTED]]
    if len(lines) > LINES_PRINTED:
        shown.append(f"  │ … and {len(lines) - LINES_PRINTED} more lines")
    return "\n".join(["", "  Your code printed:", *shown]) if lines else ""


def laid_out(sentences: list[str]) -> str:
    """Wrap them: JupyterLab would break a long line inside a number, and Validate cuts it off."""
    wrapper = textwrap.TextWrapper(82, subsequent_indent="    ", break_on_hyphens=False)
    return "\n  ".join(map(wrapper.fill, sentences))


def show_result(message: str) -> None:
    """Show a message that begins with ✓, ✗ or ○: in a box, or as plain text outside a notebook."""
    if not hasattr(get_ipython(), "kernel"):
        print(message)
        return
    head, rest = re.split(r"(?=\n(?!    ))|$", html.escape(message[1:].strip()), maxsplit=1)
    box = BOX.format(border=BORDERS[message[0]], symbol=message[0], head=head, rest=rest)
    display({"text/plain": message, "text/html": box}, raw=True)
