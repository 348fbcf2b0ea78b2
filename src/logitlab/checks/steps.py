"""Counting the steps of a notebook's code, so that a limit falls alike on any machine and load."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from .crashes import blamed_line

ANSWER_FILE = "<answer>"
ENDLESS = 1_000_000
STEPS_IN_A_TURN = 5
DRAWING = ("matplotlib", "seaborn", "pandas.plotting", "IPython.core.display")


def crash_line(error: BaseException | None) -> int | None:
    """Return the line of the answer at which this was raised, if it was raised in the answer."""
    if error is None:
        return None
    return blamed_line(error, lambda frame: frame.f_code.co_filename == ANSWER_FILE)


class Endless(Exception):
    """The code passed its limit."""


class _Stop(BaseException):
    """Passes through the student's own `except Exception`."""


class Steps:
    """Counts each line of the answer, and each call and loop turn in the notebook's other code.

    The answer runs in a standard layout, so no count depends on how a student breaks their lines.
    """

    def __init__(self, namespace: dict[str, Any], limit: int) -> None:
        self._namespace, self._limit = namespace, limit
        self.count = 0
        self.ran: set[int] = set()
        """The lines of the answer that were reached."""

    @contextmanager
    def counting(self) -> Iterator[None]:
        debugger = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        except _Stop as stop:
            raise Endless().with_traceback(stop.__traceback__) from None
        finally:
            sys.settrace(debugger)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_globals is not self._namespace:
            return None
        if frame.f_code.co_filename == ANSWER_FILE:
            return self._on_own_line
        position = sys.maxsize

        def on_other_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal position
            if event == "line" and frame.f_lasti <= position:
                self.count += STEPS_IN_A_TURN
                if self.count > self._limit:
                    raise _Stop
            position = frame.f_lasti
            return on_other_line

        return on_other_line

    def _on_own_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.count += 1
        self.ran.add(frame.f_lineno)
        if self.count > self._limit:
            raise _Stop
        return self._on_own_line


class LineTracer(Steps):
    """Also notes the answer's variables, and the lines that overwrite an argument or draw."""

    STEPS_WATCHED = 2000
    """Later steps only repeat a loop."""

    def __init__(self, namespace: dict[str, Any], limit: int, *, may_draw: bool) -> None:
        super().__init__(namespace, limit)
        self.values: dict[str, dict[str, Any]] = {}
        """By function, its variables when it last returned."""
        self.shapes: dict[str, tuple[int, ...]] = {}
        """Of the arrays that the answer was given."""
        self.overwrites: list[int] = []
        self.drawing_line: int | None = None
        """The first line that draws. Unless it `may_draw`, the run ends there."""
        self._may_draw = may_draw
        self._passed_in: list[tuple[np.ndarray, bytes]] = []
        self._outermost: FrameType | None = None
        self._line = 0

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if str(frame.f_globals.get("__name__")).startswith(DRAWING):
            self.drawing_line = self.drawing_line or _own_line_above(frame)
            if self.drawing_line and not self._may_draw:
                raise _Stop
        return super()._on_call(frame, event, argument)

    def _on_own_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_locals is not self._namespace:
            if self.count < self.STEPS_WATCHED:
                self._watch_arguments(frame, event)
            if event == "return":
                self.values[frame.f_code.co_name] = dict(frame.f_locals)
        return super()._on_own_line(frame, event, argument)

    def _watch_arguments(self, frame: FrameType, event: str) -> None:
        if self._outermost is None:
            arrays = {n: each for n, each in frame.f_locals.items() if isinstance(each, np.ndarray)}
            self.shapes = self.shapes or {name: each.shape for name, each in arrays.items()}
            self._passed_in = [(each, each.tobytes()) for each in arrays.values()]
            self._outermost = frame
        if frame is self._outermost:
            if any(array.tobytes() != before for array, before in self._passed_in):
                self._passed_in = [(array, array.tobytes()) for array, _ in self._passed_in]
                if self._line not in self.overwrites:
                    self.overwrites.append(self._line)
            self._line = frame.f_lineno
            if event == "return":
                self._outermost = None


def _own_line_above(frame: FrameType | None) -> int | None:
    """Return the line of the answer that led to this call, unless it merely imports a library."""
    while frame and frame.f_code.co_filename != ANSWER_FILE:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return None
        frame = frame.f_back
    return frame.f_lineno if frame else None
