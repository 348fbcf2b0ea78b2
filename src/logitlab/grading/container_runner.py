"""Running and marking in one container, for a system that can't isolate. The rest stays here."""

import contextlib
import itertools
import pickle
import subprocess
import threading
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from logitlab.course.assignment import Assignment
from logitlab.grading.container_messages import COURSE, START, Reply, packed, receive, send
from logitlab.runners.course_copy import course_files
from logitlab.runners.job import Job, Run
from logitlab.runners.sandbox.container import built_image, find_engine, running
from logitlab.runners.sandbox.image import build_files
from logitlab.runners.sandbox.shared_folders import shared_folders
from logitlab.support.errors import CourseError
from logitlab.support.files import list_files

Item = TypeVar("Item")
Result = TypeVar("Result")

INSIDE = ("python3", "-P", "-m", "logitlab.cli.container")


class Gone(BaseException):
    """The container has ended. No handler for one submission's failure may take this for one."""


class ContainerRunner:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._requests, self._replies = process.stdin, process.stdout
        self._numbers = itertools.count()
        self._arrived: dict[int, Reply] = {}
        self._gone = False
        self._cores = 1
        self._turn = threading.Condition(threading.RLock())
        """Only one thread grades at a time. It gives way while it waits for the container."""

    @classmethod
    @contextlib.contextmanager
    def started(cls, assignment: Assignment, problem: str) -> Iterator["ContainerRunner"]:
        engine = find_engine(problem)
        image = built_image(engine, build_files(assignment))
        with running(engine, image, *INSIDE) as process:
            runner = cls(process)
            try:
                runner._begin(assignment)
                yield runner
            except Gone:
                raise CourseError(
                    f"The container ended before its work did. If {engine} is running and has "
                    "memory enough, run this again to carry on."
                ) from None

    def run(self, job: Job) -> Run:
        with self._turn:
            number = next(self._numbers)
            self._send(pickle.dumps((number, job)))
            return self._reply(number).result()

    def in_parallel(
        self, work: Callable[[Item], Result], items: Collection[Item]
    ) -> Generator[tuple[Item, Result], None, None]:
        """Results as they are ready. Threads keep the container busy, as not every host forks."""

        def do(item: Item) -> Result:
            with self._turn:
                if self._gone:
                    raise Gone
                return work(item)

        # While one thread works here, others have a job waiting for each core.
        threads, waiting = 2 * self._cores, iter(items)
        running: dict[Future[Result], Item] = {}
        with ThreadPoolExecutor(threads) as pool:
            try:
                while True:
                    for item in itertools.islice(waiting, 2 * threads - len(running)):
                        running[pool.submit(do, item)] = item
                    if not running:
                        return
                    # Windows delivers Ctrl-C only between waits.
                    for future in wait(running, 1, FIRST_COMPLETED).done:
                        yield running.pop(future), future.result()
            finally:
                if running:
                    self._give_up()

    def _begin(self, assignment: Assignment) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        for file in _files_to_copy(assignment):
            self._send(pickle.dumps(file))
        self._send(pickle.dumps(None))
        self._send(packed(assignment))
        with self._turn:
            first = self._reply(START)
        if first.error:
            raise CourseError(first.error)
        self._cores = first.cores

    def _send(self, body: bytes) -> None:
        try:
            send(self._requests, body)
        except OSError:
            raise Gone from None

    def _reply(self, number: int) -> Reply:
        while not self._turn.wait_for(lambda: self._gone or number in self._arrived, 1):
            pass
        if number not in self._arrived:
            raise Gone
        return self._arrived.pop(number)

    def _listen(self) -> None:
        try:
            with self._replies, contextlib.suppress(EOFError):
                while True:
                    reply = Reply.load(receive(self._replies))
                    with self._turn:
                        self._arrived[reply.number] = reply
                        self._turn.notify_all()
        finally:
            self._give_up()

    def _give_up(self) -> None:
        with self._turn:
            self._gone = True
            self._turn.notify_all()


def _files_to_copy(assignment: Assignment) -> Iterator[tuple[str, bytes]]:
    """Each one's path in the container, and its content."""
    for name, content in course_files(assignment).items():
        yield f"{COURSE}/{name}", content
    for written, folder in shared_folders(assignment.course).items():
        for name, path in list_files(folder).items():
            yield f"{written}/{name}", path.read_bytes()
