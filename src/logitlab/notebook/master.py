"""A master notebook: its cells, its reference answers and its hidden tests."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from types import CodeType

from logitlab.notebook.cells import Cell, NotANotebook, parse_cells
from logitlab.support.errors import CourseError

SOLUTION = re.compile(r"BEGIN SOLUTION[^\n]*\n(.*?)[^\n]*END SOLUTION", re.DOTALL)
HIDDEN_PART = re.compile(r"BEGIN HIDDEN TESTS[^\n]*\n(.*?)[^\n]*END HIDDEN TESTS", re.DOTALL)


@dataclass(frozen=True)
class HiddenTest:
    name: str
    answer: str
    points: float
    code: CodeType


class Master:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.stem
        try:
            self.cells = parse_cells(path.read_bytes())
        except NotANotebook as error:
            raise CourseError(f"{path} {error}.") from None
        self.answers = {
            cell.grade_id: cell.source for cell in self.cells if cell.is_answer and cell.is_code
        }

    @cached_property
    def tests(self) -> list[HiddenTest]:
        return [self._hidden_test(cell) for cell in self.cells if cell.is_test]

    @cached_property
    def lab(self) -> str:
        return find_lab(self.path.parent)

    def _hidden_test(self, cell: Cell) -> HiddenTest:
        where = f"{self.path}, cell {cell.grade_id}"
        part = HIDDEN_PART.search(cell.source)
        try:
            statements = ast.parse(part[1]).body if part else []
        except SyntaxError as error:
            raise CourseError(f"{where}: the hidden part has a syntax error: {error}") from None
        match statements:
            case [
                ast.ImportFrom(module="logitlab.marking"),
                ast.FunctionDef() as function,
                ast.Expr(ast.Call(ast.Name("mark"), [ast.Name(), ast.Constant(str(answer))])),
            ]:
                if answer not in self.answers:
                    raise CourseError(f"{where} marks {answer!r}, which is no answer cell's id.")
                module = compile(ast.Module([function], []), where, "exec", optimize=0)
                code = next(each for each in module.co_consts if isinstance(each, CodeType))
                return HiddenTest(cell.grade_id, answer, cell.points, code)
        raise CourseError(
            f"{where}: between BEGIN and END HIDDEN TESTS there must be three statements: "
            '`from logitlab.marking import mark`, `def hidden(student)` and `mark(hidden, "ID")`.'
        )


def find_lab(source: Path) -> str:
    """The name of the assignment's support package."""
    labs = list(source.glob("*_lab/examples.py"))
    if len(labs) != 1:
        raise CourseError(f"{source} must hold one package named *_lab, with an examples.py in it.")
    return labs[0].parent.name


def read_masters(source: Path) -> list[Master]:
    masters = [Master(path) for path in sorted(source.glob("[!.]*.ipynb"))]
    for first, second in combinations(masters, 2):
        if shared := sorted(first.answers.keys() & second.answers.keys()):
            raise CourseError(
                f"{first.path} and {second.path.name} both have the answer {shared[0]}. "
                "If one is a copy, move it out of that folder."
            )
    return masters
