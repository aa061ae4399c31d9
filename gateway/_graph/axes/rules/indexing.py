"""Has the rules of ops that read or write a tensor at given indices, or find such indices."""

from gateway._graph.axes import layout, sizes, values
from gateway._graph.axes.layout import MIXES, Dim, Dims, MixingError, Rows
from gateway._graph.axes.rules import counts, shapes, slicing
from gateway._graph.axes.sizes import Kind
from gateway._graph.axes.step import RankError, Step, axis_in, refusal, rule
from gateway._graph.axes.values import Columns, Positions, Splits, Tensor, Value
from gateway._tf import dtypes


def require_fit(found: Positions | None, dim: Dim) -> None:
    """An index into the rows must be a position among those of its own call."""
    if isinstance(dim, Rows) and not (found and found.is_inside(dim)):
        raise MixingError("may reach from one row into another")
    if found and not isinstance(dim, Rows):
        raise MixingError("uses positions in the batch as values")


def positions(step: Step, place: int) -> Positions | None:
    """Returns what an input of single indices holds, which is None for plain numbers."""
    content = step.moved(place).content
    return content if isinstance(content, Positions) else None


def require_columns(indices: Tensor, dims: Dims) -> int:
    """Checks indices that name several axes at once, and returns how many they name."""
    columns = values.columns_of(indices)
    if len(columns) > len(dims):
        raise RankError
    for found, dim in zip(columns, dims, strict=False):
        require_fit(found, dim)
    return len(columns)


def aligned(*shapes: Dims) -> Dims:
    """Returns the shape of tensors that an op fails on unless they have the same."""
    if len(set(map(len, shapes))) > 1:
        raise RankError
    first, *others = shapes
    for other in others:
        first = tuple(map(layout.same, first, other))
    return first


def _from_splits(step: Step, splits: Splits) -> Value:
    if isinstance(outer := step.value(1), Splits) and outer.target == splits.segments:
        return Splits(outer.segments, splits.target)
    found = positions(step, 1)
    if not found or (found.target, found.shift) != (splits.segments, 0):
        raise refusal(splits)
    if found.low < 0 or found.high > 0:
        raise MixingError("may reach from one row into another")
    role = "" if found.role == "cover" else found.role
    return Tensor(step.tensor(1).dims, Positions(splits.target, 0, 0, role))


@rule("Gather GatherV2 ResourceGather")
def _gather(step: Step) -> Value:
    if isinstance(splits := step.value(0), Splits):
        return _from_splits(step, splits)
    params, indices = step.tensor(0), step.tensor(1)
    batch = 0 if step.op == "Gather" else step.attribute("batch_dims").i
    batch += len(indices.shape) * (batch < 0)
    dims = Tensor(shapes.variable_dims(step)).shape if step.op == "ResourceGather" else params.shape
    axis = axis_in(step.integers(2)[0] if step.op == "GatherV2" else batch, len(dims))
    if params.elements is not None and indices.elements is not None and len(dims) == 1:
        return values.of_sizes(indices.shape, [params.elements[at] for at in step.integers(1)])
    if not isinstance(params.content, Columns) or axis == len(dims) - 1:
        step.moved(0)
    if isinstance(rows := dims[axis], Rows) and indices.elements and not indices.dims:
        slicing.take_row(step, rows, indices.elements[0])
        step.data(0)
    else:
        require_fit(positions(step, 1), dims[axis])
    if axis == 0 and (found := counts.repeated(params, indices)):
        step.marks = found[0].marks | found[1].marks
    outer = aligned(dims[:batch], indices.shape[:batch])
    made = (*outer, *dims[batch:axis], *indices.shape[batch:], *dims[axis + 1 :])
    return Tensor(made, values.picked(params.content))


@rule("GatherNd ResourceGatherNd")
def _gather_nd(step: Step) -> Value:
    params, indices = step.moved(0), step.tensor(1)
    dims = params.shape if step.op == "GatherNd" else Tensor(shapes.variable_dims(step)).shape
    depth = require_columns(indices, dims)
    return Tensor((*indices.shape[:-1], *dims[depth:]), values.picked(params.content))


def scattered(indices: Tensor, updates: Tensor, dims: Dims) -> Tensor:
    depth = require_columns(indices, dims)
    if updates.dims:
        aligned(updates.shape, (*indices.shape[:-1], *dims[depth:]))
    rows = [dim for dim in dims[:depth] if isinstance(dim, Rows)]
    if indices.rows and (not rows or rows[0].kind is Kind.POOLED):
        raise MixingError("writes the values of all rows into one tensor")
    return Tensor(dims)


def targets_of(indices: Tensor) -> Dims:
    return tuple(each.target for each in values.columns_of(indices) if each)


@rule("ScatterNd")
def _scatter(step: Step) -> Value:
    indices = step.tensor(0)
    return scattered(indices, step.data(1), step.dims(2, targets_of(indices)))


@rule("TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate")
def _scatter_into(step: Step) -> Value:
    return scattered(step.tensor(1), step.data(2), step.data(0).shape)


@rule("OneHot")
def _one_hot(step: Step) -> Value:
    dims, depth = step.data(0).shape, layout.shared(layout.dim_of(step.size(1)))
    axis = axis_in(step.attribute("axis").i, len(dims) + 1)
    return Tensor((*dims[:axis], depth, *dims[axis:]))


@rule("Where")
def _where(step: Step) -> Value:
    mask = step.data(0)
    if not mask.rows:
        return Tensor((step.unknown(), len(mask.shape)))
    is_bool = step.attribute("T").type == dtypes.BOOL.code
    found = counts.counted(mask) if is_bool else step.count(layout.flattened(mask.shape))
    columns = tuple(Positions(dim) if isinstance(dim, Rows) else None for dim in mask.shape)
    return Tensor((found, len(columns)), values.of_columns(columns))


@rule("Unique")
def _unique(step: Step) -> list[Value]:
    """Embedding lookups gather each distinct id once, and then hand the rows their own."""
    rows, pool = step.leading(0, rank=1), Rows((sizes.unknown(step.name, Kind.POOLED),))
    return [Tensor((pool,)), Tensor((rows,), Positions(pool))]


@rule("DynamicPartition")
def _partition(step: Step) -> list[Value]:
    given, choices = step.moved(0), step.data(1)
    rank, kind = len(choices.shape), max(layout.flattened(choices.shape).kind, Kind.COUNT)
    aligned(given.shape[:rank], choices.shape)
    parts = (sizes.unknown((choices, at), kind) for at in range(step.attribute("num_partitions").i))
    content = values.picked(given.content)
    return [Tensor((Rows((part,)), *given.shape[rank:]), content) for part in parts]


@rule("DynamicStitch ParallelDynamicStitch")
def _stitch(step: Step) -> Value:
    """It is known only where it undoes a partition, as the lookup of a sharded embedding does."""
    indices, data = (list(map(step.tensor, step.places(name))) for name in ("indices", "data"))
    made = indices[0].made
    whole = made.inputs[0] if made and made.op == "DynamicPartition" else None
    found = whole.content if isinstance(whole, Tensor) else None
    if not made or not isinstance(found, Positions) or found.role != "cover":
        raise MixingError(MIXES)
    if len({each for each in indices if each.made is made}) != made.attribute("num_partitions").i:
        raise MixingError(MIXES)
    for place, own in zip(step.places("data"), indices, strict=True):
        layout.same(step.leading(place), own.shape[0])
    return Tensor((found.target, *data[0].shape[1:]))
