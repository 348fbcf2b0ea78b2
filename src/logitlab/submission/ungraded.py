"""Finding answers that may lie in a file that wasn't graded."""

import html
import re
from collections.abc import Collection
from itertools import takewhile
from pathlib import PurePosixPath

from logitlab.checks.names import imports_in, without_layout
from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.course.limits import MB
from logitlab.course.result import CellResult
from logitlab.course.submission import Submission
from logitlab.notebook.cells import NotANotebook, parse_cells
from logitlab.submission.match_files import Candidate, MatchedFiles

ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages")
PROGRAMS = (".py", ".ipynb", ".r", ".rmd", ".qmd", ".jl", ".m")
TEXTS = (*PROGRAMS, ".txt", ".md", ".html", ".htm")
LONGEST = 300
"""The most lines of one definition that are compared."""


def flags_for_ungraded_files(
    assignment: Assignment,
    submission: Submission,
    found: MatchedFiles,
    notebook: str,
    results: list[CellResult],
) -> list[Flag]:
    """Return a flag for each file that may answer a notebook's questions better than it does."""
    points = {cell.grade_id: cell.points for cell in assignment.released[notebook] if cell.is_test}
    lost = {r.answer for r in results if r.score is not None and r.score < points.get(r.cell, 0)}
    chosen = found.chosen.get(notebook)
    places = {
        other.file: _answered_otherwise(chosen, other, lost)
        for other in found.passed_over
        if chosen and other.notebook == notebook
    }
    notebooks = [submission.files[c.file] for c in [*found.chosen.values(), *found.passed_over]]
    if lost and (others := {n: c for n, c in submission.files.items() if c not in notebooks}):
        search = CodeSearch(assignment, notebook, chosen, lost)
        places |= {name: search.answers_in(name, content) for name, content in others.items()}
    return [
        Flag(FlagKind.UNGRADED_WORK, notebook, tuple(answers), file)
        for file, answers in places.items()
        if answers
    ]


def _answered_otherwise(chosen: Candidate, other: Candidate, lost: Collection[str]) -> list[str]:
    """Return the answers that another version fills in, or changes without being an early draft."""
    answers, ours = [], chosen.found
    for index, cell in enumerate(ours.released):
        theirs = other.found.answer(index)
        if theirs and other.found.is_answered(index) and cell.is_answer:
            own = ours.answer(index) if ours.is_answered(index) else None
            matters = cell.is_manual or cell.grade_id in lost or (lost and not own)
            is_draft = own and other.answered < chosen.answered
            differs = not own or without_layout(own.source) != without_layout(theirs.source)
            if matters and differs and not is_draft:
                answers.append(cell.grade_id)
    return answers


class CodeSearch:
    """Looks in a student's other files for the code answers that lost marks."""

    def __init__(
        self, assignment: Assignment, notebook: str, chosen: Candidate | None, lost: Collection[str]
    ) -> None:
        released = assignment.released[notebook]
        code = {c.grade_id: i for i, c in enumerate(released) if c.is_answer and c.is_code}
        self._blank = [n for n, i in code.items() if not (chosen and chosen.found.is_answered(i))]
        self._lost = [name for name in code if name in lost or name in self._blank]
        self._is_untouched = len(self._blank) == len(code)
        self._defines = assignment.defines[notebook]
        cells = [*released, *(chosen.found.submitted if chosen else [])]
        self._seen = {_bare(line) for cell in cells for line in cell.source.split("\n")} | {""}
        sources = [cell.source for cell in cells if cell.is_code]
        self._imported = {m for s in sources for name in imports_in(s) for m in name.split(".")}
        self._imported.update(re.findall(r"%run .*?(\w+)\.py", "\n".join(sources)))

    def answers_in(self, file: str, content: bytes) -> list[str]:
        """Return the grade ids of the answers that the file may hold."""
        name = file.lower()
        if name.endswith(ARCHIVES) or name.endswith(DOCUMENTS) and self._is_untouched:
            return self._blank
        if not (name.endswith(TEXTS) and content.strip()):
            return []
        try:
            lines = _text_of(name, content).splitlines()
        except NotANotebook:
            return self._lost
        # A module that the notebook imports has been run, but a stub may have replaced its answer.
        answers = self._blank if PurePosixPath(file).stem in self._imported else self._lost
        if defined := [each for each in answers if self._defines_anew(each, lines)]:
            return defined
        is_instead = self._is_untouched and name.endswith(PROGRAMS) and self._has_new(lines)
        return self._blank if is_instead else []

    def _defines_anew(self, answer: str, lines: list[str]) -> bool:
        """Return whether the lines set the answer's names by code that the notebook lacks."""
        blocks = [_definitions(name, lines) for name in self._defines.get(answer, ())]
        return all(blocks) and any(map(self._has_new, blocks))

    def _has_new(self, lines: list[str]) -> bool:
        # A notebook that was saved as a script has its magics as calls of get_ipython.
        return any(_bare(line) not in self._seen for line in lines if "get_ipython" not in line)


def _text_of(name: str, content: bytes) -> str:
    if name.endswith(".ipynb"):
        return "\n".join(cell.source for cell in parse_cells(content) if cell.is_code)
    text = content[: 5 * MB].decode("utf-8-sig", errors="replace")
    return html.unescape(re.sub(r"<[^<>]*>", "", text)) if ".htm" in name else text


def _definitions(name: str, lines: list[str]) -> list[str]:
    """Return the lines of each function, class or top-level assignment of this name."""
    start = re.compile(rf"\s*(?:def|class) +{name}\b|(?:\w+, *)*{name}(?:, *\w+)* *(?:=(?!=)|<-)")
    found = []
    for number, line in enumerate(lines):
        if start.match(line):
            indent = line[: len(line) - len(line.lstrip())]
            inside = re.compile(rf"{indent}[\s)\]]|\s*(?:#|$)")
            found += [line, *takewhile(inside.match, lines[number + 1 : number + LONGEST])]
    return found


def _bare(line: str) -> str:
    return "".join(line.partition("#")[0].split())
