"""Terminal output in which users' text is never read as markup."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def with_progress(items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """Yield the items, showing a bar on a terminal and a line for each tenth in a log."""
    screen = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # No refreshing thread: workers are forked while this is showing.
    with Progress(
        *columns, console=screen, auto_refresh=False, transient=True, disable=not screen.is_terminal
    ) as progress:
        task = progress.add_task(doing, total=total)
        progress.refresh()
        for done, item in enumerate(items, 1):
            yield item
            progress.update(task, advance=1, refresh=True)
            if not screen.is_terminal and total >= 10 and done * 10 % total < 10:
                screen.print(f"{doing}: {done} of {total}", markup=False, highlight=False)
