"""Has the rules of ops that read a shape, make a tensor from one, or change only the shape."""

import math
from collections.abc import Sequence

from gateway._graph.axes import layout, sizes, values
from gateway._graph.axes.layout import MIXES, TAKES_A_SIZE, Dim, Dims, MixingError, Rows
from gateway._graph.axes.sizes import BATCH, Size
from gateway._graph.axes.step import RankError, Step, axis_in, refusal, rule
from gateway._graph.axes.values import Columns, Elements, Positions, Splits, Tensor, Value
from gateway._tf import dtypes, tensors

FOR_EACH_ROW = "for each row"
"""This is in the key of a factor of the rows that a reshape makes, and that is usually 1."""

_FOLLOWED = (dtypes.INT32.code, dtypes.INT64.code, dtypes.BOOL.code)


@rule("Const")
def _constant(step: Step) -> Value:
    proto = step.node.attr["value"].tensor
    dims = tuple(dim.size for dim in proto.tensor_shape.dim)
    count = layout.volume(dims)
    if proto.dtype in _FOLLOWED and isinstance(count, int) and 0 <= count <= values.MOST_ELEMENTS:
        return Tensor(dims, Elements(tuple(tensors.of_proto(step.name, proto)[2])))
    return Tensor(dims)


@rule("VarHandleOp Variable VariableV2")
def _variable(step: Step) -> Value:
    """A handle stands for its variable's value."""
    shape = step.attribute("shape").shape
    if shape.unknown_rank or (step.op == "Variable" and not shape.dim):
        return Tensor(None)
    return Tensor(tuple(step.unknown(n) if d.size < 0 else d.size for n, d in enumerate(shape.dim)))


@rule("ReadVariableOp")
def _read(step: Step) -> Value:
    return Tensor(variable_dims(step))


def variable_dims(step: Step) -> Dims | None:
    """Returns the shape of the variable whose handle is the first input."""
    handle = step.tensor(0)
    return handle.dims if handle.made and handle.made.op == "VarHandleOp" else None


def _shape_of(step: Step, place: int) -> list[Size]:
    if isinstance(given := step.value(place), Splits):
        return [given.segments.size + 1]
    return list(map(layout.size_of, step.tensor(place).shape))


@rule("Shape ShapeN")
def _shape(step: Step) -> list[Value]:
    return [values.vector(_shape_of(step, place)) for place in range(len(step.inputs))]


@rule("Size Rank")
def _size(step: Step) -> Value:
    found = _shape_of(step, 0)
    return values.scalar(len(found) if step.op == "Rank" else sizes.product(found))


@rule("BroadcastArgs")
def _broadcast_args(step: Step) -> Value:
    return values.vector(list(map(layout.size_of, layout.broadcast(step.dims(0), step.dims(1)))))


@rule("ListDiff")
def _difference_of_lists(step: Step) -> list[Value]:
    unwanted = step.integers(1)
    kept = {at: each for at, each in enumerate(step.integers(0)) if each not in unwanted}
    return [values.vector(list(kept.values())), values.vector(list(kept))]


@rule("Fill")
def _fill(step: Step) -> Value:
    dims, (value,) = step.dims(0), step.tensor(1).elements or (None,)
    count = layout.volume(dims)
    if value is not None and isinstance(count, int) and count <= values.MOST_ELEMENTS:
        return values.of_sizes(dims, [value] * count)
    step.data(1)
    made = Tensor(dims)
    if made.rows and value:
        made.total = layout.flattened(dims).times(value)
    return made


@rule("Empty RandomUniform RandomUniformInt RandomStandardNormal TruncatedNormal")
def _drawn(step: Step) -> Value:
    """Each row gets random numbers of its own, as it would alone."""
    if (made := Tensor(step.dims(0))).axis is None and step.op != "Empty":
        raise MixingError(MIXES)
    return made


@rule("Range")
def _range(step: Step) -> Value:
    if not step.is_index_type("Tidx"):
        raise refusal(step.inputs[1])
    start, limit, delta = map(step.size, range(3))
    if isinstance(start, int) and isinstance(limit, int) and isinstance(delta, int) and delta:
        listed = range(start, limit, delta)
        return values.vector(list(listed)) if len(listed) <= 64 else Tensor((len(listed),))
    if all(map(sizes.is_shared, (start, limit, delta))):
        return Tensor((limit if (start, delta) == (0, 1) else step.unknown(),))
    for extra in (0, 1, delta) if start == 0 and sizes.is_shared(delta) else ():
        if (count := sizes.quotient(limit - extra, delta)) and sizes.count_in(count):
            rows = Rows((count,))
            if extra != 0:
                return Splits(rows, rows.times(delta))
            return Tensor((rows,), Positions(rows.times(delta), role="cover" if delta == 1 else ""))
    raise MixingError(TAKES_A_SIZE)


def _differ_in_symbols(total: Size, rest: Size) -> bool:
    """Says whether a division may be exact with one input's length taken for another's."""
    if isinstance(total, int) or isinstance(rest, int) or rest.symbols <= total.symbols:
        return False
    return math.gcd(*total.terms.values()) % math.gcd(*rest.terms.values()) == 0


