"""Has the rules of ops that combine or reorder values along an axis."""

from typing import Literal

from gateway._graph.axes import layout, sizes, values
from gateway._graph.axes.layout import MIXES, MixingError
from gateway._graph.axes.rules import counts
from gateway._graph.axes.sizes import Kind, Size
from gateway._graph.axes.step import Step, axis_in, rule
from gateway._graph.axes.values import Fact, Positions, Tensor, Value

_REDUCES = "reduces over the rows"


def _of_sizes(op: str, found: tuple[Size, ...]) -> Size | None:
    known = [each for each in found if isinstance(each, int)]
    if op in ("Prod", "Sum") or len(found) == 1:
        return sizes.product(found) if op == "Prod" else sum(found)
    if op in ("All", "Any") and len(known) == len(found):
        return int(all(known) if op == "All" else any(known))
    if op in ("Max", "Min") and known and len(known) == len(found):
        return max(known) if op == "Max" else min(known)
    return None


def _over_the_rows(step: Step, given: Tensor, is_to_scalar: bool) -> Value:
    if step.op == "All":
        return step.mixed(_REDUCES, Fact.EVERY)
    if step.op == "Max" and is_to_scalar and step.is_index_type("T"):
        return values.scalar(step.padded(0, "value"))
    if step.op == "Sum" and is_to_scalar and given.total:
        return values.scalar(given.total.size)
    return step.mixed(_REDUCES, {"Max": Fact.HIGHEST, "Min": Fact.LOWEST}.get(step.op))


@rule("All Any ArgMax ArgMin EuclideanNorm Max Mean Min Prod ReduceJoin Sum")
def _reduce(step: Step) -> Value:
    given, is_index = step.tensor(0), step.op.startswith("Arg")
    axes = step.axes(1, len(given.shape) or 1)
    keeps = not is_index and step.attribute("keep_dims").b
    kept = enumerate(given.shape)
    dims = tuple(1 if axis in axes else dim for axis, dim in kept if keeps or axis not in axes)
    is_known = given.elements is not None and layout.volume(dims) == 1 and not is_index
    if is_known and (found := _of_sizes(step.op, step.sizes(0))) is not None:
        return values.of_sizes(dims, [found])
    step.data(0)
    if given.axis in axes:
        return _over_the_rows(step, given, not dims)
    are_counts = step.op == "Sum" and given.rows and step.is_index_type("T")
    return Tensor(dims, total=counts.counted(given) if are_counts else None)


@rule("Cumsum Cumprod CumulativeLogsumexp")
def _scan(step: Step) -> Value:
    given = step.data(0)
    (axis,) = step.axes(1, len(given.shape))
    if axis != given.axis or not given.rows:
        return Tensor(given.dims)
    if step.op != "Cumsum" or len(given.shape) > 1 or step.attribute("reverse").b:
        raise MixingError(MIXES)
    target = counts.counted(given)
    if max(given.rows.kind, target.kind) > Kind.COUNT or not step.is_index_type("T"):
        raise MixingError(MIXES)
    role: Literal["starts", "limits"] = "starts" if step.attribute("exclusive").b else "limits"
    return Tensor(given.dims, Positions(target, 0, 0, role))


@rule("ReverseV2 Roll")
def _reorder(step: Step) -> Value:
    given = step.moved(0)
    if given.axis in step.axes(-1, len(given.shape)):
        raise MixingError(MIXES)
    return Tensor(given.dims, values.picked(given.content))


@rule("ReverseSequence")
def _reverse_sequence(step: Step) -> Value:
    dims, (lengths,) = step.data(0).shape, step.data(1).shape
    layout.shared(dims[axis_in(step.attribute("seq_dim").i, len(dims))])
    layout.same(dims[axis_in(step.attribute("batch_dim").i, len(dims))], lengths)
    return Tensor(dims)
