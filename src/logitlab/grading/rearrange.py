"""Changes to a notebook that let it run from top to bottom as its student meant it to."""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from logitlab.checks.names import ANY_NAME, definitions_in, names_in, only_defines, statements_in
from logitlab.course.assignment import Assignment
from logitlab.notebook.cells import ADDED, Cell
from logitlab.runners.job import Run

RESET = re.compile(r"get_ipython\(\)\.run_line_magic\('reset")


@dataclass
class Arrangement:
    cells: list[Cell]
    changes: list[str] = field(default_factory=list)
    """Each is the end of the sentence "These tests were marked …"."""


def with_last_definitions(
    start: Arrangement, assignment: Assignment, notebook: str, run: Run, lost: Collection[str]
) -> Arrangement:
    """Replace each answer that lost marks with its last version, and move its helpers up."""
    result = Arrangement(list(start.cells), list(start.changes))
    defines = assignment.defines[notebook]
    guessable = {test.answer for test in assignment.masters[notebook].tests if test.is_short_answer}
    for answer in dict.fromkeys(run.verdicts[name].answer for name in run.verdicts if name in lost):
        if defines.get(answer):
            tests = {name for name, verdict in run.verdicts.items() if verdict.answer == answer}
            may_revise = assignment.conventions.last_value_counts and answer not in guessable
            if _adopt_last_version(result.cells, answer, defines, tests, may_revise):
                result.changes.append(
                    f"with the last {' and '.join(sorted(defines[answer]))} from another cell"
                )
            if helpers := _bring_helpers_up(result.cells, answer, tests):
                result.changes.append(f"with {', '.join(helpers)} moved up")
    return result


def _adopt_last_version(
    cells: list[Cell],
    answer: str,
    defines: Mapping[str, set[str]],
    tests: Collection[str],
    may_revise: bool,
) -> bool:
    home, first_test = _places(cells, answer, tests)
    wanted = defines[answer]
    versions = [
        index
        for index, cell in enumerate(cells)
        if cell.is_code
        and cell.is_editable
        and wanted & names_in(cell.source).binds
        and not wanted & defines.get(cell.grade_id, set())
    ]
    if not versions or home < versions[-1] < first_test:
        return False
    last, old = cells[versions[-1]], cells[home]
    # A value above its answer is scratch work. Below a multiple-choice one, it is a second guess.
    is_value = (
        not wanted <= _bindings(list(filter(only_defines, statements_in(last.source)))).keys()
    )
    is_revision = may_revise and versions[-1] > home
    if is_value and wanted & names_in(old.source).binds and not is_revision:
        return False
    cells[home] = Cell("code", old.source, f"{ADDED}{old.id}")
    # A value can depend on anything above it, so its tests go down to it.
    place = max(home, versions[-1]) + 1
    earlier = [cell for cell in cells[:place] if cell.grade_id in tests]
    others = [cell for cell in cells[:place] if cell.grade_id not in tests]
    if last.is_added:
        others = [cell for cell in others if cell is not last or versions[-1] < home]
    cells[:place] = [*others, replace(old, source=last.source), *earlier]
    return True


def _bring_helpers_up(cells: list[Cell], answer: str, tests: Collection[str]) -> list[str]:
    """Returns the names that the answer needs, and that only added cells below its test define."""
    home, first_test = _places(cells, answer, tests)
    bound = {name for c in cells[:first_test] if c.is_code for name in names_in(c.source).binds}
    later = _bindings(
        [
            statement
            for cell in cells[first_test:]
            if cell.is_code and cell.is_added
            for statement in definitions_in(cell.source, with_calls=False)
        ]
    )
    moved: set[str] = set()
    needed = set(names_in(cells[home].source).reads)
    while missing := (needed & later.keys()) - bound - moved:
        moved |= missing
        needed = {name for helper in missing for name in names_in(later[helper]).reads}
    if statements := dict.fromkeys(text for name, text in later.items() if name in moved):
        cells.insert(home, Cell("code", "\n".join(statements), f"{ADDED}for-{cells[home].id}"))
    return sorted(moved)


def _places(cells: list[Cell], answer: str, tests: Collection[str]) -> tuple[int, int]:
    ids = [cell.grade_id for cell in cells]
    return ids.index(answer), min(ids.index(test) for test in tests)


def without_stray_lines(start: Arrangement, run: Run, lost: Collection[str]) -> Arrangement:
    """Drop added lines that overwrite tested names, and carry on after a line that raises."""
    result = Arrangement(list(start.cells), list(start.changes))
    code = [(index, cell) for index, cell in enumerate(start.cells) if cell.is_code]
    if not any(cell.is_added or cell.is_editable and _raised(cell, run) for _, cell in code):
        return result
    last = max(index for index, cell in code if cell.grade_id in lost)
    # By name, the statement with which the course, or an answer that has been tested, binds it.
    settled: dict[str, str] = {}
    answers = {cell.grade_id: cell.source for _, cell in code if cell.is_answer}
    own = [cell for _, cell in code if cell.is_answer or cell.is_added]
    needed = {ANY_NAME, *(name for cell in own for name in names_in(cell.source).reads)}
    for index, cell in (each for each in code if each[0] < last):
        if cell.is_test:
            source = answers.get(run.verdicts[cell.grade_id].answer, "")
            settled |= _bindings(definitions_in(source, with_calls=False))
        elif not cell.is_editable:
            settled |= _bindings(list(filter(only_defines, statements_in(cell.source))))
        else:
            kept = statements = statements_in(cell.source)
            if cell.is_added:
                kept = [each for each in statements if not _overwrites(each, settled)]
                if kept != statements:
                    result.changes.append("without added lines that overwrite earlier names")
            if _raised(cell, run) and _sets_after_a_risk(kept, needed, cell.is_answer):
                kept = [_guarded(statement) for statement in kept]
                result.changes.append("without lines that raise an error")
            if kept != statements:
                result.cells[index] = replace(cell, source="\n".join(kept))
    return result


def _raised(cell: Cell, run: Run) -> bool:
    return any(output["output_type"] == "error" for output in run.outputs.get(cell.id, []))


def _sets_after_a_risk(statements: list[str], needed: set[str], is_answer: bool) -> bool:
    """Whether something that matters comes after the first statement, which may have raised."""
    later = {name for statement in statements[1:] for name in names_in(statement).binds}
    paths = any(statement.startswith("sys.path.") for statement in statements[1:])
    return paths or bool(later if is_answer else later & needed)


def _bindings(statements: list[str]) -> dict[str, str]:
    bindings = {name: statement for statement in statements for name in names_in(statement).binds}
    bindings.pop(ANY_NAME, None)
    return bindings


def _overwrites(statement: str, settled: dict[str, str]) -> bool:
    if statement.startswith("del "):
        return any(name in settled for name in re.findall(r"\w+", statement))
    rebinds = (settled.get(name, statement) != statement for name in names_in(statement).binds)
    return bool(RESET.match(statement)) or any(rebinds)


def _guarded(statement: str) -> str:
    ignore = ast.ExceptHandler(ast.Name("Exception"), None, [ast.Pass()])
    return ast.unparse(ast.Try(ast.parse(statement).body, [ignore], [], []))
