"""Finds the masks among a partition's inputs, by which it can skip padding."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gateway._api.values import Array
from gateway._backends.partitions import Partition
from gateway._backends.settings import Mask, Packing
from gateway._backends.skipping import packing, unread
from gateway._graph.flat.nodes import Flat, Tensor
from gateway._graph.positions.ranges import MODERATE
from gateway._tf import dtypes
from gateway._tf.arguments import Part
from gateway._tune.padded import HEADROOM

_LEAST_WORK = 1 << 16
"""With fewer multiplications for each token, filling the bins would cost more than it saves."""
_MOST_MASKS = 16
_SOURCES = ("Decode", "Parse", "Placeholder", "StringToNumber")


def _takes_floats(flat: Flat, tensor: Tensor) -> bool:
    """Otherwise its values come from the model's own tables."""
    sources = (node for node in flat.between((), [tensor]) if node.op.startswith(_SOURCES))
    types = {dtypes.of(each.dtype).name for node in sources for each in node.outputs}
    return any("float" in name for name in types)


def _limit(flat: Flat, tensor: Tensor, values: Sequence[Array]) -> float:
    largest = max(float(np.abs(v[np.isfinite(v)], dtype=float).max(initial=0)) for v in values)
    if not _takes_floats(flat, tensor):
        return max(MODERATE.high, HEADROOM * largest)
    return float(f"{1.06 * HEADROOM * largest:.1e}")  # two digits reveal nothing of the request


def _candidates(partition: Partition, seen: Sequence[Sequence[Array]]) -> Iterator[Mask]:
    """Yields the inputs that have a 0 or a 1 for each position. The first is seldom padding."""
    for place, (stated, values) in enumerate(zip(partition.cut.inputs, seen, strict=True)):
        if sum(size != 1 for size in stated.shape[1:]) != 1 or values[0].dtype.kind not in "bf":
            continue
        if np.mean([np.isin(each, (0, 1)).mean() for each in values if each.size] or 0) > 0.5:
            firsts = np.concatenate(
                [each.reshape(len(each), -1)[:, 0] for each in values if each.size]
            )
            likely: tuple[Mask, Mask] = Mask(place, 0), Mask(place, 1)
            yield likely[bool(firsts.mean() < 0.5)]


def find(
    partition: Partition, variables: Mapping[str, Part], seen: Sequence[Sequence[Array]]
) -> tuple[Packing | None, str]:
    """Returns how to skip padding, or else why not if it has masks. `seen` is listed by input."""
    masks = list(itertools.islice(_candidates(partition, seen), _MOST_MASKS))
    if not masks:
        return None, ""
    limits = tuple(map(_limit, itertools.repeat(partition.flat), partition.inputs, seen))
    narrowed = unread.skip(partition, variables)

    def obstacle(some: Sequence[Mask]) -> str:
        try:
            _, planned = packing.pack(narrowed, variables, Packing(tuple(some), limits))
        except ValueError as error:
            return str(error)
        return "there is too little work for each token" * (planned.token_work < _LEAST_WORK)

    # An input of zeros and ones need not be a mask, and then would not agree with those that are.
    lengths = {mask: max(partition.cut.inputs[mask.input].shape[1:], key=abs) for mask in masks}
    for length in dict.fromkeys(lengths.values()):
        chosen = [mask for mask in masks if lengths[mask] == length]
        if why := obstacle(chosen):
            continue
        for mask in list(chosen):
            if (others := [each for each in chosen if each != mask]) and not obstacle(others):
                chosen = others
        return Packing(tuple(chosen), limits), ""
    return None, why
