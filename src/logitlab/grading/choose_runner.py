"""Choosing the runner that this system allows and this assignment needs."""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Collection, Generator, Iterator
from pathlib import Path
from typing import TypeVar

from logitlab.course.assignment import Assignment
from logitlab.grading.plain_runner import PlainRunner
from logitlab.runners.job import Runner
from logitlab.runners.sandbox.isolation import Isolation, NoKernel, why_not_isolated
from logitlab.runners.sandbox.launch import namespace_problem
from logitlab.support.errors import CourseError
from logitlab.support.parallel import in_parallel

Item = TypeVar("Item")
Result = TypeVar("Result")


def best_isolation() -> Isolation:
    """For running the course's own code, which is safe anywhere and is worth no container."""
    problem = why_not_isolated(Path.cwd()) or namespace_problem()
    return Isolation.NONE if problem else Isolation.FULL


@contextlib.contextmanager
def open_runner(assignment: Assignment, isolation: Isolation) -> Iterator[Runner]:
    built = any(name.endswith("/checks.pyz") for name in assignment.support)
    if not (built or assignment.is_plain):
        raise CourseError(f"{assignment.name} isn't built yet. Run `logitlab build` first.")
    isolating = isolation is Isolation.FULL
    with contextlib.ExitStack() as held:
        if not (problem := isolating and why_not_isolated(assignment.course.root)):
            try:
                runner = _on_this_system(assignment, isolation, held)
            except NoKernel:
                if not (problem := isolating and namespace_problem()):
                    raise
                held.close()
        if problem:
            from logitlab.grading.container_runner import ContainerRunner

            runner = held.enter_context(ContainerRunner.started(assignment, problem))
        yield runner


def share_out(
    runner: Runner, work: Callable[[Item], Result], items: Collection[Item]
) -> Generator[tuple[Item, Result], None, None]:
    """Do work that calls `runner` on every core: in forked workers, unless it has its own way."""
    return getattr(runner, "in_parallel", in_parallel)(work, items)


def _on_this_system(
    assignment: Assignment, isolation: Isolation, held: contextlib.ExitStack
) -> Runner:
    if sys.platform != "linux":
        from logitlab.runners.kernel import KernelRunner

        return KernelRunner(assignment)
    from logitlab.runners.fork import ForkRunner

    fast = None
    if any(master.is_python for master in assignment.masters.values()):
        fast = held.enter_context(ForkRunner.started(assignment, isolation))
    if fast and not assignment.is_plain:
        return fast
    folder = tempfile.TemporaryDirectory(prefix="logitlab-", ignore_cleanup_errors=True)
    base = Path(held.enter_context(folder))
    base.chmod(0o711)
    return PlainRunner(assignment, fast, isolation, base)
