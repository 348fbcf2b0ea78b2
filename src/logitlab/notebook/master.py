"""A master notebook: its cells, its reference answers and its tests."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from types import CodeType
from typing import Any

from logitlab.checks.calls import Check
from logitlab.checks.names import names_in
from logitlab.notebook.cells import Cell, NotANotebook, parse_notebook
from logitlab.notebook.hidden_part import checked_in, read_hidden_part
from logitlab.notebook.titles import titles_in
from logitlab.support.errors import CourseError


def _region(begin: str, end: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(begin)}[^\n]*\n(.*?)[^\n]*{re.escape(end)}", re.DOTALL)


SOLUTION = _region("BEGIN SOLUTION", "END SOLUTION")
USES_CRITERIA = re.compile(r"^from logitlab\.marking import", re.MULTILINE)


@dataclass(frozen=True)
class Test:
    name: str
    answer: str
    """The grade id of the answer that it marks. Asserts mark the nearest one above, if any."""
    points: float
    code: CodeType | None
    """The hidden function that awards criteria. None for ordinary asserts."""
    written_points: float = 0
    """What its criteria add up to as they are written, where that can be read from them."""
    checks: dict[str, Check] = field(default_factory=dict, compare=False)
    """The exercises that its visible part checks."""
    calls: list[str] = field(default_factory=list, compare=False)
    """Those that its hidden part compares with the reference's."""

    @property
    def is_short_answer(self) -> bool:
        """Whether it marks a choice, or a variable's value as it stands, which could be guessed."""
        return self.answer in self.calls or any(check.options for check in self.checks.values())


class Master:
    def __init__(self, path: Path, config: Any = None) -> None:
        """Read a master, with the delimiters that nbgrader's `config` sets."""
        self.path = path
        self.name = path.stem
        try:
            self.cells, self.kernelspec = parse_notebook(path.read_bytes())
        except NotANotebook as error:
            raise CourseError(f"{path} {error}.") from None
        self.answers = {
            cell.grade_id: cell.source for cell in self.cells if cell.is_answer and cell.is_code
        }
        solutions, tests = (
            (config or {}).get(f"Clear{x}", {}) for x in ("Solutions", "HiddenTests")
        )
        self.solution = _region(
            solutions.get("begin_solution_delimeter", "BEGIN SOLUTION"),
            solutions.get("end_solution_delimeter", "END SOLUTION"),
        )
        self.hidden_part = _region(
            tests.get("begin_test_delimeter", "BEGIN HIDDEN TESTS"),
            tests.get("end_test_delimeter", "END HIDDEN TESTS"),
        )

    def solution_regions(self, source: str) -> list[str]:
        return self.solution.findall(source)

    @property
    def is_python(self) -> bool:
        return str(self.kernelspec.get("language", "python")).lower().startswith("python")

    @cached_property
    def titles(self) -> dict[str, str]:
        """By grade id, what people call each answer, question and test."""
        return titles_in(self.cells, {test.name: test.answer for test in self.tests})

    @cached_property
    def tests(self) -> list[Test]:
        tests, nearest = [], ""
        for cell in self.cells:
            if cell.grade_id in self.answers:
                nearest = cell.grade_id
            elif cell.is_test and USES_CRITERIA.search(cell.source):
                tests.append(self._with_criteria(cell))
            elif cell.is_test:
                tests.append(Test(cell.grade_id, nearest, cell.points, None))
        return tests

    @cached_property
    def lab(self) -> str:
        return find_lab(self.path.parent)

    def _with_criteria(self, cell: Cell) -> Test:
        where = f"{self.path.name}, cell {cell.grade_id}"
        if not self.lab:
            raise CourseError(f"{where} needs a package named *_lab, with an examples.py in it.")
        part = self.hidden_part.search(cell.source)
        try:
            checks, hidden = (
                checked_in(cell.source),
                read_hidden_part(part[1] if part else "", where),
            )
        except SyntaxError as error:
            line = (error.text or "").strip()
            raise CourseError(f"{where}: SyntaxError: {error.msg}, in `{line}`") from None
        except (ValueError, TypeError) as error:
            raise CourseError(f"{where}: {error}") from None
        if not checks:
            raise CourseError(f'{where}: above its hidden part, write {self.lab}.check("a call").')
        answer = hidden.answer or next(iter(checks))
        if answer not in self.answers:
            raise CourseError(
                f"{where} marks {answer!r}, which is no answer cell's id. {self._remedy(answer)}"
            )
        return Test(
            cell.grade_id, answer, cell.points, hidden.code, hidden.points, checks, hidden.calls
        )

    def _remedy(self, name: str) -> str:
        """Say how to get an answer cell with this id."""
        for cell in self.cells:
            if cell.is_code and not cell.is_test and name in names_in(cell.source).binds:
                if cell.is_answer:
                    return f"Change the id of the cell {cell.grade_id} to {name}."
                return f"Make the cell that defines it an Autograded answer, with the id {name}."
        return f"Start the check with one of {', '.join(self.answers) or 'their ids'}."


def find_lab(source: Path) -> str:
    """Return the name of the assignment's support package. A plain one has none."""
    examples = source.glob("*_lab/examples.py")
    labs = [path.parent.name for path in examples if b"Checker" in path.read_bytes()]
    if len(labs) > 1:
        raise CourseError(f"{source} holds {' and '.join(sorted(labs))}. Keep only one of them.")
    return labs[0] if labs else ""


def read_masters(source: Path, config: Any = None, paths: Iterable[Path] = ()) -> list[Master]:
    """Read every notebook in the folder, unless `paths` says which."""
    masters = [Master(path, config) for path in paths or sorted(source.glob("[!.]*.ipynb"))]
    for first, second in combinations(masters, 2):
        # The notebooks share one set of visible checks, which goes by these ids.
        if first.lab and (shared := sorted(first.answers.keys() & second.answers.keys())):
            raise CourseError(
                f"{first.path} and {second.path.name} both have the answer {shared[0]}. "
                "If one is a copy, move it out of that folder."
            )
    return masters
