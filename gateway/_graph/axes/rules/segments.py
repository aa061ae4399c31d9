"""Has the rules of ops that reduce or count values by the segment that each belongs to."""

from gateway._graph.axes import layout, sizes
from gateway._graph.axes.layout import Dim, MixingError, Rows
from gateway._graph.axes.rules import counts, indexing
from gateway._graph.axes.sizes import BATCH, Kind
from gateway._graph.axes.step import RankError, Step, rule
from gateway._graph.axes.values import Tensor, Value

_POOLS = "adds the values of all rows into the same segments"


def _segments(step: Step, ids: int, count: int) -> Dim:
    """Returns the axis of the segments, given the places of their ids and of their number."""
    found = indexing.positions(step, ids)
    dim = layout.dim_of(step.size(count), [found.target] if found else [])
    indexing.require_fit(found, dim)
    if step.tensor(ids).rows and (not isinstance(dim, Rows) or dim.kind is Kind.POOLED):
        raise MixingError(_POOLS)
    return dim


def _implied_segments(step: Step, ids: int) -> Dim:
    """Such an op gives no row for the empty segments at the end."""
    found = indexing.positions(step, ids)
    if not found:
        if step.tensor(ids).rows:
            raise MixingError(_POOLS)
        return step.unknown()
    indexing.require_fit(found, found.target)
    if found.role != "cover":
        if found.target != Rows((BATCH,)):
            raise MixingError("leaves out the empty segments at the end of the batch")
        step.marks = step.padded(0, "rows").marks
    return found.target


@rule(
    "UnsortedSegmentJoin UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd"
    " UnsortedSegmentSum SegmentMaxV2 SegmentMinV2 SegmentProdV2 SegmentSumV2"
    " SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum"
)
def _reduce(step: Step) -> Value:
    given, ids = step.data(0), step.tensor(1).shape
    indexing.aligned(given.shape[: len(ids)], ids)
    dim = _segments(step, 1, 2) if len(step.inputs) > 2 else _implied_segments(step, 1)
    are_counts = "Sum" in step.op and given.rows and step.is_index_type("T")
    return Tensor(
        (dim, *given.shape[len(ids) :]), total=counts.counted(given) if are_counts else None
    )


@rule(
    "SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum SparseSegmentMeanWithNumSegments"
    " SparseSegmentSqrtNWithNumSegments SparseSegmentSumWithNumSegments"
)
def _gather_and_reduce(step: Step) -> Value:
    first, *rest = step.data(0).shape
    indexing.require_fit(indexing.positions(step, 1), first)
    indexing.aligned(step.tensor(1).shape, step.tensor(2).shape)
    dim = _segments(step, 2, 3) if len(step.inputs) > 3 else _implied_segments(step, 2)
    return Tensor((dim, *rest))


def _has_weights(step: Step, place: int, like: Tensor) -> bool:
    if layout.volume((weights := step.data(place)).shape) == 0:
        return False
    indexing.aligned(weights.shape, like.shape)
    return True


def _bins(step: Step, place: int) -> Dim:
    if not sizes.is_shared(size := step.size(place)):
        raise MixingError(layout.TAKES_A_SIZE)
    return size


@rule("Bincount DenseBincount")
def _bincount(step: Step) -> Value:
    given = step.tensor(0)
    is_weighted = _has_weights(step, 2, given)
    if step.op == "DenseBincount" and len(given.shape) == 2:
        first, second = step.data(0).shape
        layout.shared(second)
        return Tensor((first, _bins(step, 1)))
    is_plain = not is_weighted and (step.op == "Bincount" or not step.attribute("binary_output").b)
    total = layout.flattened(given.shape) if given.rows and is_plain else None
    return Tensor((_segments(step, 0, 1),), total=total)


@rule("RaggedBincount")
def _ragged_bincount(step: Step) -> Value:
    splits, given = step.splits(0), step.data(1)
    indexing.aligned(given.shape, (splits.target,))
    _has_weights(step, 3, given)
    return Tensor((splits.segments, _bins(step, 2)))


@rule("SparseBincount")
def _sparse_bincount(step: Step) -> Value:
    indices, given = step.tensor(0), step.data(1)
    dims = step.dims(2, indexing.targets_of(indices))
    if len(dims) != 2 or not isinstance(dims[0], Rows):
        raise RankError if len(dims) > 2 else MixingError(_POOLS)
    indexing.scattered(indices, given, dims)
    _has_weights(step, 4, given)
    step.ignore_marks_of(2)
    return Tensor((dims[0], _bins(step, 3)))
