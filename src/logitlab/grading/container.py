"""Grading a class in one container, for a system that can't isolate: files in, results out.

The host sends pickles and reads only JSON. Nothing is mounted, and the host writes every file.
"""

import base64
import contextlib
import io
import json
import marshal
import os
import pickle
import sys
import threading
from collections.abc import Collection, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePath
from types import CodeType
from typing import IO, Any

from traitlets.config import Config

from logitlab.course.assignment import Assignment
from logitlab.course.folder import CONFIG_FILE, Course
from logitlab.course.limits import Limits
from logitlab.course.result import SubmissionResult
from logitlab.course.submission import Submission, read_submission
from logitlab.grading.grader import Graded, Grader
from logitlab.runners.course_copy import course_files
from logitlab.runners.sandbox.container import built_image, find_engine, running
from logitlab.runners.sandbox.image import build_files
from logitlab.runners.sandbox.isolation import Isolation, NoKernel, why_not_isolated
from logitlab.runners.sandbox.launch import namespace_problem
from logitlab.runners.sandbox.shared_folders import shared_folders
from logitlab.runners.sandbox.users import require_users
from logitlab.support.errors import CourseError
from logitlab.support.files import list_files, write_tree

INSIDE = ("python3", "-P", "-m", "logitlab.cli.container")
COURSE = "/course"
"""Where the container keeps its copy, which only root can read."""
SUBMISSIONS = f"{COURSE}/submissions"
# Submissions could leave things for each other in these. Shared data may be copied into /root.
COMMON_FOLDERS = ("/tmp", "/var/tmp", "/run/lock", "/root")


@contextlib.contextmanager
def open_grader(
    assignment: Assignment, isolation: Isolation, run_all: bool
) -> Iterator["Grader | ContainerGrader"]:
    """Start a grader on this system, or in a container if the system can't isolate it."""
    isolating = isolation is Isolation.FULL
    problem = why_not_isolated(assignment.course.root) if isolating else None
    with contextlib.ExitStack() as held:
        if not problem:
            try:
                grader = held.enter_context(Grader.started(assignment, isolation, run_all))
            except NoKernel:
                if not (isolating and (problem := namespace_problem())):
                    raise
        if problem:
            yield held.enter_context(ContainerGrader.started(assignment, problem, run_all))
        else:
            yield grader


