"""Finds a signature's final partition, which the core can run after the session."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gateway._backends import indices
from gateway._backends.copies import Copies
from gateway._backends.partitions import Partition
from gateway._backends.plan import FinalPartition
from gateway._graph.flat.nodes import Flat


def _without_implied_effects(flat: Flat) -> Flat:
    """Waiting for an effect costs a node for each output, and most have run by then anyway."""
    needed = replace(flat, effects=()).needed()
    return replace(flat, effects=tuple(name for name in flat.effects if name not in needed))


def add(
    copies: Copies,
    flat: Flat,
    partitions: Sequence[tuple[Partition, int]],
    place: int,
    vocabularies: Collection[str],
) -> FinalPartition | None:
    """Copies what comes before the last partition, or returns None if anything comes after it.

    `place` is that partition's place among the model's partitions.
    """
    *earlier, (last, _) = partitions
    others = [tensor for tensor in flat.fetches if tensor not in last.outputs]
    effects = tuple(dict.fromkeys([*flat.effects, *last.controls]))
    fed = [tensor for tensor in last.inputs if flat.nodes[tensor.node].op == "Placeholder"]
    if effects and len(fed) == len(last.inputs):
        fed.pop()  # the effects are run by a fetch
    fetched = [tensor for tensor in last.inputs if tensor not in fed]
    front = replace(flat, fetches=(*fetched, *others), effects=effects)
    if not front.needed().isdisjoint(tensor.node for tensor in last.outputs):
        return None
    hopeful = indices.unwrapped(front, vocabularies)
    order = [*fed, *front.fetches, *last.outputs]
    return FinalPartition(
        partition=place,
        fed=tuple(map(str, fed)),
        fetches=copies.add(_without_implied_effects(hopeful or front), partitions=earlier),
        inputs=tuple(map(order.index, last.inputs)),
        outputs=tuple(order.index(tensor, len(last.inputs)) for tensor in flat.fetches),
        may_refuse=hopeful is not None,
    )
