"""Reading a mark scheme as rubric items."""

import re
from dataclasses import dataclass

from logitlab.gradebook.rubrics import Item, scaled
from logitlab.support.files import digest

TITLE = re.compile(r"^(?:\*\*|#+ +)Mark(?:ing)? scheme[.:]?(?:\*\*)?[.:]?", re.I | re.M)
BULLET = r"(?:[-*+]|\d+[.)])[ \t]+"
NUMBER = r"(?P<points>[-−+]?(?:\d+(?:[.,]\d+)?|\.\d+|½))"
UNIT = r"(?:points?|pts?|marks?)\b\.?"
# A line's points come first ("1: …", "2 points for …", "[1] …") or last ("… (1 point)").
FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"\**[(\[]{NUMBER} *(?:{UNIT})?[)\]]\**:? +(?P<text>.+)",
        rf"\**{NUMBER}(?: *{UNIT}\**(?: *[:–—-]| +for\b| +if\b)?|\**:|\** +for\b)\** +(?P<text>.+)",
        rf"(?P<text>.+?):? +[(\[]{NUMBER} *{UNIT}[)\]]\.?",
        rf"(?P<text>.+?)(?::| [–—-]) +{NUMBER} *{UNIT}",
    )
]
PART = re.compile(r"(?:[,;] *(?:and )?)?(.+?) \((\d+(?:\.\d+)?)\)\.?")


@dataclass(frozen=True)
class Scheme:
    items: list[Item]
    notes: str
    """What is left: advice to the marker, and lines that carry no points."""

    @property
    def digest(self) -> str:
        return digest(item.id for item in self.items)

    def out_of(self, points: float) -> "Scheme":
        offered = sum(item.points for item in self.items if item.points > 0)
        return Scheme(scaled(self.items, offered, points), self.notes)


def read_scheme(text: str) -> Scheme:
    lines: list[tuple[str, float]] = []
    notes = []
    for entry in _entries(text):
        line = " ".join(re.sub(rf"^\s*{BULLET}", "", entry).split())
        if found := next(filter(None, (form.fullmatch(line) for form in FORMS)), None):
            number = found["points"].replace("−", "-").replace(",", ".").replace("½", ".5")
            lines += _parts(found["text"], float(number))
        else:
            notes.append(entry)
    items = [
        Item(digest([str(place), words, str(points)])[:12], words, points)
        for place, (words, points) in enumerate(lines)
    ]
    return Scheme(items, "\n\n".join(notes))


def _entries(text: str) -> list[str]:
    """Paragraphs and list lines, with their wrapped continuations."""
    starts = rf"\n\s*\n|\n(?=[ \t]*{BULLET})|\n(?=(?:\d[\d.]* *{UNIT}|\d[\d.]*:))"
    return [entry.strip() for entry in re.split(starts, text) if entry.strip()]


def _parts(text: str, points: float) -> list[tuple[str, float]]:
    """A line such as "this (0.5), and that (0.5)" is two items."""
    parts = [(words.strip(), float(share)) for words, share in PART.findall(text)]
    is_whole = not PART.sub("", text).strip() and sum(share for _, share in parts) == points
    return parts if parts and is_whole else [(text, points)]