class ContainerGrader:
    """The host's end."""

    def __init__(self, assignment: Assignment, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._assignment, self._requests, self._replies = assignment, requests, replies
        self.notes: list[str] = []

    @classmethod
    @contextlib.contextmanager
    def started(
        cls, assignment: Assignment, problem: str, run_all: bool
    ) -> Iterator["ContainerGrader"]:
        """Start a container, and check the reference in it. `problem` is why one is needed."""
        engine = find_engine(problem)
        with running(engine, built_image(engine, build_files(assignment)), *INSIDE) as process:
            assert process.stdin and process.stdout
            grader = cls(assignment, process.stdin, process.stdout)
            grader._send(_files_to_copy(assignment), (_packed(assignment), run_all))
            grader.notes = grader._receive()["notes"]
            yield grader

    def grade_each(self, students: Collection[str]) -> Generator[tuple[str, Graded], None, None]:
        ids = list(students)
        files = (
            (f"{SUBMISSIONS}/{number}", pickle.dumps(read_submission(self._assignment, student)))
            for number, student in enumerate(ids)
        )
        self._send(files, len(ids))
        for _ in ids:
            reply = self._receive()
            graded = {name: base64.b64decode(content) for name, content in reply["files"].items()}
            yield (
                ids[reply["number"]],
                Graded(SubmissionResult.load(json.loads(reply["result"])), graded),
            )

    def _send(self, files: Iterable[tuple[str, bytes]], request: Any) -> None:
        # If the container has ended, its last reply says why.
        with contextlib.suppress(BrokenPipeError):
            for file in files:
                pickle.dump(file, self._requests)
            pickle.dump(None, self._requests)
            pickle.dump(request, self._requests)
            self._requests.flush()

    def _receive(self) -> Any:
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            raise CourseError(
                "The container ended before its work did. If Docker or Podman is running and has "
                "memory enough, run this again to carry on."
            )
        reply = json.loads(line)
        if "error" in reply:
            raise CourseError(reply["error"])
        return reply


def serve() -> None:
    """Grade what the host sends, as the container's first process, until the input ends."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    # Nothing that a hidden test prints may get among the replies.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def reply(**fields: Any) -> None:
        print(json.dumps(fields), file=replies, flush=True)

    def end_with_input() -> None:
        os.read(requests.fileno(), 1)
        os._exit(0)

    try:
        _close_folders()
        packed, run_all = _take_request(requests)
        require_users()
        with Grader.started(pickle.loads(packed), Isolation.USER, run_all) as grader:
            reply(notes=grader.notes)
            numbers = range(_take_request(requests))
            threading.Thread(target=end_with_input, daemon=True).start()
            for number, graded in grader.grade_all(_read_submission, numbers):
                files = {name: base64.b64encode(c).decode() for name, c in graded.files.items()}
                reply(number=number, result=graded.result.dump().decode(), files=files)
    except CourseError as error:
        reply(error=str(error))
    except EOFError:
        pass
    os._exit(0)


def _read_submission(number: int) -> Submission:
    return pickle.loads(Path(SUBMISSIONS, str(number)).read_bytes())


def _close_folders() -> None:
    for folder in filter(os.path.isdir, COMMON_FOLDERS):
        os.chmod(folder, 0o711)
    # Shared memory is needed, but not its listing.
    os.chmod("/dev/shm", 0o1733)
    os.mkdir(COURSE, 0o700)
    Path(COURSE, CONFIG_FILE).touch()


def _take_request(requests: IO[bytes]) -> Any:
    """Write the files that come before the next request, and return it."""
    while file := pickle.load(requests):
        write_tree(Path("/"), {os.path.expanduser(file[0]): file[1]})
    return pickle.load(requests)


def _files_to_copy(assignment: Assignment) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path in the container, and its content."""
    for name, content in course_files(assignment).items():
        yield f"{COURSE}/{name}", content
    for written, folder in shared_folders(assignment.course).items():
        for name, path in list_files(folder).items():
            yield f"{written}/{name}", path.read_bytes()


def _course(settings: dict[str, dict[str, Any]]) -> Course:
    course = Course(Path(COURSE))
    course.config.merge(Config(settings))
    return course


def _plain_settings(config: Config) -> dict[str, dict[str, Any]]:
    """Return the settings that are plain data, apart from the layout of the course's folders."""

    def is_data(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return all(map(is_data, value))
        return isinstance(value, str | int | float | None)

    return {
        name: {key: value for key, value in section.items() if is_data(value)}
        for name, section in config.items()
        if isinstance(section, Config) and name != "CourseDirectory"
    }


def _packed(assignment: Assignment) -> bytes:
    """Pickle the assignment as it was read here, since its config may work only on the host."""
    places = {assignment.source: f"source/{assignment.name}", assignment.course.private: "private"}

    class Packer(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            match value:
                case PurePath():
                    return Path, (COURSE, moved(value))
                case Course():
                    return _course, (_plain_settings(value.config),)
                case Config():
                    return Config, ()
                case Limits():
                    return partial(Limits, **value.trait_values(config=True)), ()
                case CodeType():
                    return marshal.loads, (marshal.dumps(value),)
            return NotImplemented

    def moved(path: PurePath) -> str:
        for folder, place in places.items():
            if path.is_relative_to(folder):
                return f"{place}/{path.relative_to(folder).as_posix()}"
        return ""

    _ = assignment.released, assignment.whole_tests, assignment.digest
    Packer(content := io.BytesIO()).dump(assignment)
    return content.getvalue()
