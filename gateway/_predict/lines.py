"""Streams JSON Lines of instances through a signature, a batch at a time."""

import contextlib
import io
import itertools
from collections.abc import Generator, Iterator
from typing import IO, Any

from gateway import _log
from gateway._api.model import Model
from gateway._api.signature import Signature
from gateway._errors import GatewayError
from gateway._graph.axes import verdict
from gateway._load import rows
from gateway._load.plan import Origin
from gateway._predict import inputs, outputs, serving_json


def _instances(source: IO[bytes]) -> Generator[tuple[int, Any], None, None]:
    """Yields each instance, with its line number."""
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


def may_share_a_call(model: Model, signature: Signature) -> bool:
    """Says whether each line of a batch gets the answer that it gets alone, and warns if not."""
    found = rows.judge(Origin.of(model._plan), signature.key)
    if found != verdict.INDEPENDENT:
        _log.log(
            "WARNING",
            f'Signature "{signature.key}" runs one line at a time: {found.reason}. If you know '
            "that no line affects another, add --assume-independent-rows.",
        )
    return found == verdict.INDEPENDENT


def run(
    signature: Signature, source: IO[bytes], output: IO[bytes], batch_size: int
) -> Iterator[int]:
    """Answers the lines, and yields the number done after each batch.

    What was written before an error stays written.
    """
    done = 0
    with contextlib.closing(_instances(source)) as instances:
        while batch := list(itertools.islice(instances, batch_size)):
            try:
                given = inputs.from_rows(signature, [instance for _, instance in batch])
                replies = outputs.rows(signature(**given), len(batch), one_each=True)
            except GatewayError as error:
                first, last = batch[0][0], batch[-1][0]
                where = (
                    f"Line {first}" if first == last else f"The batch of lines {first} to {last}"
                )
                raise GatewayError(f"{where}: {error}", error.code) from None
            output.writelines(map(serving_json.dump, replies))
            output.flush()
            done += len(batch)
            yield done
