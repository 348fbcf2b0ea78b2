"""The container's first process: it runs the jobs on its input, and ends all when that ends."""

import contextlib
import gc
import multiprocessing
import multiprocessing.connection
import os
import pickle
import sys
import threading
import traceback
from pathlib import Path

from logitlab.course.assignment import Assignment
from logitlab.course.folder import CONFIG_FILE
from logitlab.grading.choose_runner import open_runner
from logitlab.grading.container_messages import COURSE, START, Reply, receive, send
from logitlab.runners.job import Abandoned, Job, Runner
from logitlab.runners.sandbox.isolation import Isolation
from logitlab.runners.sandbox.users import require_users
from logitlab.support.errors import CourseError
from logitlab.support.files import write_tree

# Submissions could leave things for each other here. Shared memory is needed, but not its listing.
COMMON_FOLDERS = {"/tmp": 0o711, "/var/tmp": 0o711, "/run/lock": 0o711, "/dev/shm": 0o1733}
# Shared data may be copied into it.
HOME = {"/root": 0o711}


class Server:
    def __init__(self) -> None:
        self._forking = multiprocessing.get_context("fork")
        self._jobs, self._turn = self._forking.Queue(), self._forking.Lock()
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        # Nothing that a hidden test prints may get among the replies.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def serve(self) -> None:
        try:
            assignment = self._unpack()
            require_users()
            with open_runner(assignment, Isolation.USER) as runner:
                self._reply(Reply(START, cores=self._start_workers(runner)))
                while True:
                    self._jobs.put(receive(self._requests))
        except CourseError as error:
            self._reply(Reply(START, error=str(error)))
        except EOFError:
            pass
        os._exit(0)

    def _unpack(self) -> Assignment:
        for folder, mode in (COMMON_FOLDERS | HOME).items():
            with contextlib.suppress(FileNotFoundError):
                os.chmod(folder, mode)
        os.mkdir(COURSE, 0o700)
        Path(COURSE, CONFIG_FILE).touch()
        while file := pickle.loads(receive(self._requests)):
            write_tree(Path("/"), {os.path.expanduser(file[0]): file[1]})
        return pickle.loads(receive(self._requests))

    def _start_workers(self, runner: Runner) -> int:
        gc.freeze()
        cores = len(os.sched_getaffinity(0))
        workers = [self._forking.Process(target=self._work, args=[runner]) for _ in range(cores)]
        for worker in workers:
            worker.start()

        def end_with_any_worker() -> None:
            multiprocessing.connection.wait([worker.sentinel for worker in workers])
            os._exit(1)

        threading.Thread(target=end_with_any_worker, daemon=True).start()
        return cores

    def _work(self, runner: Runner) -> None:
        while True:
            self._reply(_outcome(runner, *pickle.loads(self._jobs.get())))
            gc.collect()

    def _reply(self, reply: Reply) -> None:
        body = reply.dump()
        with self._turn:
            send(self._replies, body)


def _outcome(runner: Runner, number: int, job: Job) -> Reply:
    try:
        return Reply(number, runner.run(job))
    except CourseError as error:
        return Reply(number, error=str(error), abandoned=isinstance(error, Abandoned))
    except Exception:
        return Reply(number, error=traceback.format_exc(-1).strip())
