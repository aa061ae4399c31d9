"""Has the rules of ops that join tensors, or pad one."""

import functools
from collections.abc import Sequence

from gateway._graph.axes import layout, sizes, values
from gateway._graph.axes.layout import Dim, Dims, MixingError, Rows
from gateway._graph.axes.sizes import Size
from gateway._graph.axes.step import RankError, Step, axis_in, refusal, rule
from gateway._graph.axes.values import Content, Positions, Splits, Tensor, Value


def _edges(value: Value, role: str) -> tuple[Rows, Positions] | None:
    if not isinstance(value, Tensor) or not isinstance(found := value.content, Positions):
        return None
    return (
        (value.rows, found) if found.role == role and value.rows and len(value.shape) == 1 else None
    )


def _only(value: Value) -> Size | None:
    elements = value.elements if isinstance(value, Tensor) else None
    return elements[0] if elements and len(elements) == 1 else None


def _as_splits(parts: Sequence[Value]) -> Splits | None:
    """Recognises row splits that are put together from starts, limits or other row splits."""
    first, *rest = parts
    if len(rest) == 1 and (starts := _edges(first, "starts")):
        is_whole = _only(rest[0]) == starts[1].target.size
        return Splits(starts[0], starts[1].target) if is_whole else None
    pieces = [(first.segments, first.target)] if isinstance(first, Splits) else []
    if not pieces and (_only(first) != 0 or not rest):
        return None
    for part in rest:
        limits = _edges(part, "limits")
        if not limits or limits[1].shift != sum(target.size for _, target in pieces):
            return None
        pieces.append((limits[0], limits[1].target))
    return Splits(*(Rows.joined(side) for side in zip(*pieces, strict=True)))


def _content(parts: Sequence[Tensor], is_last_axis: bool, widths: Sequence[Dims]) -> Content:
    if all(each.is_plain for each in parts):
        return None
    if is_last_axis:
        found = (
            values.columns_of(Tensor(d, p.content)) for p, d in zip(parts, widths, strict=True)
        )
        return values.picked(values.of_columns(sum(found, ())))
    contents = {values.picked(each.content) for each in parts}
    if len(contents) > 1 or None in contents:
        raise refusal(next(each for each in parts if not each.is_plain))
    return contents.pop()


def _joined(step: Step, places: range, axis: int, is_new_axis: bool) -> Tensor:
    parts = [step.tensor(place) for place in places]
    shapes = [each.shape for each in parts]
    axis = axis_in(axis, len(shapes[0]) + is_new_axis)
    if len(set(map(len, shapes))) > 1:
        raise RankError
    if is_new_axis:
        shapes = [(*dims[:axis], 1, *dims[axis:]) for dims in shapes]
    along = [dims[axis] for dims in shapes if dims[axis] != 0]
    rows = [dim for dim in along if isinstance(dim, Rows)]
    if 0 < len(rows) < len(along):
        raise MixingError("adds values that belong to no row along the axis of the rows")
    length: Dim = Rows.joined(rows) if rows else sum(map(layout.shared, along))
    dims = tuple(
        length if at == axis else functools.reduce(layout.same, each)
        for at, each in enumerate(zip(*shapes, strict=True))
    )
    is_small = isinstance(count := layout.volume(dims), int) and count <= values.MOST_ELEMENTS
    if axis == 0 and is_small and any(each.elements is not None for each in parts):
        return values.of_sizes(dims, [size for place in places for size in step.sizes(place)])
    if is_new_axis and axis == len(dims) - 1:
        parts = [step.moved(place) for place in places]
    return Tensor(dims, _content(parts, axis == len(dims) - 1 and not rows, shapes))


@rule("Concat ConcatV2")
def _concat(step: Step) -> Value:
    places = step.places("values")
    (axis,) = step.integers(0 if step.op == "Concat" else -1)
    if len(places) == 1:
        return step.value(places[0])
    return _as_splits(list(map(step.value, places))) or _joined(step, places, axis, False)


@rule("Pack")
def _pack(step: Step) -> Value:
    return _joined(step, range(len(step.inputs)), step.attribute("axis").i, True)


@rule("Pad PadV2 MirrorPad")
def _pad(step: Step) -> Value:
    amounts = step.sizes(1)
    adds_a_zero = step.op == "Pad" and amounts == (1, 0)
    if adds_a_zero and (splits := _as_splits([values.vector([0]), step.value(0)])):
        return splits
    dims = step.data(0).shape
    if len(amounts) != 2 * len(dims):
        raise RankError
    if not all(map(sizes.is_shared, amounts)):
        raise MixingError(layout.TAKES_A_SIZE)
    added = zip(dims, amounts[::2], amounts[1::2], strict=True)
    return Tensor(tuple(d if a == b == 0 else layout.shared(d) + a + b for d, a, b in added))
