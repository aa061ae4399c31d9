"""Joins samples into calls as a caller would, and takes TensorFlow's answers to them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gateway._api.signature import Signature
from gateway._api.values import Array
from gateway._errors import GatewayError
from gateway._graph.specs import TensorSpec
from gateway._load.tuned import calls
from gateway._load.tuned.calls import Answer
from gateway._load.tuned.extending import Loaded
from gateway._predict import inputs
from gateway._tune import inventing
from gateway._tune.precision.rows import Row
from gateway._tune.requests import Request, as_array


class Batch(NamedTuple):
    """Holds one call of samples, and TensorFlow's answer."""

    request: Request
    numbers: tuple[int, ...]
    answer: Answer

    def rows_of(self, answer: Answer, spec: TensorSpec) -> list[Array]:
        """Of a ragged or sparse output it takes the values. Such a batch has one row."""
        array, count = as_array(answer[spec.name][spec.kind == "sparse"]), len(self.numbers)
        has_rows = spec.kind == "dense" and array.shape[:1] == (count,)
        return [array[row, ...] if has_rows else array for row in range(count)]


def _padded(arrays: Sequence[Array]) -> Array:
    """Pads with zeros, as a caller of a text model does."""
    shape = np.max([each.shape for each in arrays], 0).astype(int)
    made = np.zeros((len(arrays), *shape), np.result_type(*{each.dtype for each in arrays}))
    for at, array in enumerate(arrays):
        made[at : at + 1][(slice(None), *map(slice, array.shape))] = array
    return made


def row_counts(requests: Sequence[Request]) -> set[int]:
    shapes = (parts[0][1] for each in requests for _, parts in list(each.call.inputs.values())[:1])
    return {shape[0] for shape in shapes if shape and shape[0]}


class Caller:
    """Makes calls of rows to one signature of the untuned model."""

    def __init__(
        self, signature: Signature, loaded: Loaded, changed: Sequence[TensorSpec], unit: str
    ) -> None:
        self._signature, self._loaded, self._unit = signature, loaded, unit
        firsts = (spec.shape[0] for spec in signature.inputs.values() if spec.shape)
        self._fixed = max(filter(None, firsts), default=0)
        self._is_alone = any(spec.kind != "dense" for spec in changed)
        # An output for each position would be judged on its padding too.
        self._pads = all(spec.shape and None not in spec.shape[1:] for spec in changed)

    def request(self, rows: Sequence[Row]) -> Request:
        """Repeats the rows if the batch is fixed. It works after the model has been closed too."""
        signature, rows = self._signature, self._filled(rows)
        given = inputs.from_rows(signature, [row.rest for row in rows])
        given |= {name: _padded([row.arrays[name] for row in rows]) for name in rows[0].arrays}
        label = f"{len(rows)} samples" if rows[1:] else "one sample"
        return Request(label, signature.key, given)

    def _filled(self, rows: Sequence[Row]) -> list[Row]:
        return [rows[at % len(rows)] for at in range(self._fixed or len(rows))]

    def _answered(self, rows: Sequence[Row]) -> Batch:
        request = self.request(rows)
        answer = calls.answer(self._loaded.ref, self._loaded.plan, request.call)
        request = replace(request, inputs=inputs.as_arrays(self._signature, dict(request.inputs)))
        return Batch(request, tuple(row.number for row in self._filled(rows)), answer)

    def _together_or_alone(self, rows: Sequence[Row]) -> list[Batch]:
        try:
            return [self._answered(rows)]
        except GatewayError as error:
            if len(rows) == 1:
                raise GatewayError(
                    f"{self._unit.title()} {rows[0].number}: {error}", error.code
                ) from None
        return [batch for row in rows for batch in self._together_or_alone([row])]

    def _kind(self, row: Row) -> list[tuple[str, Any]]:
        """Rows of one kind differ only in sizes that may be padded."""

        def sizes(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
            stated = self._signature.inputs[name].shape or ()
            is_open = (
                self._pads and stated[at + 1 : at + 2] == (None,) for at in range(len(shape))
            )
            return tuple(-1 if pads else size for size, pads in zip(shape, is_open, strict=True))

        return [(name, sizes(name, shape)) for name, shape in row.shapes]

    def batches(self, rows: Sequence[Row], counts: Sequence[int]) -> Iterator[Batch]:
        """Takes those numbers of rows in turn, as far as the rows and the signature allow."""
        turns = itertools.cycle([self._fixed or 1] if self._fixed or self._is_alone else counts)
        for _, alike in itertools.groupby(sorted(rows, key=self._kind), self._kind):
            while some := list(itertools.islice(alike, next(turns))):
                yield from self._together_or_alone(some)

    def as_requests(self, rows: Sequence[Row]) -> list[Request]:
        """Returns a call of one row of the usual size and, if the rows can be joined, a batch."""
        usual = sorted(rows, key=lambda row: row.size)[len(rows) // 2]
        count = inventing.batch_size(usual.size)
        many = self.batches(list(itertools.islice(itertools.cycle(rows), count)), [count])
        largest = max(many, key=lambda each: len(each.numbers))
        return [each.request for each in (*self.batches([usual], [1]), largest)]
