"""Progress bars, on standard error so that standard output stays data."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from multiprocessing import parent_process
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")
_CONSOLE = Console(stderr=True)


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left; yield `advance(steps=1)`. Silent without a terminal."""
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=_CONSOLE,
        transient=True,
        redirect_stdout=False,
        disable=not _CONSOLE.is_terminal
        or parent_process() is not None,  # a worker's would overdraw
    ) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps=1: bar.advance(task, steps)


def track(items: Collection[T], description: str) -> Iterator[T]:
    """Iterate over `items` behind a bar."""
    with progress(description, len(items)) as advance:
        for item in items:
            yield item
            advance()
