"""Counting the lines that a notebook's code runs, so that a limit falls at the same place on any
machine and under any load."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from .crashes import blamed_line

ANSWER_FILE = "<answer>"
ENDLESS = 1_000_000


def crash_line(error: BaseException) -> int | None:
    return blamed_line(error, lambda frame: frame.f_code.co_filename == ANSWER_FILE)


class Endless(Exception):
    """The code passed its limit."""


class _Stop(BaseException):
    """Passes through the student's own `except Exception`."""


class Steps:
    def __init__(self, namespace: dict[str, Any], limit: int) -> None:
        self._namespace, self._limit = namespace, limit
        self.count = 0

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
        return self._on_step if frame.f_globals is self._namespace else None

    def _on_step(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.count += 1
        if self.count > self._limit:
            raise _Stop
        return self._on_step


class Witness(Steps):
    """Also notes what the answer's own code does."""

    ATTENTION = 2000
    """Later steps only repeat a loop."""

    def __init__(self, namespace: dict[str, Any], limit: int) -> None:
        super().__init__(namespace, limit)
        self.ran: set[int] = set()
        self.values: dict[str, dict[str, Any]] = {}
        self.overwrites: list[int] = []
        self._passed_in: list[tuple[np.ndarray, bytes]] = []
        self._outermost: FrameType | None = None
        self._line = 0

    def _on_step(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename == ANSWER_FILE:
            self.ran.add(frame.f_lineno)
            if self.count < self.ATTENTION and frame.f_locals is not self._namespace:
                self._watch_arguments(frame, event)
            if event == "return":
                self.values[frame.f_code.co_name] = dict(frame.f_locals)
        return super()._on_step(frame, event, argument)

    def _watch_arguments(self, frame: FrameType, event: str) -> None:
        if self._outermost is None:
            arrays = (each for each in frame.f_locals.values() if isinstance(each, np.ndarray))
            self._outermost, self._passed_in = frame, [(each, each.tobytes()) for each in arrays]
        if frame is self._outermost:
            if any(array.tobytes() != before for array, before in self._passed_in):
                self._passed_in = [(array, array.tobytes()) for array, _ in self._passed_in]
                self.overwrites += [self._line] * (self._line not in self.overwrites)
            self._line = frame.f_lineno
            if event == "return":
                self._outermost = None
