"""Docker or Podman: finding one, building the image, and running one container of it."""

import contextlib
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

from logitlab.support.errors import CourseError
from logitlab.support.files import digest_tree, write_tree

ENGINES = ("podman", "docker")
IMAGE = "localhost/logitlab-grader"
# Enough for root inside to give each submission to a user, to measure it and to clear it away.
CAPABILITIES = ("SETUID", "SETGID", "CHOWN", "FOWNER", "DAC_OVERRIDE", "KILL", "SYS_PTRACE")
RUN_OPTIONS = (
    *("--rm", "--interactive", "--network=none", "--log-driver=none", "--pull=never"),
    *("--security-opt=no-new-privileges", "--cap-drop=ALL"),
    *("--stop-signal=SIGKILL", "--sig-proxy=false"),
    *(f"--cap-add={name}" for name in CAPABILITIES),
)
SECONDS_TO_ANSWER, SECONDS_TO_END = 60, 5


def find_engine(problem: str) -> str:
    """Return the container engine that works here. `problem` is why one is needed."""
    installed = [name for name in ENGINES if shutil.which(name)]
    for engine in installed:
        # Unlike --version, this fails if only the client is there.
        if _succeeds(engine, "version"):
            return engine
    remedy = (
        f"{installed[0]} is installed, but `{installed[0]} version` fails. Start it"
        if installed
        else "Install Docker (docker.com) or Podman (podman.io), start it"
    )
    raise CourseError(
        f"This system can't isolate students' code by itself: {problem}. {remedy} and run this "
        "again: logitlab then grades in a container. Or pass --no-isolation, to let that code "
        "run with your rights."
    )


def built_image(engine: str, files: Mapping[str, bytes]) -> str:
    """Build the image that these files make, unless it is there, and return its name."""
    image = f"{IMAGE}:{digest_tree(files)[:16]}"
    if _succeeds(engine, "image", "inspect", image):
        return image
    _say(f"Building the image to grade in, with {engine}. The first time takes a few minutes.")
    last_lines: deque[str] = deque(maxlen=5)
    with tempfile.TemporaryDirectory() as folder:
        write_tree(Path(folder), files)
        with subprocess.Popen(
            [engine, "build", "--force-rm", "--tag", image, "--file", "Containerfile", "."],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as build:
            for line in filter(None, map(str.strip, build.stdout or ())):
                last_lines.append(line[:300])
                if "already satisfied" not in line:
                    _say(f"  {line[:110]}")
    if build.returncode:
        advice = "It needs the internet. c.Container's settings choose what goes into it."
        raise CourseError("\n  ".join([f"The image couldn't be built. {advice}", *last_lines]))
    return image


@contextlib.contextmanager
def running(engine: str, image: str, *command: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a container with nothing mounted. `command` must end when its input does."""
    name = f"logitlab-{secrets.token_hex(8)}"
    process = subprocess.Popen(
        [engine, "run", f"--name={name}", *RUN_OPTIONS, "--entrypoint=", image, *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        assert process.stdin
        with contextlib.suppress(OSError):
            process.stdin.close()
        try:
            process.wait(SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            _succeeds(engine, "rm", "--force", name)
            process.kill()
            process.wait()


def _succeeds(*command: str) -> bool:
    try:
        return not subprocess.run(
            command, capture_output=True, timeout=SECONDS_TO_ANSWER
        ).returncode
    except subprocess.TimeoutExpired:
        return False


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
