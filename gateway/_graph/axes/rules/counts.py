"""Finds the axis that a mask or a tensor of lengths counts, from how that tensor was made.

A ragged tensor's row splits and its values are often computed apart, from one mask or one set of
lengths. They fit only if both are traced back to the same tensor.
"""

from gateway._graph.axes import layout, sizes
from gateway._graph.axes.layout import Rows
from gateway._graph.axes.sizes import Kind, Size
from gateway._graph.axes.values import Positions, Tensor
from gateway._tf import dtypes

_RESHAPING = ("ExpandDims", "Reshape", "Squeeze")


def _operand(tensor: Tensor, place: int, *ops: str) -> Tensor | None:
    """Returns an input of the op that made the tensor, if that op is one of these."""
    found = tensor.made.inputs[place] if tensor.made and tensor.made.op in ops else None
    return found if isinstance(found, Tensor) else None


def _origin(tensor: Tensor) -> Tensor:
    """Goes back through the ops that keep each value and their order."""
    while made := tensor.made:
        given = _operand(tensor, 0, "Cast", "BroadcastTo", *_RESHAPING)
        if made.op == "Cast" and not (
            made.is_index_type("DstT") and _is_whole(made.attribute("SrcT").type)
        ):
            break
        if not given or (made.op == "BroadcastTo" and given.dims != tensor.dims):
            break
        tensor = given
    return tensor


def _is_whole(dtype: int) -> bool:
    return dtype in (dtypes.INT32.code, dtypes.INT64.code, dtypes.BOOL.code)


def _is_at_most(lengths: Tensor, size: Size) -> bool:
    if lengths.made and lengths.made.op == "Maximum":
        first, second = _operand(lengths, 0, "Maximum"), _operand(lengths, 1, "Maximum")
        return bool(first and second and second.elements == (0,) and _is_at_most(first, size))
    bound = _operand(lengths, 1, "Minimum")
    return bool(bound and bound.elements == (size,))


def _is_longest(lengths: Tensor, limit: Tensor) -> bool:
    limit = _origin(limit)
    for place in 0, 1:
        zero = _operand(limit, place, "Maximum")
        if zero and zero.elements == (0,) and (other := _operand(limit, 1 - place, "Maximum")):
            return _is_longest(lengths, other)
    reduced = _operand(limit, 0, "Max")
    return bool(reduced and not limit.dims and _origin(reduced) is lengths)


def lengths_behind(mask: Tensor) -> Tensor | None:
    """Returns the lengths from which `tf.sequence_mask` made the mask, if it is wide enough."""
    mask = _origin(mask)
    places, lengths = _operand(mask, 0, "Less"), _operand(mask, 1, "Less")
    if not places or not lengths or lengths.shape[-1:] != (1,) or not lengths.rows:
        return None
    start, limit, delta = (_operand(_origin(places), at, "Range") for at in range(3))
    if not (start and limit and delta and (start.elements, delta.elements) == ((0,), (1,))):
        return None
    lengths, width = _origin(lengths), places.shape[-1]
    is_wide = _is_longest(lengths, limit) or _is_at_most(lengths, layout.size_of(width))
    return lengths if is_wide and len(places.shape) == 1 else None


def counted(tensor: Tensor) -> Rows:
    """Returns an axis that has as many positions for each call as its values add up to."""
    tensor = _origin(tensor)
    if tensor.total:
        return tensor.total
    if lengths := lengths_behind(tensor):
        return counted(lengths)
    kind = max(layout.flattened(tensor.shape).kind, Kind.COUNT)
    return Rows((sizes.unknown(tensor, kind),))


def repeated(params: Tensor, indices: Tensor) -> tuple[Tensor, Tensor] | None:
    """Returns the values and the counts of `tf.repeat`, if that is what a gather does.

    It tiles each value to the largest count and masks the rest away, so no padding is left.
    """
    mask = _operand(_origin(indices), 0, "Where")
    tiled = _origin(params)
    lengths, source = mask and lengths_behind(mask), _operand(tiled, 0, "Tile")
    if not mask or not lengths or not source or not isinstance(indices.content, Positions):
        return None
    masked = _origin(mask).shape
    axis = len(masked) - 1
    others = (*tiled.shape[:axis], 1, *tiled.shape[axis + 1 :])
    return (source, lengths) if (source.dims, tiled.shape[: axis + 1]) == (others, masked) else None
