"""Reads the rows of a file of samples."""

import contextlib
import hashlib
import heapq
import io
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gateway._api.signature import Signature
from gateway._api.values import Array
from gateway._errors import GatewayError
from gateway._graph.specs import TensorSpec
from gateway._predict import inputs, lines
from gateway._tf import records
from gateway._tune import examples

_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Row:
    """Holds one sample."""

    number: int
    """This is the number of its line or record."""
    arrays: Mapping[str, Array]
    """These are its dense inputs of numbers, which take far less memory than lists."""
    rest: Mapping[str, Any]
    """These are its other inputs, as in a JSON instance."""

    @property
    def shapes(self) -> list[tuple[str, tuple[int, ...]]]:
        return sorted((name, array.shape) for name, array in self.arrays.items())

    @property
    def size(self) -> int:
        return sum(array.size for array in self.arrays.values()) + len(repr(self.rest))

    def digest(self) -> bytes:
        found = hashlib.blake2b(
            repr((self.shapes, sorted(self.rest.items()))).encode(), digest_size=16
        )
        for name in sorted(self.arrays):
            found.update(self.arrays[name].tobytes())
        return found.digest()


def _shaped(spec: TensorSpec, values: list[Any]) -> Any:
    """A tf.Example's feature is a flat list."""
    shape = spec.shape[1:] if spec.shape and spec.kind == "dense" else (None,)
    try:
        return np.array(values, object).reshape([size or -1 for size in shape]).tolist()
    except ValueError:
        raise GatewayError(
            f'Feature "{spec.name}" has {len(values)} values, which do not make one row of the '
            f"input {spec}. Give the samples as JSON Lines."
        ) from None


def _of_example(signature: Signature, record: bytes) -> dict[str, Any]:
    features, specs = examples.features_of(record), signature.inputs
    if absent := [x for x, spec in specs.items() if x not in features and not spec.optional]:
        raise GatewayError(
            f'It is no tf.Example with the feature "{absent[0]}". Signature "{signature.key}" '
            f"needs one for each of its inputs: {', '.join(specs)}."
        )
    return {x: _shaped(spec, features[x][1]) for x, spec in specs.items() if x in features}


def of_instance(signature: Signature, number: int, instance: Any, *, parses: bool) -> Row:
    """Bytes are a tf.Example. Unless the signature `parses` those, its features are the inputs."""
    if isinstance(instance, bytes) and not parses:
        instance = _of_example(signature, instance)
    arrays, rest = {}, dict(inputs.by_name(signature.key, signature.inputs, instance))
    for name, spec in signature.inputs.items():
        if name in rest and spec.kind == "dense" and spec.dtype != "string":
            # What is left in `rest` is refused by the call, in its own words.
            with contextlib.suppress(ValueError, OverflowError), np.errstate(over="ignore"):
                if (array := np.asarray(rest[name])).dtype.kind in "biuf" and array.size:
                    is_narrow = spec.dtype == "float32" and array.dtype.kind != "b"
                    arrays[name] = array.astype(np.float32) if is_narrow else array
                    del rest[name]
    return Row(number, arrays, rest)


def unit_of(file: io.BufferedReader) -> str:
    """Says what the file's entries are called."""
    return "record" if records.is_start(file.peek()) else "line"


def entries(file: io.BufferedReader) -> Generator[tuple[int, Any], None, None]:
    """Yields each tf.Example or instance, with its number."""
    if unit_of(file) == "record":
        yield from enumerate(records.of_stream(file), 1)
    elif file.peek().startswith(_GZIP):
        raise GatewayError("The file is compressed. Unpack it first, with gunzip.")
    else:
        yield from lines.read(file)


def drawn(rows: Iterator[Row], most: int) -> list[Row]:
    """Returns different rows, in an order that is random but depends only on their content."""
    seen = set[bytes]()

    def different() -> Iterator[tuple[bytes, Row]]:
        for row in rows:
            if (digest := row.digest()) not in seen:
                seen.add(digest)
                yield digest, row

    return [row for _, row in heapq.nsmallest(most, different())]
