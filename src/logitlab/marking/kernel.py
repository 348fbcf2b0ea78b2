"""Hidden tests in an ordinary kernel: the same marks as the runner's, without its secrecy."""

import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import Any

from IPython.display import display

from logitlab.checks.lineage import cells_run
from logitlab.checks.watch import restore
from logitlab.course.secrets import Secrets
from logitlab.marking import probes
from logitlab.marking.attempt import OpenSession
from logitlab.marking.judge import Judge
from logitlab.marking.student import Student
from logitlab.marking.vetting import StudentCode
from logitlab.notebook.hidden_part import checked_in, comparing
from logitlab.notebook.master import Test, read_masters
from logitlab.support.errors import CourseError

VERDICT_KEY = "logitlab_verdict"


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
            restore(namespace, before)

    return open_session


def mark(test: str | Callable[[Student], None], *more: str, **tolerances: float) -> float:
    """Run a hidden test on the exercise that its own cell checks, and return the score.

    The test is one or more calls to compare with the reference's, or a function that awards
    criteria. A function may be followed by the id of the answer that it marks.
    """
    namespace = sys._getframe(1).f_globals
    if isinstance(test, str):
        hidden, answer = comparing([test, *more], tolerances, "mark"), ""
    else:
        hidden, answer = test.__code__, "".join(more)
    name = answer or next(iter(checked_in(namespace["In"][-1])))
    judge = _judge(name)
    source = import_module(f"{judge.master.lab}.examples").checker.source(name, namespace)
    judge.read_visible_checks(in_process(namespace))
    code = StudentCode(source, cells_run(namespace))
    verdict = judge.verdict(_saved_test(judge, name, hidden), code, in_process(namespace))
    verdict.details.clear()
    lines = [f"{'✓' if c.met else '✗'} {c.name} ({c.points:g})" for c in verdict.criteria]
    shown = "\n".join([*lines, verdict.reason]).strip()
    display({"text/plain": shown}, metadata={VERDICT_KEY: asdict(verdict)}, raw=True)
    if callable(test) and not answer:
        # A decorator shows no value, and nbgrader reads part marks from one.
        sys.displayhook(verdict.score)
    return verdict.score


def _saved_test(judge: Judge, answer: str, code: CodeType) -> Test:
    """Return the master's test, with its code as it now stands in the open notebook."""
    tests = [test for test in judge.master.tests if test.answer == answer and test.code]
    if not tests:
        raise CourseError(f"{judge.master.path.name} has no test of {answer}. Save the notebook.")

    def likeness(test: Test) -> int:
        assert test.code
        ours, theirs = (
            {*each.co_names, *(c for c in each.co_consts if isinstance(c, str | tuple))}
            for each in (code, test.code)
        )
        return -len(ours ^ theirs)

    return replace(max(tests, key=likeness), code=code)


def _judge(answer: str) -> Judge:
    here = Path.cwd()
    for root in here.parents:
        source = root / "source" / here.name
        if (root / "private").is_dir() and source.is_dir():
            saved = tuple(path.stat().st_mtime_ns for path in sorted(source.glob("*.ipynb")))
            for judge in _judges(source, root / "private", saved):
                if answer in judge.master.answers:
                    return judge
            raise CourseError(f"No saved notebook in {source} has an answer cell {answer!r}.")
    raise CourseError(f"No folder above {here} holds private/ and source/{here.name}.")


@cache
def _judges(source: Path, private: Path, _saved_at: tuple[int, ...]) -> list[Judge]:
    masters = read_masters(source, _delimiters(private.parent))
    return [Judge(master, Secrets.read(source, private)) for master in masters]


def _delimiters(root: Path) -> Any:
    """Return the course's settings only if they change a delimiter, as they are slow to load."""
    file = root / "nbgrader_config.py"
    if file.is_file() and b"_delimeter" in file.read_bytes():
        return import_module("logitlab.course.folder").Course(root).config
    return None
