"""Shows the progress of a long command on standard error."""

import contextlib
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress

_LINE_SECONDS = 5


def of_steps() -> Callable[[str], None]:
    """Returns a function that prints a step with the time so far, for a terminal or a log."""
    start = time.monotonic()
    return lambda step: click.echo(f"{time.monotonic() - start:4.0f} s  {step}", err=True)


class Fetches:
    """Shows each fetch from a store: as a bar on a terminal, and else as a line now and then."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._next_line = 0.0

    def __call__(self, label: str, done: int, total: int | None) -> None:
        if sys.stderr.isatty():
            self._draw(label, done, total)
        elif done == total or time.monotonic() >= self._next_line:
            from rich.filesize import decimal

            size = f" of {decimal(total)}" if total else ""
            click.echo(f"Fetching {label}: {decimal(done)}{size}", err=True)
            self._next_line = 0 if done == total else time.monotonic() + _LINE_SECONDS

    def _draw(self, label: str, done: int, total: int | None) -> None:
        from rich import progress
        from rich.console import Console

        if self._bar is None:
            name = progress.TextColumn("{task.description}", markup=False)
            columns = (
                progress.BarColumn(),
                progress.DownloadColumn(),
                progress.TimeRemainingColumn(),
            )
            self._bar = progress.Progress(
                name, *columns, console=Console(stderr=True), redirect_stdout=False
            )
            self._bar.add_task(f"Fetching {label}", total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        if done == total:
            self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None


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
