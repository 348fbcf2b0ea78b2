"""Sentences for the instructor, where something other than a mistake may have cost marks."""

import re
import sys
from collections.abc import Collection
from importlib.util import find_spec

from logitlab.checks.names import imports_in, names_in, only_defines, statements_in
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job, Run

# Code that raises these here may well work on the student's own machine.
UNAVAILABLE = re.compile(r"\b(?:FileNotFound|Permission)Error\b")
NO_MODULE = re.compile(r"No module named '([\w.]{1,60})'")


def flags_for_losses(job: Job, run: Run, support: Collection[str], is_python: bool) -> list[str]:
    lost = {name: verdict.answer for name, verdict in run.verdicts.items() if not verdict.passed}
    code = job.cells if lost and is_python else []
    return [
        *_changed_data(code, lost),
        *_missing_packages(code, [*job.deps, *support], run),
        *_unavailable(code, lost, run),
        *_limits_hit(run),
        *(verdict.flag for verdict in run.verdicts.values() if verdict.flag),
        *([f"It needs {run.lacked}, which grading didn't offer."] if lost and run.lacked else []),
    ]


def flags_for_repairs(improved: dict[str, str]) -> list[str]:
    return [f"These tests were marked {how}: {tests}." for how, tests in _grouped(improved).items()]


def _missing_packages(cells: list[Cell], files: Collection[str], run: Run) -> list[str]:
    own = [cell for cell in cells if cell.is_code and cell.is_editable]
    errors = (str(o.get("traceback", "")) for cell in own for o in run.outputs.get(cell.id, []))
    missing = {module for error in errors for module in NO_MODULE.findall(error)}
    # An import inside a function, or below a failing line, shows in no output of its cell.
    local = {part.removesuffix(".py") for name in files for part in name.split("/")}
    imported = {module.partition(".")[0] for cell in own for module in imports_in(cell.source)}
    missing |= {name for name in imported - local - sys.modules.keys() if not find_spec(name)}
    names = ", ".join(sorted(missing))
    return [f"It imports {names}, which grading doesn't have."] if missing else []


def _changed_data(cells: list[Cell], lost: dict[str, str]) -> list[str]:
    given: set[str] = set()
    changed: set[str] = set()
    sentences = []
    for cell in filter(lambda cell: cell.is_code and not cell.is_test, cells):
        if cell.is_added:
            changed |= given & names_in(cell.source).binds
        elif not cell.is_editable:
            data = (each for each in statements_in(cell.source) if not only_defines(each))
            given.update(*(names_in(statement).binds for statement in data))
        elif cell.grade_id in lost.values() and (used := changed & names_in(cell.source).reads):
            sentences.append(
                f"{cell.grade_id} lost marks, and uses {', '.join(sorted(used))}, "
                "which an added cell changes."
            )
    return sentences


def _unavailable(cells: list[Cell], lost: dict[str, str], run: Run) -> list[str]:
    sentences = []
    for cell in (cell for cell in cells if cell.grade_id in {*lost, *lost.values()}):
        shown = (each.get("ename") or each.get("text", "") for each in run.outputs.get(cell.id, []))
        if error := UNAVAILABLE.search(" ".join(shown)):
            sentences.append(
                f"{cell.grade_id} raised {error[0]}, so it may need a file or a "
                "right that grading doesn't offer."
            )
    return sentences


def _limits_hit(run: Run) -> list[str]:
    tests = {name: verdict.stopped for name, verdict in run.verdicts.items() if verdict.stopped}
    return [f"Code {why} in: {names}." for why, names in _grouped(run.stopped | tests).items()]


def _grouped(reasons: dict[str, str]) -> dict[str, str]:
    return {
        reason: ", ".join(name for name in reasons if reasons[name] == reason)
        for reason in reasons.values()
    }
