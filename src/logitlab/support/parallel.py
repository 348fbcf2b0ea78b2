"""Sharing work out over every core."""

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Collection, Generator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any, TypeVar

from logitlab.support.errors import CourseError

Item = TypeVar("Item")
Result = TypeVar("Result")

PR_SET_PDEATHSIG = 1

_work: Callable[[Any], Any]


def in_parallel(
    work: Callable[[Item], Result], items: Collection[Item], most: int = sys.maxsize
) -> Generator[tuple[Item, Result], None, None]:
    """Yield each item with its result as it is ready, from at most `most` forked workers."""
    if sys.platform != "linux":
        yield from ((item, work(item)) for item in items)
        return
    cores, waiting = min(len(os.sched_getaffinity(0)), len(items), most) or 1, iter(items)
    running: dict[Future[Result], Item] = {}
    gc.freeze()
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _start_worker, (work,))
    try:
        while True:
            for item in islice(waiting, 4 * cores - len(running)):
                running[pool.submit(_do, item)] = item
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    except BrokenProcessPool:
        raise CourseError("A worker process was killed. Run this again to carry on.") from None
    finally:
        if running:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def _do(item: Any) -> Any:
    try:
        return _work(item)
    finally:
        # An item leaves few cycles but large ones, which the collector would let pile up.
        gc.collect()
