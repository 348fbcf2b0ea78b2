"""Flags for where something other than a mistake may have cost marks."""

import re
import sys
from collections.abc import Collection
from importlib.util import find_spec

from logitlab.checks.names import imports_in, names_in, only_defines, statements_in
from logitlab.course.assignment import Assignment
from logitlab.course.flags import Flag, FlagKind
from logitlab.notebook.cells import Cell
from logitlab.runners.job import Job, Run
from logitlab.submission.newer_python import newer_features

# Code that raises these here may well work on the student's own machine.
UNAVAILABLE = re.compile(r"\b(?:FileNotFound|Permission)Error\b")
NO_MODULE = re.compile(r"No module named '([\w.]{1,60})'")


def flags_for_run(
    assignment: Assignment, job: Job, run: Run, improved: dict[str, str], reference: Run
) -> list[Flag]:
    """Return a run's flags. `improved` has the changes that gave each test a better mark."""
    lost = {name: run.verdicts[name].answer for name in run.lost}
    code = job.cells if lost and assignment.masters[job.notebook].is_python else []
    causes = {
        name: f"“{assignment.title(job.notebook, verdict.first_cause)}”"
        for name, verdict in run.verdicts.items()
        if verdict.first_cause
    }
    flags = [
        *_grouped(FlagKind.REARRANGED, improved),
        *_grouped(FlagKind.FIRST_CAUSE, causes),
        *_changed_data(code, lost),
        *_missing_packages(code, [*job.deps, *assignment.support], run),
        *_newer_python(code, job.deps),
        *_unavailable(code, lost, run),
        *_limits_hit(run, FlagKind.STOPPED_WITH_LOSS if lost else FlagKind.STOPPED),
    ]
    if answers := {each.answer: None for each in run.verdicts.values() if each.search_failed}:
        flags.append(Flag(FlagKind.SEARCH_FAILED, cells=tuple(answers)))
    if lost and run.lacked:
        flags.append(Flag(FlagKind.NEEDS_KERNEL, detail=run.lacked))
    if unfair := tuple(name for name in lost if name in reference.lost):
        flags.append(Flag(FlagKind.REFERENCE_FAILS, cells=unfair))
    return flags


def _missing_packages(cells: list[Cell], files: Collection[str], run: Run) -> list[Flag]:
    own = [cell for cell in cells if cell.is_code and cell.is_editable]
    errors = (str(o.get("traceback", "")) for cell in own for o in run.outputs.get(cell.id, []))
    missing = {module for error in errors for module in NO_MODULE.findall(error)}
    # An import inside a function, or below a failing line, shows in no output of its cell.
    local = {part.removesuffix(".py") for name in files for part in name.split("/")}
    imported = {module.partition(".")[0] for cell in own for module in imports_in(cell.source)}
    missing |= {name for name in imported - local - sys.modules.keys() if not find_spec(name)}
    names = ", ".join(sorted(missing))
    return [Flag(FlagKind.MISSING_PACKAGE, detail=names)] if missing else []


def _newer_python(cells: list[Cell], files: dict[str, bytes]) -> list[Flag]:
    sources = [cell.source for cell in cells if cell.is_code and cell.is_editable]
    if sources:
        sources += [c.decode(errors="replace") for n, c in files.items() if n.endswith(".py")]
    features = sorted({feature for source in sources for feature in newer_features(source)})
    return [Flag(FlagKind.NEWER_PYTHON, detail=", ".join(features))] if features else []


def _changed_data(cells: list[Cell], lost: dict[str, str]) -> list[Flag]:
    given: set[str] = set()
    changed: set[str] = set()
    flags = []
    for cell in filter(lambda cell: cell.is_code and not cell.is_test, cells):
        if cell.is_added:
            changed |= given & names_in(cell.source).binds
        elif not cell.is_editable:
            data = (each for each in statements_in(cell.source) if not only_defines(each))
            given.update(*(names_in(statement).binds for statement in data))
        elif cell.grade_id in lost.values() and (used := changed & names_in(cell.source).reads):
            names = ", ".join(sorted(used))
            flags.append(Flag(FlagKind.DATA_CHANGED, cells=(cell.grade_id,), detail=names))
    return flags


def _unavailable(cells: list[Cell], lost: dict[str, str], run: Run) -> list[Flag]:
    flags = []
    for cell in (cell for cell in cells if cell.grade_id in {*lost, *lost.values()}):
        shown = (each.get("ename") or each.get("text", "") for each in run.outputs.get(cell.id, []))
        if error := UNAVAILABLE.search(" ".join(shown)):
            flags.append(Flag(FlagKind.REFUSED, cells=(cell.grade_id,), detail=error[0]))
    return flags


def _limits_hit(run: Run, kind: FlagKind) -> list[Flag]:
    tests = {name: verdict.stopped for name, verdict in run.verdicts.items() if verdict.stopped}
    return _grouped(kind, run.stopped | tests)


def _grouped(kind: FlagKind, details: dict[str, str]) -> list[Flag]:
    """Return one flag for all the cells that share a detail."""
    return [
        Flag(kind, cells=tuple(cell for cell in details if details[cell] == detail), detail=detail)
        for detail in dict.fromkeys(details.values())
    ]
