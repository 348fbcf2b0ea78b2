"""An IPython shell that keeps a cell's outputs, capped as they are written."""

import contextlib
import io
import sys
import traceback
from pathlib import Path
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from logitlab.notebook.outputs import Outputs


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, shell: "Shell", name: str) -> None:
        self._shell, self._name = shell, name

    def write(self, text: str) -> int:
        self._shell.kept.write(self._name, text)
        return len(text)


class Publisher(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, *_: Any, **__: Any) -> None:
        Shell.instance().kept.show(data, metadata)

    def clear_output(self, wait: bool = False) -> None:
        Shell.instance().kept = Outputs()


class LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def finish_displayhook(self) -> None:
        self._is_active = False

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        Shell.instance().kept.show(format_dict, md_dict)


class Shell(InteractiveShell):
    kept = Outputs()

    @classmethod
    def start(cls, settings: Path) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        return cls.instance(
            config=config,
            ipython_dir=str(settings),
            display_pub_class=Publisher,
            displayhook_class=LastValue,
        )

    def outputs_of(self, source: str) -> list[dict[str, Any]]:
        self.kept = Outputs()
        with (
            contextlib.redirect_stdout(Stream(self, "stdout")),
            contextlib.redirect_stderr(Stream(self, "stderr")),
        ):
            self.run_cell(source, store_history=True)
        # It holds a failed cell's frames, and with them whatever memory that cell ran out of.
        self.last_execution_result = None
        return self.kept.finished()

    def showtraceback(self, *_: Any, **__: Any) -> None:
        # Only the student's own frames: the others show paths on the grading machine.
        _kind, error, trace = sys.exc_info()
        frames = traceback.extract_tb(trace)
        own = [frame for frame in frames if frame.filename.startswith("<ipython")][-10:]
        lines = [f"In {frame.name}, line {frame.lineno}: {frame.line}" for frame in own]
        lines.append("".join(traceback.format_exception_only(error)).rstrip())
        self.kept.fail(type(error).__name__, lines)

    showsyntaxerror = showindentationerror = showtraceback

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        # IPython would lay out a second, slow traceback for a history that is never read.
        return {}

    def getoutput(self, *_: Any, **__: Any) -> None:
        print("Shell commands aren't run during grading.")

    system = getoutput

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def ask_exit(self) -> None:
        raise SystemExit
