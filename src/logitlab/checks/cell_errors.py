"""Says what to do, in place of a traceback, where a cell fails through no fault of its own.

A half-finished notebook then runs from top to bottom. Students' own errors are left as they are.
"""

import ast
import dis
import os
import re
import traceback
from functools import cache
from types import CodeType
from typing import TYPE_CHECKING, Any

from IPython import get_ipython

from .crashes import unwritten_function
from .lineage import cells_run
from .names import bound_by, parsed, statements

if TYPE_CHECKING:
    from .checker import Checker

RUN_ABOVE = "In JupyterLab that is Run → Run All Above Selected Cell."


@cache
def explain_cell_errors(checker: "Checker") -> None:
    if shell := get_ipython():
        explainer = Explainer(shell, checker)
        shell.set_custom_exc(
            (Exception, KeyboardInterrupt), lambda _, *error, **__: explainer.handle(*error)
        )
        shell.events.register("post_run_cell", explainer.after_cell)


class RunningCell:
    def __init__(self, checker: "Checker", namespace: dict[str, Any]) -> None:
        source = self.source = "".join(cells_run(namespace)[-1:])
        tree = parsed(source) or ast.Module([], [])
        self.sets = bound_by(tree)
        self.mentions = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        lab = checker.folder.name
        self.answers = {name for each in checker.exercises.values() for name in each.defines}
        self.is_test = bool(re.search(rf"assert|\b{lab}\.check\(", source))
        self.imports_lab = source.startswith(f"import {lab}\n")
        uses_lab = self.imports_lab or lab in self.mentions
        self.is_given = uses_lab and not self.is_test and not self.sets & self.answers


