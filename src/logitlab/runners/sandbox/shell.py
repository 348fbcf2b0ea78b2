"""An IPython shell that keeps a cell's outputs, capped as they are written."""

import contextlib
import io
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from logitlab.checks.crashes import explain_crash
from logitlab.notebook.outputs import NO_SHELL, Outputs
from logitlab.runners.sandbox.assert_values import AssertRecorder
from logitlab.runners.sandbox.figures import FigureFormatter


def _refuse_command(*_: Any) -> int:
    print(NO_SHELL)
    return 1


class Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, shell: "Shell", name: str) -> None:
        self._shell, self._name = shell, name

    def write(self, text: str) -> int:
        self._shell.kept.write(self._name, text)
        if self._name == "stderr" and sys._getframe(1).f_code.co_filename in self._shell.given:
            self._shell.complaint += text[:1000]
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
        shell = Shell.instance()
        shell.kept.show(format_dict, md_dict)
        shell.value = format_dict.get("text/plain", "")[:100]


class Shell(InteractiveShell):
    display_formatter: FigureFormatter
    kept = Outputs()
    given: set[str] = set()
    """The file names of the course's own cells."""
    value = complaint = ""
    """The running cell's last value, and what the course's own code has written to stderr."""
    _asserts = AssertRecorder()
    _details: dict[str, Any] = {}
    """What is known of the running cell's exception, besides its traceback."""
    _running_given = False
    _failure: Outputs | None = None

    @classmethod
    def start(cls, settings: Path) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        # A quarter larger than the default, and far quicker to write.
        png = {"bbox_inches": "tight", "pil_kwargs": {"compress_level": 3}}
        config.InlineBackend.print_figure_kwargs = png
        os.system = _refuse_command  # type: ignore[assignment]
        return cls.instance(
            config=config,
            ipython_dir=str(settings),
            display_pub_class=Publisher,
            displayhook_class=LastValue,
        )

    def init_display_formatter(self) -> None:
        self.display_formatter = FigureFormatter(parent=self)
        self.configurables.append(self.display_formatter)  # type: ignore[arg-type]

    def outputs_of_test(self, source: str) -> list[dict[str, Any]]:
        """Return a test's outputs with its error or last value at the end, past any cap."""
        self.ast_transformers.append(self._asserts)
        outputs = [each for each in self.outputs_of(source, True) if "traceback" not in each]
        self.ast_transformers.remove(self._asserts)
        if self.complaint and not self._failure:
            # nbgrader documents this as a way for a test to fail.
            self._fail("AssertionError", [self.complaint.strip()])
            self._details = {"message": self.complaint}
        if self._failure:
            return outputs + [each | self._details for each in self._failure.finished()]
        value = {"output_type": "execute_result", "data": {"text/plain": self.value}}
        return [*outputs[:-1], value] if self.value else outputs

    def outputs_of(self, source: str, given: bool) -> list[dict[str, Any]]:
        self.kept, self._failure, self._running_given = Outputs(), None, given
        self.value, self.complaint, self._details = "", "", {}
        with (
            contextlib.redirect_stdout(Stream(self, "stdout")),
            contextlib.redirect_stderr(Stream(self, "stderr")),
        ):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            result = self.run_cell(source, store_history=True)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        # IPython reports a few errors, such as an unknown magic, without a traceback.
        if (error := result.error_before_exec or result.error_in_exec) and not self._failure:
            self._fail(type(error).__name__, [f"{type(error).__name__}: {error}"])
        # It holds a failed cell's frames, and with them whatever memory that cell ran out of.
        self.last_execution_result = None
        self._asserts.forget()
        return self.kept.finished()

    async def run_ast_nodes(self, nodelist: Any, cell_name: str, *args: Any, **kwargs: Any) -> Any:
        if self._running_given:
            self.given.add(cell_name)
        return await super().run_ast_nodes(nodelist, cell_name, *args, **kwargs)

    def _fail(self, name: str, lines: list[str]) -> None:
        self._failure = Outputs()
        for outputs in (self.kept, self._failure):
            outputs.fail(name, lines)

    def showtraceback(self, *_: Any, **__: Any) -> None:
        # Only the student's own frames: the others show paths on the grading machine.
        _kind, error, trace = sys.exc_info()
        frames = traceback.extract_tb(trace)
        own = [frame for frame in frames if frame.filename.startswith("<ipython")]
        lines = [f"In {frame.name}, line {frame.lineno}: {frame.line}" for frame in own[-10:]]
        lines.append("".join(traceback.format_exception_only(error)).rstrip())
        self._fail(type(error).__name__, lines)
        self._details = {
            "line": own[0].lineno if own else None,
            "message": lines[-1].partition(": ")[2][:2000],
            "advice": explain_crash(error) if error else "",
            "values": self._asserts.values_behind(error),
        }

    showsyntaxerror = showindentationerror = showtraceback

    def _tee(self, channel: str) -> Any:
        # IPython would keep a second, uncapped copy of every output.
        return contextlib.nullcontext()

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        # IPython would lay out a second, slow traceback for a history that is never read.
        return {}

    def getoutput(self, *_: Any, **__: Any) -> None:
        _refuse_command()

    system = getoutput

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def ask_exit(self) -> None:
        raise SystemExit
