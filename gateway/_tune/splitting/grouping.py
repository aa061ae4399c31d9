"""Gathers the nodes that the backend may run into as few partitions as their order allows."""

import graphlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gateway._backends.openvino.ops import HEAVY
from gateway._backends.openvino.support import Verdicts
from gateway._backends.settings import Kept
from gateway._graph.flat.nodes import Flat, Tensor

MAX_PARTITIONS = 32
_LIGHT = "there is too little work around it"


@dataclass(frozen=True)
class Edges:
    """Names the tensors that enter and leave one partition."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]


def _levels(flat: Flat, free: Collection[str], members: Collection[str]) -> dict[str, int]:
    """Numbers the first partition for each node. A path through TensorFlow starts the next.

    A free node gets a level only if it depends on a member, whose level it then has.
    """
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for name, node in flat.nodes.items():
        parents = () if node.is_constant else node.parents
        first[name] = max((first[parent] for parent in parents), default=1)
        last[name] = max((last[parent] for parent in parents), default=0)
        if name in members:
            last[name] = first[name]
        elif name not in free:
            first[name] = last[name] + 1
    return {name: last[name] for name in flat.nodes if name in members or name in free}


def _with_heavy_ops(flat: Flat, levels: Mapping[str, int]) -> set[str]:
    """Finds the nodes that are joined, within their level, to a heavy op."""
    neighbours = defaultdict(list)
    for name, level in levels.items():
        for parent in flat.nodes[name].parents:
            if level and levels.get(parent) == level:
                neighbours[name].append(parent)
                neighbours[parent].append(name)
    found: set[str] = set()
    pending = [name for name, level in levels.items() if level and flat.nodes[name].op in HEAVY]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += neighbours[name]
    return found


def _light_and_early(flat: Flat, verdicts: Verdicts) -> set[str]:
    """Finds the nodes before any heavy op that TensorFlow needs, if only for their shapes."""
    late: set[str] = set()
    for name, node in flat.nodes.items():
        if node.op in HEAVY or not late.isdisjoint(node.parents):
            late.add(name)
    held = tuple(Tensor(name) for name in verdicts.reasons if name not in late)
    return {node.name for node in flat.between((), held)}


def _partitions(flat: Flat, verdicts: Verdicts) -> dict[str, int]:
    """Maps each member to its partition."""
    members = flat.nodes.keys() - verdicts.reasons.keys() - verdicts.free
    # TensorFlow may make a relative position bias from the shape of the embeddings.
    choices = members, members - _light_and_early(flat, verdicts)
    found = (_grouped(flat, verdicts, each) for each in choices)
    return min(found, key=lambda each: (len(set(each.values())), -len(each)))


def _grouped(flat: Flat, verdicts: Verdicts, members: set[str]) -> dict[str, int]:
    while True:
        levels = _levels(flat, verdicts.free, members)
        heavy = Counter(levels[n] for n in levels if n in members and flat.nodes[n].op in HEAVY)
        chosen = dict(heavy.most_common(MAX_PARTITIONS))
        kept = {n for n in members & _with_heavy_ops(flat, levels) if levels[n] in chosen}
        if kept == members:
            return {name: level for name, level in levels.items() if name in members}
        members = kept  # without the others, two partitions may become one


def _needs(flat: Flat, free: Collection[str], tensors: Iterable[Tensor]) -> list[Tensor]:
    """Replaces each free tensor with the tensors whose shapes it follows from."""
    seen: dict[Tensor, None] = {}
    pending = list(tensors)[::-1]
    while pending:
        if (tensor := pending.pop()) not in seen:
            seen[tensor], node = None, flat.nodes[tensor.node]
            pending += node.inputs if node.name in free and not node.is_constant else ()
    return [tensor for tensor in seen if tensor.node not in free]


def _kept(flat: Flat, verdicts: Verdicts, partitions: Collection[str]) -> tuple[Kept, ...]:
    """Counts the nodes that do work on TensorFlow, with those that had to stay there first."""
    counts = Counter(
        (node.op, verdicts.reasons.get(name, _LIGHT))
        for name, node in flat.nodes.items()
        if not (name in partitions or name in verdicts.free or node.is_shared or node.is_constant)
        and node.op not in ("Identity", "NoOp")
    )
    found = (Kept(op, count, reason) for (op, reason), count in counts.items())
    return tuple(sorted(found, key=lambda each: (each.reason == _LIGHT, each.reason, each.op)))


def _in_order(flat: Flat, edges: Sequence[Edges]) -> list[Edges]:
    """Puts each partition after those that it needs."""
    makers = {tensor.node: each for each in edges for tensor in each.outputs}

    def needed(own: Edges) -> list[Edges]:
        before = replace(flat, fetches=own.inputs, effects=()).needed()
        return [each for name, each in makers.items() if name in before and each != own]

    return list(graphlib.TopologicalSorter({each: needed(each) for each in edges}).static_order())


def split(
    flat: Flat, verdicts: Verdicts, loops: Sequence[Edges]
) -> tuple[list[Edges], tuple[Kept, ...]]:
    """Returns the partitions, with the `loops`, and says why the rest stays on TensorFlow."""
    partitions = _partitions(flat, verdicts)
    taken: dict[int, list[Tensor]] = defaultdict(list, {0: list(flat.fetches)})  # 0 is TensorFlow
    for name, node in flat.nodes.items():
        if name not in verdicts.free:
            taken[partitions.get(name, 0)] += node.inputs
    # If TensorFlow needs only a tensor's shape, as an assertion may, it is given only that.
    whole = set(taken[0])
    shapes = {
        name: partitions[node.inputs[0].node]
        for name, node in flat.nodes.items()
        if node.op == "Shape" and name in verdicts.free and flat.declared_shape(node.inputs[0])
        if node.inputs[0].node in partitions and node.inputs[0] not in whole
    }
    free = {side: verdicts.free if side else verdicts.free - shapes.keys() for side in taken}
    partitions |= shapes
    inputs = {
        side: [t for t in _needs(flat, free[side], tensors) if partitions.get(t.node, 0) != side]
        for side, tensors in taken.items()
    }
    crossing = dict.fromkeys(tensor for tensors in inputs.values() for tensor in tensors)
    edges = [
        Edges(tuple(inputs[side]), tuple(t for t in crossing if partitions.get(t.node) == side))
        for side in sorted(set(partitions.values()))
    ]
    looping = (n.name for each in loops for n in flat.between(set(each.inputs), each.outputs))
    kept = _kept(flat, verdicts, {*partitions, *looping})
    return _in_order(flat, [*edges, *loops]) if loops else edges, kept
