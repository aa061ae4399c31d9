"""Shows the progress of a long command, where standard error is a terminal."""

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import IO, TypeVar

_T = TypeVar("_T")


def track(items: list[_T], title: str) -> Iterable[_T]:
    """Yields the items, under a bar that goes when they are done."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        return items
    return progress.track(items, title, console=console, transient=True)


@contextlib.contextmanager
def of_lines(source: IO[bytes], output: IO[bytes]) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the number of instances done."""
    if not sys.stderr.isatty() or output.isatty():  # predictions on a terminal show progress
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    status = os.fstat(source.fileno())
    size = status.st_size if stat.S_ISREG(status.st_mode) else None
    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("0 instances", total=size)
        yield lambda done: bar.update(
            task, description=f"{done:,} instances", completed=source.tell() if size else 0
        )