class Explainer:
    def __init__(self, shell: Any, checker: "Checker") -> None:
        self._shell, self._checker = shell, checker
        self._awaited: set[str] = set()
        """Names that cells which didn't finish would have set."""
        self._excused: BaseException | None = None
        self._set_by: dict[str, str | None] = {}
        """By answer's name, the id of the cell that last set it."""

    @property
    def _is_live(self) -> bool:
        # Nobody restarts or interrupts a notebook that is being graded, so a fault there is real.
        return "NBGRADER_EXECUTION" not in os.environ

    def handle(self, kind: type, error: BaseException, trace: Any) -> None:
        cell = RunningCell(self._checker, self._shell.user_ns)
        # nbgrader would give full marks to a test whose error was hidden.
        if not cell.is_test and (excuse := self._excuse(cell, error)):
            print(excuse)
            self._excused = error
            self._awaited |= cell.sets
        elif self._is_live and (summary := self._summary(cell, error)):
            error._render_traceback_ = lambda: [summary]  # type: ignore[attr-defined]
            self._shell.showtraceback((kind, error, trace))
            # So that %tb shows the real one.
            del error._render_traceback_  # type: ignore[attr-defined]
        else:
            self._shell.showtraceback((kind, error, trace))

    def after_cell(self, result: Any) -> None:
        excused, self._excused = self._excused, None
        if result is None:
            return
        if self._is_live:
            self._note_stale(result)
        if excused is not None and result.error_in_exec is excused:
            result.error_in_exec = None
        elif result.success and (failing := self._failing()):
            cell = RunningCell(self._checker, self._shell.user_ns)
            if cell.is_given and (used := [name for name in failing if name in cell.mentions]):
                print(f"○ This output comes from {_to_fix(used[0])}")

    def _note_stale(self, result: Any) -> None:
        """Keep track of the answers that hold the values of an earlier run of their cell."""
        cell = RunningCell(self._checker, self._shell.user_ns)
        cell_id, unset = getattr(result.info, "cell_id", None), set[str]()
        if error := result.error_in_exec:
            frames = traceback.walk_tb(error.__traceback__)
            line = next((n for frame, n in frames if frame.f_globals is self._shell.user_ns), 0)
            unrun = (
                each for each in statements(cell.source) if (each.tree.end_lineno or 0) >= line
            )
            unset = {name for each in unrun for name in each.binds}
        sets = set() if result.error_before_exec else cell.sets - unset
        # A cell that was edited may no longer set what it once did.
        unset |= {name for name, setter in self._set_by.items() if cell_id and setter == cell_id}
        self._set_by |= dict.fromkeys(sets & cell.answers, cell_id)
        self._checker.stale = (self._checker.stale | unset & cell.answers) - sets

    def _excuse(self, cell: RunningCell, error: BaseException) -> str:
        """Return why a cell can't run yet, if it isn't at fault. Run All then carries on."""
        if stub := unwritten_function(error):
            if not self._checker.unwritten(error, self._shell.user_ns, cell.source):
                owner = "This cell" if stub == "<module>" else stub
                return f"○ {owner} stops at the stub's `raise NotImplementedError()`. Delete it."
            if stub == "<module>":
                return "○ This answer isn't written yet."
            return f"○ This cell needs {stub}, which isn't written yet."
        if not cell.is_given or not isinstance(error, Exception) or _explains_itself(error):
            return ""
        running, failing = _answers_running(error, cell), self._failing()
        missing = error.name if isinstance(error, NameError) else None
        if missing and (missing in cell.answers or not running):
            if missing in self._awaited or missing in failing:
                return f"○ This cell needs {missing}. Finish and run the cells above it first."
            if self._is_live and (cell.imports_lab or missing in cell.answers):
                return (
                    f"○ This cell needs {missing}, which no cell has set since the kernel started."
                    f"\n  If one above sets it, run the cells above. {RUN_ABOVE}"
                )
            return ""
        used = [name for name in failing if name in running or name in cell.mentions]
        # What a failing answer returned earlier can also be the cause, such as a trained model.
        return f"○ This cell needs {_to_fix((used or failing[::-1])[0])}" if failing else ""

    def _summary(self, cell: RunningCell, error: BaseException) -> str:
        """Return a few lines to show for a traceback through code that isn't the student's."""
        running = _answers_running(error, cell)
        if isinstance(error, KeyboardInterrupt):
            looping = " and ".join(dict.fromkeys(_functions_with_loops(error)))
            where = f" while it ran {looping}. Does every loop there end?" if looping else "."
            return f"○ You interrupted this cell{where}\n  Run it again before the cells below."
        if not (cell.is_given and cell.imports_lab) or _explains_itself(error):
            return ""
        where = f" in {running[-1]}" if running else ""
        return (
            f"✗ {type(error).__name__}{where}: {error}\n"
            "  Run the cells above again, and see that their checks pass. "
            f"{RUN_ABOVE}\n"
            "  If a cell of yours reuses a name that this one needs, give yours another name.\n"
            "  For the whole traceback, run %tb in a new cell."
        )

    def _failing(self) -> list[str]:
        """Return the names of the answers that failed their latest check, in order."""
        latest, exercises = self._checker.latest, self._checker.exercises
        failed = [
            each for name, each in exercises.items() if name in latest and not latest[name].passed
        ]
        return [name for exercise in failed for name in exercise.defines]


def _to_fix(name: str) -> str:
    return f"{name}, which didn't pass its check. Fix that first, and run the check again."


def _own_code(error: BaseException) -> list[CodeType]:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return [each.f_code for each in frames if each.f_globals.get("__name__") == "__main__"]


def _answers_running(error: BaseException, cell: RunningCell) -> list[str]:
    names = (code.co_qualname.partition(".")[0] for code in _own_code(error))
    return [name for name in names if name in cell.answers]


def _functions_with_loops(error: BaseException) -> list[str]:
    return [
        code.co_qualname.partition(".<")[0]
        for code in _own_code(error)
        if not code.co_qualname.startswith("<")
        and any("BACKWARD" in op.opname for op in dis.get_instructions(code))
    ]


def _explains_itself(error: BaseException) -> bool:
    return hasattr(error, "_render_traceback_")
