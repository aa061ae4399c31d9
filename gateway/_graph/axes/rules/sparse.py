"""Has the rules of ops on sparse tensors, which come as indices, values and a dense shape."""

from collections.abc import Sequence
from typing import NamedTuple

from gateway._graph.axes import layout, values
from gateway._graph.axes.layout import MIXES, Dims, MixingError, Rows
from gateway._graph.axes.rules import indexing, shapes
from gateway._graph.axes.sizes import Size
from gateway._graph.axes.step import RankError, Step, axis_in, rule
from gateway._graph.axes.values import Positions, Tensor, Value


class Sparse(NamedTuple):
    """Describes a sparse tensor whose first axis carries the rows."""

    entries: Rows
    rows: Rows
    inner: Dims

    def indices(self, *, has_every_row: bool = False) -> Tensor:
        first = Positions(self.rows, role="cover" if has_every_row else "")
        columns = (first, *[None] * len(self.inner))
        return Tensor((self.entries, len(columns)), values.of_columns(columns))

    def dense_shape(self) -> Tensor:
        return values.vector([self.rows.size, *map(layout.shared, self.inner)])

    def parts(self) -> list[Value]:
        return [self.indices(), Tensor((self.entries,)), self.dense_shape()]


def padded(step: Step, rows: Rows, slot: int, rank: int = 2, inner: Sequence[Size] = ()) -> Sparse:
    """Describes a new one, as wide as its longest row. `slot` is that of its dense shape."""
    widths = (step.padded(slot, "dense_shape", axis) for axis in range(1, rank))
    return Sparse(step.count(rows, slot), rows, (*widths, *inner))


def taken(step: Step, indices: int, given: int | None, shape: int) -> Sparse:
    """Reads a sparse input, from the places of its parts."""
    found = step.tensor(indices)
    rows, *inner = dims = step.dims(shape, indexing.targets_of(found))
    if indexing.require_columns(found, dims) != len(dims) or len(found.shape) != 2:
        raise RankError
    if not isinstance(rows, Rows) or not found.rows:
        raise MixingError(MIXES)
    if given is not None:
        indexing.aligned(step.data(given).shape, (found.rows,))
    return Sparse(found.rows, rows, tuple(inner))


@rule("StringSplit StringSplitV2")
def _split(step: Step) -> list[Value]:
    return padded(step, step.leading(0, rank=1), 2).parts()


@rule("SparseToDense")
def _to_dense(step: Step) -> Value:
    indices = step.tensor(0)
    if len(indices.shape) == 1:
        indices = Tensor((*indices.shape, 1), step.moved(0).content)
    return indexing.scattered(indices, step.data(2), step.dims(1, indexing.targets_of(indices)))


@rule("SparseReshape")
def _reshape(step: Step) -> list[Value]:
    given = taken(step, 0, None, 1)
    rows, *inner = shapes.reshaped(step, (given.rows, *given.inner), step.sizes(2))
    if not isinstance(rows, Rows):
        raise MixingError(MIXES)
    if (rows, *inner) == (given.rows, *given.inner):
        step.ignore_marks_of(1, 2)
    made = Sparse(given.entries, rows, tuple(inner))
    return [made.indices(), made.dense_shape()]


@rule("SparseFillEmptyRows")
def _fill_empty_rows(step: Step) -> list[Value]:
    given = taken(step, 0, 1, 2)
    step.ignore_marks_of(2)
    made = given._replace(entries=step.count(given.rows))
    moves = Tensor((given.entries,), Positions(made.entries))
    return [made.indices(has_every_row=True), Tensor((made.entries,)), Tensor((given.rows,)), moves]


@rule("SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul")
def _with_dense(step: Step) -> Value:
    given, dims = taken(step, 0, 1, 2), step.data(3).shape
    if len(layout.broadcast((given.rows, *given.inner), dims)) > 1 + len(given.inner):
        raise RankError
    step.ignore_marks_of(*[2] * all(dim == 1 for dim in dims[-len(given.inner) :]))
    return Tensor((given.entries,))


@rule("SparseReorder")
def _reorder(step: Step) -> list[Value]:
    given = taken(step, 0, 1, 2)
    step.ignore_marks_of(2)
    return given._replace(entries=step.count(given.rows)).parts()[:2]


@rule("SparseSlice")
def _slice(step: Step) -> list[Value]:
    given = taken(step, 0, 1, 2)
    (start, *_), (size, *_) = step.sizes(3), step.sizes(4)
    if (start, size) != (0, given.rows.size):
        raise MixingError("picks among the rows")
    return Sparse(step.count(given.rows), given.rows, step.unknowns(len(given.inner))).parts()


@rule("SparseConcat")
def _concat(step: Step) -> list[Value]:
    places = (step.places(name) for name in ("indices", "values", "shapes"))
    first, *others = (taken(step, *each) for each in zip(*places, strict=True))
    if axis_in(step.attribute("concat_dim").i, len(first.inner) + 1) == 0:
        raise MixingError(MIXES)
    for other in others:
        layout.same(first.rows, other.rows)
    return Sparse(step.count(first.rows), first.rows, step.unknowns(len(first.inner))).parts()


@rule("SparseReduceSum SparseReduceMax")
def _reduce(step: Step) -> Value:
    given = taken(step, 0, 1, 2)
    if 0 in (axes := step.axes(3, len(given.inner) + 1)):
        raise MixingError("reduces over the rows")
    step.ignore_marks_of(*[2] * (len(set(axes)) == len(given.inner)))
    keeps, inner = step.attribute("keep_dims").b, enumerate(given.inner, 1)
    kept = (1 if axis in axes else dim for axis, dim in inner if keeps or axis not in axes)
    return Tensor((given.rows, *kept))


@rule("SparseTensorDenseMatMul")
def _product(step: Step) -> Value:
    given, (high, wide) = taken(step, 0, 1, 2), step.data(3).shape
    if step.attribute("adjoint_a").b:
        raise MixingError(MIXES)
    layout.shared(high), layout.shared(wide)
    return Tensor((given.rows, high if step.attribute("adjoint_b").b else wide))


def crossed_rows(step: Step, sparse: Sequence[str]) -> Rows:
    """Reads the sparse and dense inputs of a feature cross, and returns their common rows."""
    places = list(zip(*map(step.places, sparse), strict=True))
    found = [taken(step, *each).rows for each in places]
    found += [step.leading(place, rank=2) for place in step.places("dense_inputs")]
    step.ignore_marks_of(*(shape for _, _, shape in places))
    if len(set(found)) != 1:
        raise MixingError(MIXES)
    return found[0]


@rule("SparseCross SparseCrossV2 SparseCrossHashed")
def _cross(step: Step) -> list[Value]:
    return padded(step, crossed_rows(step, ("indices", "values", "shapes")), 2).parts()
