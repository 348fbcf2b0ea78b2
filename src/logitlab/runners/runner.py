"""Running a job in one of the two ways: a fork of a warm process, or a Jupyter kernel."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from logitlab.course.assignment import Assignment
from logitlab.runners.job import Job, Run
from logitlab.runners.sandbox.isolation import Isolation, why_not_isolated
from logitlab.runners.sandbox.launch import namespace_problem

if TYPE_CHECKING:
    from logitlab.runners.rerun import Rerunner
    from logitlab.runners.sandbox.pool import WarmPool


@dataclass
class Runner:
    assignment: Assignment
    isolation: Isolation
    base: Path
    """Holds each run's folder, which a worker that is killed couldn't remove."""
    pool: "WarmPool | None"
    _rerunner: "Rerunner | None" = None

    def can_fork(self, notebook: str) -> bool:
        return self.pool is not None and self.assignment.masters[notebook].is_python

    def rerunner(self, job: Job) -> "Rerunner | None":
        """Return this process's `Rerunner`, unless the job needs a kernel, which has no forks."""
        if not (self.pool and self.can_fork(job.notebook)) or job.in_kernel:
            return None
        # Imported here, as a fork needs Linux and a kernel's libraries are slow to load.
        from logitlab.runners.rerun import Rerunner

        self._rerunner = self._rerunner or Rerunner(self.assignment, self.pool)
        return self._rerunner

    def run(self, job: Job) -> Run:
        if rerunner := self.rerunner(job):
            return rerunner.run_once(job)
        from logitlab.runners.kernel import KernelExecution

        return KernelExecution(self.assignment, job, self.isolation, self.base, self.pool).execute()


@contextlib.contextmanager
def open_runner(assignment: Assignment, isolation: Isolation) -> Iterator[Runner]:
    """Start a runner on this system, which must offer that isolation."""
    with contextlib.ExitStack() as held:
        folder = tempfile.TemporaryDirectory(prefix="logitlab-", ignore_cleanup_errors=True)
        base, pool = Path(held.enter_context(folder)).resolve(), None
        if isolation is Isolation.USER:
            base.chmod(0o711)
        if sys.platform == "linux" and any(each.is_python for each in assignment.masters.values()):
            from logitlab.runners.sandbox.pool import WarmPool

            pool = held.enter_context(WarmPool.started(assignment, isolation, base))
        yield Runner(assignment, isolation, base, pool)


def best_isolation() -> Isolation:
    """Return the isolation for the course's own code, which is worth no container."""
    problem = why_not_isolated(Path.cwd()) or namespace_problem()
    return Isolation.NONE if problem else Isolation.FULL
