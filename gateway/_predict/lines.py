"""Streams JSON Lines of instances through a signature, a batch at a time."""

import asyncio
import contextlib
import enum
import io
import itertools
from collections.abc import Generator, Iterator
from typing import IO, Any, TypeAlias

from gateway import _log
from gateway._api.model import Model
from gateway._api.signature import Signature
from gateway._errors import GatewayError
from gateway._graph.axes import verdict
from gateway._load import rows
from gateway._load.plan import Origin
from gateway._predict import inputs, outputs, serving_json

_Batch: TypeAlias = list[tuple[int, Any]]


def read(source: IO[bytes]) -> Generator[tuple[int, Any], None, None]:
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


class Joining(enum.Enum):
    """Says how the lines of a batch are called, so that each gets the answer that it gets alone."""

    TOGETHER = enum.auto()
    """They are one call."""
    QUEUED = enum.auto()
    """Each is an async call, for the model's batching to join. Their lengths may then differ."""
    ALONE = enum.auto()


def joining_of(model: Model, signature: Signature) -> Joining:
    """Warns if the lines must run one at a time."""
    found = rows.judge(Origin.of(model._plan), signature.key)
    dense = (spec.shape or () for spec in signature.inputs.values() if spec.kind == "dense")
    varies = bool(found.paddings) or any(None in shape[1:] for shape in dense)
    is_shown = found.independence is not verdict.Independence.NOT_SHOWN
    # Only OpenVINO skips padding.
    if is_shown and varies and "openvino" in model.status().backends[signature.key]:
        return Joining.QUEUED
    if found == verdict.INDEPENDENT:
        return Joining.TOGETHER
    _log.log(
        "WARNING",
        f'Signature "{signature.key}" runs one line at a time: {found.reason}. If you know '
        "that no line affects another, add --assume-independent-rows.",
    )
    return Joining.ALONE


@contextlib.contextmanager
def _blaming(batch: _Batch) -> Iterator[None]:
    try:
        yield
    except GatewayError as error:
        first, last = batch[0][0], batch[-1][0]
        where = f"Line {first}" if first == last else f"The batch of lines {first} to {last}"
        raise GatewayError(f"{where}: {error}", error.code) from None


def _together(signature: Signature, batch: _Batch) -> Iterator[Any]:
    with _blaming(batch):
        given = inputs.from_rows(signature, [instance for _, instance in batch])
        yield from outputs.rows(signature(**given), len(batch), one_each=True)


def _queued(signature: Signature, batch: _Batch) -> Iterator[Any]:
    async def answer(line: tuple[int, Any]) -> Any:
        with _blaming([line]):
            result = await signature.call_async(**inputs.from_rows(signature, [line[1]]))
            (reply,) = outputs.rows(result, 1, one_each=True)
        return reply

    async def answer_all() -> list[Any]:
        return await asyncio.gather(*map(answer, batch), return_exceptions=True)

    for reply in asyncio.run(answer_all()):
        if isinstance(reply, BaseException):
            raise reply
        yield reply


def run(
    signature: Signature,
    source: IO[bytes],
    output: IO[bytes],
    batch_size: int,
    joining: Joining = Joining.TOGETHER,
) -> Iterator[int]:
    """Answers the lines, and yields the number done after each batch.

    What was written before an error stays written.
    """
    done, size = 0, 1 if joining is Joining.ALONE else batch_size
    answer = _queued if joining is Joining.QUEUED else _together
    with contextlib.closing(read(source)) as instances:
        while batch := list(itertools.islice(instances, size)):
            output.writelines(map(serving_json.dump, answer(signature, batch)))
            output.flush()
            done += len(batch)
            yield done
