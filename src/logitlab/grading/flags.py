"""Sentences for the instructor, where something other than a mistake may have cost marks."""

import re

from logitlab.grading.job import Run
from logitlab.notebook.cells import Cell
from logitlab.notebook.names import names_in, only_defines, statements_in

# Code that raises these here may well work on the student's own machine.
UNAVAILABLE = re.compile(r"\b(?:ModuleNotFound|FileNotFound|Permission)Error\b")


def flags_for_losses(cells: list[Cell], run: Run) -> list[str]:
    lost = {name: verdict.answer for name, verdict in run.verdicts.items() if not verdict.passed}
    return [*_changed_data(cells, lost), *_unavailable(cells, lost, run), *_limits_hit(run)]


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
                f"{cell.grade_id} raised {error[0]}, so it may need a package, a file or a "
                "right that grading doesn't offer."
            )
    return sentences


def _limits_hit(run: Run) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    tests = {name: verdict.stopped for name, verdict in run.verdicts.items() if verdict.stopped}
    for name, reason in (run.stopped | tests).items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Code {reason} in: {', '.join(names)}." for reason, names in by_reason.items()]
