"""A confined Jupyter kernel, spoken to by a grader that trusts none of its messages."""

import contextlib
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from queue import Empty
from typing import IO, Any

import zmq
from jupyter_client.blocking import BlockingKernelClient
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB, Limits
from logitlab.notebook.cells import Output, as_dict, as_text
from logitlab.notebook.outputs import ANSI_COLOUR, Outputs
from logitlab.runners.sandbox.isolation import Isolation, NoKernel
from logitlab.runners.sandbox.kernel_setup import KernelSettings, environment_for, folders_for
from logitlab.runners.sandbox.launch import ForkedLauncher, Launch, Launcher, descendants, end
from logitlab.runners.sandbox.process import POLL_SECONDS, TOO_SLOW, Clock, Process, Stopped
from logitlab.runners.sandbox.shared_folders import shared_folders
from logitlab.runners.sandbox.usage import Usage
from logitlab.runners.sandbox.users import own_user

LARGEST_MESSAGE = 256 * MB
TOP_LINE = re.compile(r"^Cell In ?\[\d*\], line (\d+)", re.MULTILINE)
ENDED = "crashed or ended the kernel"


class Reported:
    """One cell's outputs, capped as they arrive. No cap hides its error or its last value."""

    def __init__(self) -> None:
        self.kept = Outputs()
        self.error: Output | None = None
        self.value = ""
        self.stderr = ""
        self.metadata: dict[str, Any] = {}
        """Of all that it displayed."""

    def take(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "stream":
            stream = "stderr" if content.get("name") == "stderr" else "stdout"
            self.kept.write(stream, text := as_text(content.get("text")))
            if stream == "stderr":
                self.stderr = (self.stderr + text[:1000])[:1000]
        elif kind in ("display_data", "execute_result"):
            self.kept.show(content.get("data"), content.get("metadata"))
            self.metadata = as_dict(content.get("metadata")) or self.metadata
            if kind == "execute_result":
                self.value = as_text(as_dict(content.get("data")).get("text/plain"))[:100]
        elif kind == "clear_output":
            self.kept = Outputs()
        elif kind == "error" and not self.error:
            name, lines = as_text(content.get("ename")), content.get("traceback")
            text = "\n".join(map(as_text, lines)) if isinstance(lines, list) else ""
            message = as_text(content.get("evalue"))
            self.fail(name, text or f"{name}: {message}", message)

    def fail(self, name: str, text: str, message: str = "") -> None:
        alone = Outputs()
        alone.fail(name, text.rstrip().splitlines())
        [self.error] = alone.finished()
        line = TOP_LINE.search(ANSI_COLOUR.sub("", text))
        self._details = {"line": line and int(line[1]), "message": message[:2000]}

    def outputs(self) -> list[Output]:
        return [*self.kept.finished(), *filter(None, [self.error])]

    def outputs_of_test(self) -> list[Output]:
        """Return the outputs with the last value as nbformat keeps it, as it can be a score."""
        if self.error:
            return [*self.kept.finished(), self.error | self._details]
        if not self.value:
            return self.outputs()
        value = {"output_type": "execute_result", "data": {"text/plain": self.value}}
        return [*self.outputs()[:-1], value]


class KernelUsage(Usage):
    def members(self) -> list[int]:
        """Return the processes below the launcher, as programs may leave its group."""
        return [process.pid for process in descendants(self._group)]


class Kernel:
    def __init__(self, manager: KernelManager, process: Launcher) -> None:
        self._process = process
        self._client = BlockingKernelClient(context=manager.context, session=manager.session)
        self._client.load_connection_info(manager.get_connection_info())

    @classmethod
    @contextlib.contextmanager
    def started(
        cls,
        spec: KernelSpec,
        assignment: Assignment,
        isolation: Isolation,
        scratch: Path,
        folder: Path,
        warm: Process | None,
    ) -> Iterator["Kernel"]:
        """Start a kernel that can write only in `scratch`. Cells run in `folder`, within it.

        `warm` is a process that a kernel of this very Python can be forked from.
        """
        limits, settings = assignment.limits, KernelSettings.of(assignment.course.config)
        with contextlib.ExitStack() as held:
            context = zmq.Context()
            held.callback(context.destroy, linger=0)
            context.setsockopt(zmq.MAXMSGSIZE, LARGEST_MESSAGE)
            context.setsockopt(zmq.RECONNECT_IVL, 10)
            manager = _manager(spec, context, scratch)
            readable = [*folders_for(spec), *shared_folders(assignment.course).values()]
            launch = Launch(
                manager.format_kernel_cmd(settings.extra_arguments),
                isolation,
                scratch,
                folder,
                environment_for(spec, isolation, scratch, readable),
                readable,
                assignment.course.confidential(),
                limits.memory_mb * MB,
                limits.file_mb * MB,
                limits.processes,
            )
            held.enter_context(own_user(scratch, isolation))
            errors = held.enter_context(tempfile.TemporaryFile())
            process = ForkedLauncher(warm, launch, errors) if warm else launch.start(errors)
            held.callback(end, process)
            kernel = cls(manager, process)
            try:
                kernel._wait_until_ready(settings.startup_timeout)
            except Stopped:
                cause = _tail(errors)
                raise NoKernel(f"The kernel {spec.display_name} didn't start. {cause}") from None
            kernel._watch(scratch, limits)
            yield kernel

    def run(self, source: str, seconds: float, *, remembered: bool = True) -> Reported:
        client, reported, deadline = self._client, Reported(), self.clock() + seconds

        def check() -> None:
            if self.clock() > deadline:
                raise Stopped(TOO_SLOW)
            self._usage.check_usage()

        request = client.execute(
            source, store_history=remembered, allow_stdin=False, stop_on_error=False
        )
        for kind, content in self._replies(client.iopub_channel, request, check):
            reported.take(kind, content)
            if content.get("execution_state") == "idle":
                break
        _, reply = next(self._replies(client.shell_channel, request, check))
        if reply.get("status") != "ok":
            reported.take("error", reply)
        # After `exit()` a kernel answers, and then ends during whichever cell is next.
        if "ask_exit" in str(reply.get("payload")):
            raise Stopped(ENDED)
        self._usage.inspect()
        return reported

    def _wait_until_ready(self, seconds: float) -> None:
        """Wait until the kernel is heard on the channel for outputs, which loses early ones."""
        client, deadline = self._client, time.monotonic() + seconds

        def check() -> None:
            if time.monotonic() > deadline:
                raise Stopped(TOO_SLOW)

        # The client's own wait_for_ready would idle for 0.2 s, and can't see our process end.
        while not client.iopub_channel.socket.poll(20):
            next(self._replies(client.shell_channel, client.kernel_info(), check))

    def _watch(self, scratch: Path, limits: Limits) -> None:
        own = descendants(self._process.pid)
        self._usage = KernelUsage(self._process.pid, scratch, limits)
        self._usage.own_processes = len(own)
        self.clock = Clock(own[-1].pid if own else self._process.pid)

    def _replies(
        self, channel: Any, request: str, check: Callable[[], None]
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the kind and content of each answer to a request. `check` may raise `Stopped`."""
        while self._process.poll() is None:
            check()
            try:
                message = channel.get_msg(POLL_SECONDS)
            except (Empty, ValueError, TypeError, LookupError, AttributeError, RecursionError):
                continue
            if as_dict(message["parent_header"]).get("msg_id") == request:
                yield message["msg_type"], as_dict(message["content"])
        raise Stopped(ENDED)


def _manager(spec: KernelSpec, context: "zmq.Context[Any]", scratch: Path) -> KernelManager:
    """Write a connection file whose sockets are in `scratch`, and so need no network."""
    manager = KernelManager(context=context, connection_file=str(scratch / ".connection.json"))
    manager._kernel_spec = spec
    if sys.platform == "linux":
        manager.transport, manager.ip = "ipc", str(scratch / ".socket")
    manager.write_connection_file()
    return manager


def _tail(errors: IO[bytes]) -> str:
    errors.seek(0)
    return errors.read(MB).decode(errors="replace").strip()[-500:]
