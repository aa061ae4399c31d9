"""Streams JSON Lines of instances through a signature, a batch at a time."""

import contextlib
import io
import itertools
import os
import stat
import sys
from collections.abc import Callable, Generator, Iterator
from typing import IO, Any

from gateway._api.signature import Signature
from gateway._errors import GatewayError
from gateway._predict import predict, serving_json


def _instances(source: IO[bytes]) -> Generator[tuple[int, Any], None, None]:
    """Each instance, with its line number."""
    text = io.TextIOWrapper(source, encoding="utf-8-sig")
    try:
        for number in itertools.count(1):
            line = text.readline(serving_json.MAX_BYTES + 1)
            if not line:
                return
            if not line.isspace():
                yield number, serving_json.parse(line.rstrip("\n"), "An instance", number)
    except UnicodeDecodeError as error:
        raise GatewayError(
            f"The lines are not UTF-8 ({error.reason}). Save them as UTF-8."
        ) from None
    finally:
        text.detach()


@contextlib.contextmanager
def _progress(source: IO[bytes], output: IO[bytes]) -> Iterator[Callable[[int], None]]:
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


def run(signature: Signature, source: IO[bytes], output: IO[bytes], batch_size: int) -> None:
    """What was written before an error stays written."""
    done = 0
    with _progress(source, output) as show, contextlib.closing(_instances(source)) as instances:
        while batch := list(itertools.islice(instances, batch_size)):
            try:
                replies = predict.predictions(signature, [instance for _, instance in batch])
            except GatewayError as error:
                first, last = batch[0][0], batch[-1][0]
                where = (
                    f"Line {first}" if first == last else f"The batch of lines {first} to {last}"
                )
                raise GatewayError(f"{where}: {error}", error.code) from None
            output.writelines(map(serving_json.dump, replies))
            output.flush()
            done += len(batch)
            show(done)
