"""Running a student's code repeatably, with everything that it prints or raises held back."""

import contextlib
import io
import random
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .deprecations import refuse_expired
from .plots import figures_apart

MAX_PRINTED = 100_000

entropy: Any = np.random.bit_generator


class Notebook:
    """A notebook's variables as attributes. Assigning one changes the notebook."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace

    def __getattr__(self, name: str) -> Any:
        raise NameError(f"name {name!r} is not defined", name=name)


def restore(namespace: dict[str, Any], before: dict[str, Any]) -> None:
    for name in namespace.keys() - before.keys():
        del namespace[name]
    namespace.update(before)


class CappedText(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, MAX_PRINTED - self.tell())])
        return len(text)


@dataclass
class Watched:
    value: Any = None
    error: BaseException | None = None
    stdout: str = ""
    warnings: list[str] = field(default_factory=list)


def watch(action: Callable[[], Any], seed: int) -> Watched:
    watched, stdout = Watched(), CappedText()

    def note(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in watched.warnings and len(watched.warnings) < 20:
            watched.warnings.append(str(message))

    seed_generators(seed)
    with (
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(CappedText()),
        figures_apart(),
        warnings.catch_warnings(),
        np.errstate(all="warn", under="ignore"),
    ):
        # Only numerical trouble counts: a student's own warnings are theirs to print.
        warnings.simplefilter("ignore")
        refuse_expired()
        warnings.filterwarnings("always", ".* encountered in ", RuntimeWarning)
        warnings.showwarning = note
        try:
            watched.value = action()
        except (Exception, SystemExit) as error:
            watched.error = error
    watched.stdout = stdout.getvalue()
    return watched


@contextlib.contextmanager
def listening() -> Iterator[io.StringIO]:
    """Lets an example read what an answer prints, without hiding it from the student."""
    heard = CappedText()
    try:
        with contextlib.redirect_stdout(heard):
            yield heard
    finally:
        print(heard.getvalue(), end="")


def seed_generators(seed: int) -> None:
    """Fix the global generators, and the entropy that an unseeded NumPy generator starts from."""
    random.seed(seed)
    np.random.seed(seed)
    entropy.randbits = random.getrandbits


@contextlib.contextmanager
def generators_kept() -> Iterator[None]:
    """Restore the random generators afterwards, so that the student's next draw is unchanged."""
    python_state, numpy_state, randbits = random.getstate(), np.random.get_state(), entropy.randbits
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        entropy.randbits = randbits
