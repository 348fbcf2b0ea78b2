"""The last look at a release, for anything that students must not get."""

import re
from pathlib import Path

from logitlab.course.secrets import Secrets
from logitlab.notebook.master import SOLUTION, Master
from logitlab.support.errors import CourseError
from logitlab.support.files import read_tree

# Looser than nbgrader's delimiters, so that a misspelt one is caught and not released.
MARKER = re.compile(
    rb"\b(?:begin|end)[ _-]*(?:solution|hidden[ _-]*test|mark[ _-]*scheme)"
    rb"|\*\*mark scheme|logitlab\.marking",
    re.IGNORECASE,
)
TEXT_SUFFIXES = {".ipynb", ".py", ".md", ".html", ".rst", ".tex", ".bak", ".orig", ""}


def refuse_leaks(release: dict[str, bytes], masters: list[Master], secrets: Secrets) -> None:
    held_out = {
        content: name
        for name, content in read_tree(secrets.private).items()
        if content.strip() and not name.endswith(".md")
    }
    solutions = {
        text: answer
        for master in masters
        for answer, source in master.answers.items()
        for region in SOLUTION.findall(source)
        if len(text := _squeezed(region.encode())) >= 40
    }
    for name, content in release.items():
        is_text = Path(name.rstrip("~")).suffix in TEXT_SUFFIXES
        if secrets.seed.encode() in content and len(secrets.seed) >= 8:
            found = "the course seed"
        elif content in held_out:
            found = f"a copy of private/{held_out[content]}"
        elif is_text and (marker := MARKER.search(content)):
            found = f"the text {marker[0].decode()!r}, so a secret part is left in it"
        elif is_text and (copied := [t for t in solutions if t in _squeezed(content)]):
            found = f"the solution to {solutions[copied[0]]}"
        else:
            continue
        raise CourseError(f"{secrets.source / name} would be released with {found}.")


def _squeezed(content: bytes) -> bytes:
    """Without layout, so that code compares the same in a script and in a notebook's JSON."""
    return re.sub(rb'\\n",|[\s"\\]', b"", content)
