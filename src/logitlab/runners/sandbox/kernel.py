"""A confined Jupyter kernel, spoken to by a grader that trusts none of its messages."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import zmq
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from logitlab.course.assignment import Assignment
from logitlab.course.limits import MB, Limits
from logitlab.notebook.cells import Output, as_dict, as_text
from logitlab.notebook.outputs import Outputs
from logitlab.runners.sandbox.isolation import Isolation, NoKernel
from logitlab.runners.sandbox.kernel_setup import KernelSettings, environment_for, folders_for
from logitlab.runners.sandbox.launch import Launch, descendants, end
from logitlab.runners.sandbox.process import POLL_SECONDS, Clock, Stopped
from logitlab.runners.sandbox.shared_folders import shared_folders
from logitlab.runners.sandbox.usage import Usage
from logitlab.runners.sandbox.users import own_user

LARGEST_MESSAGE = 256 * MB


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
            self.fail(name, text or f"{name}: {as_text(content.get('evalue'))}")

    def fail(self, name: str, text: str) -> None:
        alone = Outputs()
        alone.fail(name, text.rstrip().splitlines())
        [self.error] = alone.finished()

    def outputs(self) -> list[Output]:
        return [*self.kept.finished(), *filter(None, [self.error])]

    def outputs_of_test(self) -> list[Output]:
        """With the last value as nbformat keeps it, since that can be the score."""
        if self.error or not self.value:
            return self.outputs()
        value = {"output_type": "execute_result", "data": {"text/plain": self.value}}
        return [*self.outputs()[:-1], value]


class KernelUsage(Usage):
    def members(self) -> list[int]:
        """A kernel's programs may leave its process group, but they stay below the launcher."""
        return [process.pid for process in descendants(self._group)]


class Kernel:
    def __init__(self, manager: KernelManager, process: "subprocess.Popen[bytes]") -> None:
        self._session, self._process = manager.session, process
        self._shell, self._iopub = manager.connect_shell(), manager.connect_iopub()
        self._poller = zmq.Poller()
        for channel in (self._shell, self._iopub):
            self._poller.register(channel, zmq.POLLIN)

    @classmethod
    @contextlib.contextmanager
    def started(
        cls,
        spec: KernelSpec,
        assignment: Assignment,
        isolation: Isolation,
        scratch: Path,
        folder: Path,
    ) -> Iterator["Kernel"]:
        """`scratch` is a new folder for this kernel alone. Cells run in `folder`, within it."""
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
            process = launch.start(errors)
            held.callback(end, process)
            kernel = cls(manager, process)
            if not kernel._wait_until_ready(settings.startup_timeout):
                raise NoKernel(f"The kernel {spec.display_name} didn't start. {_tail(errors)}")
            kernel._watch(scratch, limits)
            yield kernel

    def run(self, source: str, seconds: float, *, remembered: bool = True) -> Reported:
        request = self._ask(
            "execute_request",
            code=source,
            silent=False,
            store_history=remembered,
            user_expressions={},
            allow_stdin=False,
            stop_on_error=False,
        )
        reported, deadline = Reported(), self.clock() + seconds
        reply, idle = None, False
        while reply is None or not idle:
            if self.clock() > deadline:
                raise Stopped("ran past the time limit")
            if self._process.poll() is not None:
                raise Stopped("crashed or ended the kernel")
            self._usage.check_usage()
            for kind, content in self._replies_to(request, POLL_SECONDS):
                reply = content if kind == "execute_reply" else reply
                idle |= kind == "status" and content.get("execution_state") == "idle"
                reported.take(kind, content)
        if reply.get("status") != "ok":
            reported.take("error", reply)
        # After `exit()` a kernel answers, and then ends during whichever cell is next.
        if "ask_exit" in str(reply.get("payload")):
            raise Stopped("crashed or ended the kernel")
        self._usage.inspect()
        return reported

    def _wait_until_ready(self, seconds: float) -> bool:
        """Ready once it is heard on the channel for outputs, where early messages are lost."""
        deadline = time.monotonic() + seconds
        while self._process.poll() is None and time.monotonic() < deadline:
            request, kinds = self._ask("kernel_info_request"), set()
            while "kernel_info_reply" not in kinds and time.monotonic() < deadline:
                if self._process.poll() is not None:
                    return False
                kinds |= {kind for kind, _ in self._replies_to(request, POLL_SECONDS)}
            if "status" in kinds or self._iopub.poll(100):
                return True
        return False

    def _watch(self, scratch: Path, limits: Limits) -> None:
        own = descendants(self._process.pid)
        self._usage = KernelUsage(self._process.pid, scratch, limits)
        self._usage.own_processes = len(own)
        self.clock = Clock(own[-1].pid if own else self._process.pid)

    def _ask(self, kind: str, **content: Any) -> str:
        message = self._session.msg(kind, content)
        self._session.send(self._shell, message)
        return message["header"]["msg_id"]

    def _replies_to(self, request: str, seconds: float) -> Iterator[tuple[str, dict[str, Any]]]:
        for channel, _ in self._poller.poll(round(1000 * seconds)):
            try:
                _, message = self._session.recv(channel)
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                continue
            if message and as_dict(message["parent_header"]).get("msg_id") == request:
                yield message["msg_type"], as_dict(message["content"])


def _manager(spec: KernelSpec, context: "zmq.Context[Any]", scratch: Path) -> KernelManager:
    """It only writes the connection file and the command. Sockets in `scratch` need no network."""
    manager = KernelManager(context=context, connection_file=str(scratch / ".connection.json"))
    manager._kernel_spec = spec
    if sys.platform == "linux":
        manager.transport, manager.ip = "ipc", str(scratch / ".socket")
    manager.write_connection_file()
    return manager


def _tail(errors: IO[bytes]) -> str:
    errors.seek(0)
    return errors.read(MB).decode(errors="replace").strip()[-500:]
