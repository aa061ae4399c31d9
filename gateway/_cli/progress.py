"""Shows the progress of a long command on standard error."""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from typing import IO

import click


def of_steps() -> Callable[[str], None]:
    """Returns a function that prints a step with the time so far, for a terminal or a log."""
    start = time.monotonic()
    return lambda step: click.echo(f"{time.monotonic() - start:4.0f} s  {step}", err=True)


@contextlib.contextmanager
def of_lines(source: IO[bytes], output: IO[bytes]) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the number of instances done. It draws only on a terminal."""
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
