"""Finds a signature's final partition, which the core can run after the session."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gateway._backends import indices
from gateway._backends.copies import Copies
from gateway._backends.partitions import Partition
from gateway._backends.plan import FinalPartition
from gateway._graph import traits
from gateway._graph.flat.nodes import Flat


def _without_implied_effects(flat: Flat) -> Flat:
    """Waiting for an effect costs a node for each output, and most have run by then anyway."""
    needed = replace(flat, effects=()).needed()
    return replace(flat, effects=tuple(name for name in flat.effects if name not in needed))


def leaves_no_loop(flat: Flat, partitions: Sequence[tuple[Partition, int]]) -> bool:
    """Says whether TensorFlow is left with no loop, and with no function that could have one."""
    moved = {loop.name for partition, _ in partitions for loop in partition.loops}
    rest = [node for node in flat.nodes.values() if node.name not in moved]
    attributes = (each for node in rest for each in node.definition.attr.values())
    calls = any(each.HasField("func") or each.list.func for each in attributes)
    return not calls and not traits.has_pool_op(node.op for node in rest)


def add(
    copies: Copies,
    flat: Flat,
    partitions: Sequence[tuple[Partition, int]],
    place: int,
    vocabularies: Collection[str],
) -> FinalPartition | None:
    """Copies what comes before the last partition, or returns None if anything comes after it.

    `place` is that partition's place among the model's partitions. If partitions have loops, the
    copy has no fallback for any. It then needs neither the pool nor the cancellation hook, which is
    worth having also without a final partition.
    """
    loops = any(partition.loops for partition, _ in partitions)
    *earlier, (last, _) = partitions
    inside = {*(tensor.node for tensor in last.outputs), *(loop.name for loop in last.loops)}
    others = [tensor for tensor in flat.fetches if tensor not in last.outputs]
    effects = tuple(x for x in dict.fromkeys([*flat.effects, *last.controls]) if x not in inside)
    fed = [tensor for tensor in last.inputs if flat.nodes[tensor.node].op == "Placeholder"]
    if effects and len(fed) == len(last.inputs):
        fed.pop()  # the effects are run by a fetch
    fetched = [tensor for tensor in last.inputs if tensor not in fed]
    front = replace(flat, fetches=(*fetched, *others), effects=effects)
    if not front.needed().isdisjoint(inside):
        if not loops:
            return None
        whole = copies.add(flat, partitions=partitions, falls_back=False)
        return FinalPartition(None, (), whole, (), tuple(range(len(whole))), may_refuse=True)
    hopeful = indices.unwrapped(front, vocabularies)
    order = [*fed, *front.fetches, *last.outputs]
    return FinalPartition(
        partition=place,
        fed=tuple(map(str, fed)),
        fetches=copies.add(
            _without_implied_effects(hopeful or front), partitions=earlier, falls_back=not loops
        ),
        inputs=tuple(map(order.index, last.inputs)),
        outputs=tuple(order.index(tensor, len(last.inputs)) for tensor in flat.fetches),
        may_refuse=loops or hopeful is not None,
        ids=tuple(map(str, indices.fed(front))),
    )
