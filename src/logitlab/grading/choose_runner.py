"""Choosing the runner that this system allows."""

import contextlib
import sys

from logitlab.course.assignment import Assignment
from logitlab.grading.job import Runner
from logitlab.sandbox.isolation import Isolation, why_not_isolated
from logitlab.support.errors import CourseError


def best_isolation() -> Isolation:
    """For running the course's own code, which is safe anywhere."""
    return Isolation.NONE if why_not_isolated() else Isolation.FULL


def open_runner(
    assignment: Assignment, isolation: Isolation
) -> contextlib.AbstractContextManager[Runner]:
    if assignment.lab and not any(n.endswith("/checks/__init__.py") for n in assignment.support):
        raise CourseError(f"{assignment.name} isn't built yet. Run `logitlab build` first.")
    if isolation is Isolation.FULL and (reason := why_not_isolated()):
        raise CourseError(
            f"This system can't isolate students' code: {reason}. Grade on Linux, in a virtual "
            "machine or in WSL 2. Or pass --no-isolation, to let that code run with your rights."
        )
    if sys.platform != "linux":
        from logitlab.grading.kernel_runner import KernelRunner

        return contextlib.nullcontext(KernelRunner(assignment))
    from logitlab.grading.runner import ForkRunner

    return ForkRunner.started(assignment, isolation)
