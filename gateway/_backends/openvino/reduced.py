"""Stores partitions at reduced precision, as OpenVINO's own graphs, and plans them at load.

The file is a TFRecord. Each graph has three records: a `Header` in JSON, its weights, and its XML
forms in MessagePack. A graph is complete, so a later release needs none of this one's rewrites to
run it. The settings' format version covers the file.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import google_crc32c
import msgspec

from gateway._backends import GRAPHS_FILE
from gateway._backends.backend import Target
from gateway._backends.openvino.backend import OpenVino, properties_for
from gateway._backends.partitions import Partition
from gateway._backends.plan import Packing, PartitionInput, PartitionPlan
from gateway._backends.settings import Cut, Precision, Settings
from gateway._errors import GatewayError, StatusCode
from gateway._tf import kernel_caches, records
from gateway._tf.arguments import Part

GROUP_SIZE = "DYNAMIC_QUANTIZATION_GROUP_SIZE"
"""This property says how many values of one token share a scale. With 0, they stay in float32."""
_KERNELS = 2
"""Its kernel cache is this many times as large as in float32, since a shape needs more kernels."""


class Header(msgspec.Struct, frozen=True):
    """Describes one stored graph."""

    precision: Precision
    checksums: dict[str, int]
    """By the `name_of` each partition that it runs, this has the `checksum` of the variables."""
    inputs: tuple[tuple[PartitionInput, ...], ...]
    """These are listed for each form. The first takes any size, and the others have fixed ones."""
    packing: Packing | None
    group: int
    """OpenVINO's `GROUP_SIZE` has this value."""
    tolerance: float
    """This is how much its outputs may differ through its own rounding."""


class Graph(NamedTuple):
    """Holds one stored graph."""

    header: Header
    weights: bytes
    forms: list[bytes]


def name_of(cut: Cut) -> str:
    return " ".join((*(each.tensor for each in cut.inputs), "->", *cut.outputs))


def checksum(partition: Partition, variables: Mapping[str, Part]) -> int:
    value = 0
    for name in sorted(set(partition.variables)):
        value = google_crc32c.extend(value, bytes(variables[name][2]))
    return value


def write(folder: Path, graphs: Iterable[Graph]) -> None:
    parts = ((msgspec.json.encode(a), b, msgspec.msgpack.encode(c)) for a, b, c in graphs)
    records.write(folder / GRAPHS_FILE, itertools.chain.from_iterable(parts))


def read(folder: Path) -> Iterator[Graph]:
    found = records.read(folder / GRAPHS_FILE)
    for header, weights, forms in zip(found, found, found, strict=True):
        yield Graph(
            msgspec.json.decode(header, type=Header),
            weights,
            msgspec.msgpack.decode(forms, type=list[bytes]),
        )


class Stored(OpenVino):
    """Runs partitions from the graphs of one precision, and those that have none in float32."""

    def __init__(self, graphs: Iterable[Graph]) -> None:
        self._graphs = {name: graph for graph in graphs for name in graph.header.checksums}

    def plan(
        self, partition: Partition, variables: Mapping[str, Part], target: Target
    ) -> PartitionPlan:
        if (name := name_of(partition.cut)) not in self._graphs:
            return super().plan(partition, variables, target)
        header, weights, forms = self._graphs[name]
        if header.checksums[name] != checksum(partition, variables):
            raise GatewayError(
                "Its variables have changed since it was tuned.", StatusCode.FAILED_PRECONDITION
            )
        caches = kernel_caches.for_openvino(partition.cut.ops, _KERNELS)
        own = properties_for(partition, target) | caches | {GROUP_SIZE: str(header.group)}
        properties = tuple(own.items())
        outputs, tolerance = partition.output_types, header.tolerance
        plan, *fixed = (
            PartitionPlan("openvino", inputs, outputs, form, weights, tolerance, properties)
            for inputs, form in zip(header.inputs, forms, strict=True)
        )
        packing = header.packing and replace(header.packing, rounds=True)
        return replace(plan, fixed=tuple(fixed), packing=packing)


def backends(folder: Path, settings: Settings) -> dict[Precision, Stored]:
    """Returns one for each of the settings' reduced precisions."""
    try:
        graphs = list(read(folder)) if settings.precisions else []
    except (GatewayError, OSError, ValueError):
        graphs = []
    found = {}
    for precision, stated in settings.precisions.items():
        own = [graph for graph in graphs if graph.header.precision == precision]
        if len(own) != stated.graphs:
            raise GatewayError(f"{GRAPHS_FILE} is missing or damaged.", StatusCode.DATA_LOSS)
        found[precision] = Stored(own)
    return found
