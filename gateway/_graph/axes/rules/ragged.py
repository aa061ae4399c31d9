"""Has the rules of ops on ragged tensors, which come as flat values and row splits."""

import itertools
from collections.abc import Sequence

from gateway._graph.axes import layout, sizes, values
from gateway._graph.axes.layout import MIXES, Dim, MixingError, Rows
from gateway._graph.axes.rules import indexing, sparse
from gateway._graph.axes.sizes import Kind, Size
from gateway._graph.axes.step import Step, rule
from gateway._graph.axes.values import Positions, Splits, Tensor, Value


def levels(step: Step, splits: Sequence[int], flat: int) -> list[Rows]:
    """Reads a ragged input, and returns the axis of each level, from the outermost."""
    found = [step.splits(place) for place in splits]
    inner = [*(each.segments for each in found), step.tensor(flat).shape[0]]
    if [each.target for each in found] != inner[1:]:
        raise MixingError("takes row splits and values that are not shown to belong together")
    return [found[0].segments, *(each.target for each in found)]


def new_levels(step: Step, outer: Rows, count: int, *key: int) -> tuple[list[Value], Rows]:
    """Returns the row splits of a new ragged tensor, and the axis of its values."""
    axes = [outer, *(step.count(outer, *key, level) for level in range(count))]
    return [Splits(*pair) for pair in itertools.pairwise(axes)], axes[-1]


def _width(step: Step, outer: Rows, inner: Rows, level: int) -> Size:
    each = sizes.quotient(inner.size, outer.size)
    is_uniform = each is not None and _is_range(step.inputs[3 + level])
    return each if each is not None and is_uniform else step.padded(0, "shape", level)


def _is_range(splits: Value) -> bool:
    made = splits.made if isinstance(splits, Splits) else None
    return bool(
        made and (made.op == "Range" or (made.op in ("Cast", "Mul") and _is_range(made.inputs[0])))
    )


@rule("RaggedTensorToTensor")
def _to_tensor(step: Step) -> Value:
    axes: list[Rows] = []
    widths: list[tuple[Rows, Rows, int]] = []
    for level, kind in enumerate(step.attribute("row_partition_types").list.s):
        place = 3 + level
        if kind == b"FIRST_DIM_SIZE":
            outer = inner = step.dims(place)[0]
        elif kind == b"ROW_SPLITS":
            outer, inner = step.splits(place).segments, step.splits(place).target
        else:
            outer, (inner,) = axes[-1], step.tensor(place).shape
            indexing.require_fit(indexing.positions(step, place), outer)
        if (
            not isinstance(outer, Rows)
            or not isinstance(inner, Rows)
            or axes[-1:] not in ([], [outer])
        ):
            raise MixingError(MIXES)
        axes += [inner] if axes else [outer, inner]
        widths += [(outer, inner, level)] * (kind != b"FIRST_DIM_SIZE")
    first, *rest = step.data(1).shape
    rank = 1 + len(widths) + len(rest)
    asked = step.sizes(0) if step.tensor(0).dims else (-1,) * rank
    if first != axes[-1] or len(asked) != rank or asked[0] not in (-1, axes[0].size):
        raise MixingError(MIXES)
    dims: list[Dim] = [axes[0]]
    for axis, size in enumerate(asked[1:]):
        if size != -1:
            dims.append(layout.shared(layout.dim_of(size)))
        else:
            dims.append(
                _width(step, *widths[axis]) if axis < len(widths) else rest[axis - len(widths)]
            )
    step.marks |= sizes.marks_of(map(layout.size_of, dims))
    return Tensor(tuple(dims))


@rule("RaggedTensorToSparse")
def _to_sparse(step: Step) -> list[Value]:
    axes, (_, *inner) = levels(step, step.places("rt_nested_splits"), -1), step.data(-1).shape
    made = sparse.padded(step, axes[0], 2, len(axes), list(map(layout.shared, inner)))
    return made._replace(entries=axes[-1].times(layout.volume(inner))).parts()


@rule("RaggedRange")
def _range(step: Step) -> list[Value]:
    starts, limits, deltas = step.moved(0), step.moved(1), step.data(2)
    (rows,) = layout.broadcast(starts.shape, limits.shape, deltas.shape)
    if not isinstance(rows, Rows):
        raise MixingError(MIXES)
    (splits,), flat = new_levels(step, rows, 1)
    first, last = starts.content, limits.content
    if starts.is_plain and limits.is_plain:
        return [splits, Tensor((flat,))]
    if not isinstance(first, Positions) or not isinstance(last, Positions):
        raise MixingError("uses positions in the batch as values")
    (delta,) = step.integers(2)
    if (first.target, first.shift, last.shift) != (last.target, 0, 0):
        raise MixingError(MIXES)
    bounds = (first.low, last.high - 1) if delta > 0 else (last.low + 1, first.high)
    return [splits, Tensor((flat,), Positions(first.target, *bounds))]


@rule("RaggedGather")
def _gather(step: Step) -> list[Value]:
    places = step.places("params_nested_splits")
    (outer,), flat = step.tensor(-1).shape, step.moved(-2)
    is_shared = all(values.is_shared(step.inputs[place]) for place in (*places, -2))
    indexing.require_fit(
        indexing.positions(step, -1), 1 if is_shared else levels(step, places, -2)[0]
    )
    if not isinstance(outer, Rows):
        raise MixingError(MIXES)
    splits, axis = new_levels(step, outer, len(places))
    return [*splits, Tensor((axis, *flat.shape[1:]), values.picked(flat.content))]


@rule("RaggedCross")
def _cross(step: Step) -> list[Value]:
    pairs = zip(step.places("ragged_row_splits"), step.places("ragged_values"), strict=True)
    found = {levels(step, [splits], flat)[0] for splits, flat in pairs if step.data(flat)}
    if len(step.inputs) > 2 * len(step.places("ragged_values")):
        found.add(sparse.crossed_rows(step, ("sparse_indices", "sparse_values", "sparse_shape")))
    (rows,) = found
    splits, flat = new_levels(step, rows, 1)
    return [Tensor((flat,)), *splits]


@rule("RaggedFillEmptyRows")
def _fill_empty_rows(step: Step) -> list[Value]:
    (entries,), (rows,) = indexing.aligned(step.tensor(0).shape, step.data(1).shape), step.dims(2)
    indexing.require_fit(indexing.positions(step, 0), rows)
    if not isinstance(rows, Rows):
        raise MixingError(MIXES)
    made = step.count(rows)
    owners, moves = Positions(rows, role="cover"), Positions(made)
    return [Tensor((made,), owners), Tensor((made,)), Tensor((rows,)), Tensor((entries,), moves)]


@rule("RaggedTensorToVariant")
def _to_variants(step: Step) -> Value:
    """`tf.map_fn` gives each row of a ragged tensor its own variant."""
    if not step.attribute("batched_input").b:
        raise MixingError(MIXES)
    places = step.places("rt_nested_splits")
    step.data(-1)
    return Tensor((levels(step, places, -1)[0] if places else step.leading(-1),))


@rule("RaggedTensorFromVariant")
def _from_variants(step: Step) -> list[Value]:
    rows = step.leading(0, rank=1)
    if rows.kind > Kind.COUNT or (stated := step.stated(-1)) is None:
        raise MixingError(MIXES)
    splits, flat = new_levels(step, rows, step.attribute("output_ragged_rank").i)
    return [*splits, Tensor((flat, *step.unknowns(len(stated) - 1)))]
