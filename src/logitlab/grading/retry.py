"""A second run for right answers that stray lines have spoilt."""

import ast
import contextlib
import re
from dataclasses import replace

from logitlab.grading.job import Abandoned, Job, Run, Runner
from logitlab.notebook.cells import Cell
from logitlab.notebook.names import definitions_in, names_in, only_defines, statements_in

RESET = re.compile(r"get_ipython\(\)\.run_line_magic\('reset")


def run_and_retry(runner: Runner, job: Job) -> tuple[Run, list[str]]:
    """The run, with each test's better verdict, and a sentence if mending improved any."""
    run = runner.run(job)
    lost = [i for i, c in enumerate(job.cells) if c.is_test and not run.verdicts[c.grade_id].passed]
    suspects = (cell.is_added or _raised(cell, run) for cell in job.cells if cell.is_code)
    if not (lost and any(suspects)):
        return run, []
    # Python can compile a longer expression than it can write out again.
    with contextlib.suppress(Abandoned, RecursionError):
        cells, repairs = _without_stray_lines(job.cells, run, last=lost[-1])
        again = runner.run(replace(job, cells=cells)).verdicts if repairs else {}
        if better := {n: v for n, v in again.items() if v.score > run.verdicts[n].score}:
            run.verdicts |= better
            left_out, tests = " or ".join(repairs), ", ".join(better)
            return run, [f"These tests were marked without {left_out}: {tests}."]
    return run, []


def _without_stray_lines(cells: list[Cell], run: Run, last: int) -> tuple[list[Cell], list[str]]:
    """The cells before `last` without what breaks a run from top to bottom, and what that was."""
    # By name, the statement with which the course, or an answer that has been tested, binds it.
    settled: dict[str, str] = {}
    answers = {cell.grade_id: cell for cell in cells if cell.is_answer and cell.is_code}
    needed = {name for answer in answers.values() for name in names_in(answer.source).reads}
    changed = list(cells)
    repairs: list[str] = []
    for index, cell in enumerate(cells[:last]):
        if cell.is_test:
            answer = answers[run.verdicts[cell.grade_id].answer]
            settled |= _bindings(definitions_in(answer.source, with_calls=False))
        elif cell.is_code and not cell.is_editable:
            settled |= _bindings(list(filter(only_defines, statements_in(cell.source))))
        elif cell.is_code:
            kept = statements = statements_in(cell.source)
            if cell.is_added:
                kept = [each for each in statements if not _overwrites(each, settled)]
                repairs += ["added lines that overwrite earlier names"] * (kept != statements)
            matters = cell.is_answer or needed & names_in(cell.source).binds
            if matters and len(kept) > 1 and _raised(cell, run):
                kept = [_guarded(statement) for statement in kept]
                repairs.append("lines that raise an error")
            if kept != statements:
                changed[index] = replace(cell, source="\n".join(kept))
    return changed, list(dict.fromkeys(repairs))


def _raised(cell: Cell, run: Run) -> bool:
    return any(output["output_type"] == "error" for output in run.outputs.get(cell.id, []))


def _bindings(statements: list[str]) -> dict[str, str]:
    return {name: statement for statement in statements for name in names_in(statement).binds}


def _overwrites(statement: str, settled: dict[str, str]) -> bool:
    if statement.startswith("del "):
        return any(name in settled for name in re.findall(r"\w+", statement))
    rebinds = (settled.get(name, statement) != statement for name in names_in(statement).binds)
    return bool(RESET.match(statement)) or any(rebinds)


def _guarded(statement: str) -> str:
    ignore = ast.ExceptHandler(ast.Name("Exception"), None, [ast.Pass()])
    return ast.unparse(ast.Try(ast.parse(statement).body, [ignore], [], []))
