"""Hidden tests in an ordinary kernel: the same marks as the runner's, without its secrecy."""

import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from IPython.display import display

from logitlab.course.secrets import Secrets
from logitlab.marking import probes
from logitlab.marking.student import Student
from logitlab.marking.verdict import Judge, OpenSession
from logitlab.notebook.master import read_masters
from logitlab.support.errors import CourseError

VERDICT_KEY = "logitlab_verdict"

_passed: dict[tuple[str, CodeType], bool] = {}


class InProcess:
    stopped = ""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace

    def probe(
        self, code: CodeType, inputs: tuple[Any, ...], seed: int, lasting: bool
    ) -> dict[str, Any]:
        return probes.execute(self.namespace, code, copy.deepcopy(inputs), seed, lasting)


def in_process(namespace: dict[str, Any]) -> OpenSession:
    @contextmanager
    def open_session(*, fresh: bool = False) -> Iterator[InProcess]:
        before = dict(namespace)
        try:
            yield InProcess(namespace)
        finally:
            probes.restore(namespace, before)

    return open_session


def mark(test: Callable[[Student], None], answer: str) -> float:
    """Run a hidden test on the answer cell with this grade id, and return its score."""
    open_session = in_process(sys._getframe(1).f_globals)
    failed = {name for (name, _), passed in _passed.items() if not passed}
    verdict = _judge(answer).verdict(test.__code__, answer, open_session, failed)
    _passed[answer, test.__code__] = verdict.passed
    verdict.details.clear()
    lines = [f"{'✓' if c.met else '✗'} {c.name} ({c.points:g})" for c in verdict.criteria]
    display({"text/plain": "\n".join(lines)}, metadata={VERDICT_KEY: asdict(verdict)}, raw=True)
    return verdict.score


@cache
def _judge(answer: str) -> Judge:
    here = Path.cwd()
    for root in here.parents:
        source = root / "source" / here.name
        if (root / "private").is_dir() and source.is_dir():
            for master in read_masters(source):
                if answer in master.answers:
                    return Judge(master, Secrets.read(source, root / "private"))
            raise CourseError(f"No saved notebook in {source} has an answer cell {answer!r}.")
    raise CourseError(f"No folder above {here} holds private/ and source/{here.name}.")
