"""Finds the masks among a partition's inputs, by which it can skip padding."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from gateway._api.values import Array
from gateway._backends.partitions import Partition
from gateway._backends.settings import Mask, Packing
from gateway._backends.skipping import rewriting
from gateway._graph.flat.nodes import Flat, Tensor
from gateway._graph.positions.ranges import MODERATE
from gateway._tf import dtypes
from gateway._tf.arguments import Part
from gateway._tune.padded import HEADROOM
from gateway._tune.splitting import limits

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
    largest = limits.largest(values)
    if not _takes_floats(flat, tensor):
        return max(MODERATE.high, HEADROOM * largest)
    return float(f"{1.06 * HEADROOM * largest:.1e}")  # two digits reveal nothing of the request


def _guesses(partition: Partition, given: Sequence[Array]) -> Iterator[list[Mask]]:
    """Takes each input of one length that has a 0 or a 1 for most positions to be a mask.

    The first position of the request is either real in all of them, or padding in all.
    """
    firsts = defaultdict[int, dict[int, bool]](dict)
    for place, (stated, value) in enumerate(zip(partition.cut.inputs, given, strict=True)):
        lengths = [size for size in stated.shape[1:] if size != 1]
        is_flags = value.dtype.kind in "bf" and 2 * np.isin(value, (0, 1)).sum() > value.size
        if len(lengths) == 1 and is_flags:
            firsts[lengths[0]][place] = bool(value.flat[0])
    for found, is_real in itertools.product(firsts.values(), (True, False)):
        masks = [Mask(place, 0 if first == is_real else 1) for place, first in found.items()]
        yield masks[:_MOST_MASKS]


def find(
    partition: Partition, variables: Mapping[str, Part], seen: Sequence[Sequence[Array]]
) -> tuple[Packing | None, str]:
    """Returns how to skip padding, or else why not if it has masks. `seen` is listed by input."""
    if not (guesses := list(_guesses(partition, [values[0] for values in seen]))):
        return None, ""
    most = tuple(map(_limit, itertools.repeat(partition.flat), partition.inputs, seen))

    def obstacle(some: Sequence[Mask]) -> str:
        cut = structs.replace(partition.cut, packing=Packing(tuple(some), most))
        try:
            _, planned = rewriting.rewrite(replace(partition, cut=cut), variables)
        except ValueError as error:
            return str(error)
        assert planned is not None
        return "there is too little work for each token" * (planned.token_work < _LEAST_WORK)

    reasons = []
    for masks in guesses:
        if why := obstacle(masks):
            reasons.append(why)
            continue
        # An input of zeros and ones need not be a mask, and then would not agree with the masks.
        for mask in list(masks):
            if len(masks) > 1 and not obstacle([each for each in masks if each != mask]):
                masks.remove(mask)
        return Packing(tuple(masks), most), ""
    return None, reasons[0]