def _solved(step: Step, given: Dims, wanted: list[Size]) -> list[Size]:
    """Fills in the size that is given as -1."""
    if -1 not in wanted:
        return wanted
    total, rest = layout.volume(given), sizes.product(each for each in wanted if each != -1)
    if (found := sizes.quotient(total, rest)) is None:
        count = sizes.count_in(total)
        if sizes.is_shared(total) and sizes.is_shared(rest):
            found = sizes.derived("FloorDiv", total, rest)
        elif count and count == sizes.count_in(rest):
            found = step.unknown()
        elif count == BATCH and sizes.is_shared(rest) and _differ_in_symbols(total, rest):
            found = BATCH * step.unknown(FOR_EACH_ROW)
        else:
            raise MixingError(MIXES)
    return [found if each == -1 else each for each in wanted]


def reshaped(step: Step, given: Dims, asked: Sequence[Size]) -> Dims:
    """Finds the axis that the rows end up on, if each row's elements stay together."""
    wanted = _solved(step, given, list(asked))
    places = [axis for axis, size in enumerate(wanted) if not sizes.is_shared(size)]
    if not any(isinstance(dim, Rows) for dim in given) and not places:
        return tuple(wanted)
    if len(places) != 1:
        raise MixingError(MIXES)
    flat, (axis,) = layout.flattened(given), places
    before, after = sizes.product(wanted[:axis]), sizes.product(wanted[axis + 1 :])
    repeats, inner = sizes.quotient(flat.repeats, before), flat.over(after)
    rows: Dim
    if repeats is not None and inner and Rows(inner.blocks, repeats).size == wanted[axis]:
        rows = Rows(inner.blocks, repeats)
    elif inner and inner.blocks == (wanted[axis],):
        rows = Rows(inner.blocks)
    elif repeats == 1 and (count := sizes.count_in(wanted[axis])):
        if len(flat.blocks) > 1 or count != sizes.count_in(flat.size):
            raise MixingError(MIXES)
        rows = Rows((wanted[axis],))
    else:
        raise MixingError(MIXES)
    return (*wanted[:axis], rows, *wanted[axis + 1 :])


def _with_dims(given: Tensor, dims: Dims) -> Tensor:
    if isinstance(given.content, Columns) and dims[-1:] != given.shape[-1:]:
        raise refusal(given)
    return Tensor(dims, given.content, marks=sizes.marks_of(given.elements or ()))


@rule("Reshape")
def _reshape(step: Step) -> Value:
    if isinstance(splits := step.value(0), Splits) and len(step.sizes(1)) == 1:
        return Splits(splits.segments, splits.target)
    given, asked = step.tensor(0), step.sizes(1)
    if given.dims is None and all(map(sizes.is_shared, asked)):
        return Tensor(tuple(step.unknown() if size == -1 else size for size in asked))
    found = given.content
    if isinstance(found, Positions) and given.made and given.made.op == "Range" and found.role:
        # These count up, so they name the elements of any tensor of the new shape.
        dims = tuple(map(layout.dim_of, _solved(step, given.shape, list(asked))))
        return Tensor(dims, Positions(layout.flattened(dims)))
    return _with_dims(given, reshaped(step, given.shape, asked))


@rule("ExpandDims")
def _expand_dims(step: Step) -> Value:
    given = step.tensor(0)
    (axis,) = step.axes(1, len(given.shape) + 1)
    return _with_dims(given, (*given.shape[:axis], 1, *given.shape[axis:]))


@rule("Squeeze")
def _squeeze(step: Step) -> Value:
    given = step.tensor(0)
    dims = given.shape
    axes = [axis_in(axis, len(dims)) for axis in step.attribute("squeeze_dims").list.i]
    if given.axis in axes or (not axes and not all(isinstance(dim, int) for dim in dims)):
        raise MixingError("drops the axis of the rows when there is one row")
    axes = axes or [axis for axis, dim in enumerate(dims) if dim == 1]
    return _with_dims(given, tuple(dim for axis, dim in enumerate(dims) if axis not in axes))


@rule("Transpose ConjugateTranspose")
def _transpose(step: Step) -> Value:
    given = step.moved(0)
    if len(order := step.axes(1, len(given.shape))) != len(given.shape):
        raise RankError
    return Tensor(tuple(given.shape[axis] for axis in order), values.picked(given.content))


@rule("BroadcastTo")
def _broadcast_to(step: Step) -> Value:
    given = step.moved(0)
    dims = layout.broadcast(step.dims(1, given.shape), given.shape)
    return Tensor(dims, values.picked(given.content))


@rule("Tile")
def _tile(step: Step) -> Value:
    given, multiples = step.moved(0), step.sizes(1)
    if len(multiples) != len(given.shape):
        raise RankError
    dims = tuple(
        dim.tiled(times) if isinstance(dim, Rows) else layout.dim_of(dim * times)
        for dim, times in zip(given.shape, multiples, strict=True)
    )
    return Tensor(dims, values.picked(given.content))
