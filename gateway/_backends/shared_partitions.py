"""Splits a signature around a partition that skips padding, so that calls can share its runs."""

from collections.abc import Sequence
from dataclasses import replace

from gateway._backends.copies import Copies
from gateway._backends.partitions import Partition
from gateway._backends.plan import SharedPartition
from gateway._graph.flat.nodes import Flat


def fits(partition: Partition) -> bool:
    """A shape that it gives would be that of all the calls together."""
    ops = {partition.flat.nodes[tensor.node].op for tensor in partition.outputs}
    return partition.cut.packing is not None and "Shape" not in ops


def add(
    copies: Copies, flat: Flat, partitions: Sequence[tuple[Partition, int]], index: int, place: int
) -> SharedPartition:
    """Copies what comes before one of the partitions, and what comes after it.

    `place` is that partition's place among the model's partitions.
    """
    shared, _ = partitions[index]
    later = {tensor.node for tensor in shared.outputs}
    for node in flat.nodes.values():
        if not later.isdisjoint(node.parents):
            later.add(node.name)
    effects = dict.fromkeys([*flat.effects, *shared.controls])
    before = replace(
        flat, fetches=shared.inputs, effects=tuple(name for name in effects if name not in later)
    )
    after = replace(flat, effects=tuple(name for name in effects if name in later))
    fed = {tensor: copies.add_placeholder(flat, tensor) for tensor in shared.outputs}
    others = [*partitions[:index], *partitions[index + 1 :]]
    return SharedPartition(
        partition=place,
        inputs=copies.add(before, partitions=partitions[:index]),
        outputs=tuple(fed.values()),
        fetches=copies.add(after, partitions=others, fed=fed),
    )
