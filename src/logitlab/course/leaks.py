"""Recognising what students must not get, in a file that is about to be released."""

import re
from pathlib import Path

from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, ClearSolutions
from traitlets.config import Config

from logitlab.course.secrets import Secrets
from logitlab.notebook.document import SILENT
from logitlab.notebook.master import Master
from logitlab.support.files import list_files

# Looser than nbgrader's delimiters, so that a misspelt one is caught and not released.
LOOSE = r"(?:begin|end)[ _-]*(?:solution|hidden[ _-]*test|mark[ _-]*scheme)"
# Shorter solutions are too likely to be written twice for good reasons.
TELLING_LENGTH = 40
TEXT_SUFFIXES = {".ipynb", ".py", ".r", ".jl", ".m", ".md", ".html", ".rst", ".tex"}
DATA_SET_BYTES = 1_000_000


class Leaks:
    def __init__(self, masters: list[Master], secrets: Secrets, config: Config) -> None:
        self._seed = secrets.seed.encode()
        self._private = {
            name: path
            for name, path in list_files(secrets.private).items()
            if not name.endswith(".md")
        }
        self._solutions = {
            text: answer
            for master in masters
            for answer, source in master.answers.items()
            for region in master.solution_regions(source)
            if len(text := _squeezed(region.encode())) >= TELLING_LENGTH
        }
        delimiters = [
            re.escape(value)
            for step in (ClearSolutions, ClearHiddenTests, ClearMarkScheme)
            for name, value in config[step.__name__].items()
            if name.endswith("_delimeter")
        ]
        # In prose, "a front-end solution" is no delimiter.
        marker = rf"(?:#|%|//|==|\*\*|^ *\"?) *{LOOSE}"
        if masters[0].lab:
            marker += r"|(?:\*\*|^#+ *)mark(?:ing)? scheme|^mark scheme:|logitlab\.marking"
        # A stub may well tell students where to begin their solution.
        clearing = ClearSolutions(config=config, log=SILENT)
        stubs = "\n".join([*clearing.code_stub.values(), clearing.text_stub])
        self._stub_lines = [line.strip().encode() for line in stubs.split("\n") if line.strip()]
        self._marker = re.compile("|".join([f"(?im:{marker})", *delimiters]).encode())

    def in_file(self, path: Path) -> bool:
        """Whether a text file holds a secret or a solution. Large data sets aren't read."""
        content = path.read_bytes() if _is_text(path.name, path.stat().st_size) else b""
        return bool(self.secret_in(path.name, content) or self.solution_in(path.name, content))

    def secret_in(self, name: str, content: bytes) -> str | None:
        if len(self._seed) >= 8 and self._seed in content:
            return "the course seed"
        for private, path in self._private.items():
            is_copy = path.stat().st_size == len(content) and path.read_bytes() == content
            if is_copy and content.strip():
                return f"a copy of private/{private}"
        for marker in self._marker.finditer(content if _is_text(name, len(content)) else b""):
            if not (
                name.endswith(".ipynb") and any(marker[0].strip() in s for s in self._stub_lines)
            ):
                text = marker[0].decode().strip(' "')
                return f"the text {text!r}, so a secret part is left in it"
        return None

    def solution_in(self, name: str, content: bytes) -> str | None:
        squeezed = _squeezed(content) if _is_text(name, len(content)) else b""
        copied = (answer for text, answer in self._solutions.items() if text in squeezed)
        return next((f"the solution to {answer}" for answer in copied), None)


def _is_text(name: str, size: int) -> bool:
    suffix = Path(name).suffix.lower()
    return suffix in TEXT_SUFFIXES or suffix in ("", ".txt") and size < DATA_SET_BYTES


def _squeezed(content: bytes) -> bytes:
    """Return code without its layout, the same from a script as from a notebook's JSON."""
    return re.sub(rb'\\n",|[\s"\\]', b"", content)
