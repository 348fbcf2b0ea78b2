"""Terminal output in which users' text is never read as markup."""

import math
import sys
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def with_progress(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """Yield the items, with the time left: as a bar on a terminal, or at each tenth in a log."""
    screen = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # No refreshing thread: workers are forked while this is showing.
    with Progress(
        *columns,
        console=screen,
        auto_refresh=False,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=math.inf,
        disable=not screen.is_terminal,
    ) as progress:
        task = progress.add_task(doing, total=total)
        progress.refresh()
        for done, item in enumerate(items, 1):
            yield item
            progress.update(task, advance=1, refresh=True)
            if not screen.is_terminal and total >= 10 and done * 10 % total < 10:
                left = timedelta(seconds=progress.tasks[0].time_remaining or 0)
                line = f"{doing}: {done} of {total}" + (f", about {left} left" if left else "")
                screen.print(line, markup=False, highlight=False)
