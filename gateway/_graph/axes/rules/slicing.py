"""Has the rules of ops that cut a tensor."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from gateway._graph.axes import layout, loops, sizes, values
from gateway._graph.axes.layout import TAKES_A_SIZE, Dim, MixingError, Rows
from gateway._graph.axes.sizes import Item, Size
from gateway._graph.axes.step import RankError, Step, axis_in, refusal, rule
from gateway._graph.axes.values import Columns, Positions, Splits, Tensor, Value

_PICKS = "picks among the rows"


class Range(NamedTuple):
    """Says what is taken of one axis, as a Python slice does."""

    begin: Size | None = None
    end: Size | None = None
    stride: Size = 1

    def as_slice(self) -> slice | None:
        is_known = all(each is None or isinstance(each, int) for each in self)
        return slice(*self) if is_known else None


Cut = Range | Size | None
"""This is a range, an index that drops the axis, or None for a new axis."""


def take_row(step: Step, rows: Rows, index: Size) -> None:
    """Marks the outputs as one row's, if the index is that of a loop over those rows."""
    if not (sweep := loops.sweep_of(index)) or sweep.rows != rows:
        raise MixingError(_PICKS)
    step.marks |= {Item(sweep.loop)}


def _length(step: Step, axis: int, dim: Dim, taken: Range) -> Dim:
    begin, end, stride = taken
    if stride == 1 and begin in (None, 0) and end in (None, layout.size_of(dim)):
        return dim
    if isinstance(dim, Rows):
        if stride != 1:
            raise MixingError(_PICKS)
        return dim.between(begin or 0, dim.size if end is None else end)
    if not all(each is None or sizes.is_shared(each) for each in taken):
        raise MixingError(TAKES_A_SIZE)
    known = taken.as_slice()
    return len(range(dim)[known]) if known and isinstance(dim, int) else step.unknown(axis)


def _of_listed(cut: Cut, listed: tuple[object, ...]) -> tuple[int, ...] | None:
    """Returns the places that a cut takes of a short axis, if they are known."""
    places = range(len(listed))
    if isinstance(cut, Range):
        return tuple(places[known]) if (known := cut.as_slice()) else None
    return (places[cut],) if isinstance(cut, int) else None


def _cut(step: Step, given: Tensor, cuts: list[Cut]) -> Tensor:
    dims: list[Dim] = []
    axes = enumerate(given.shape)
    for cut in cuts:
        axis, dim = (0, 1) if cut is None else next(axes)
        if cut is None or isinstance(cut, Range):
            dims.append(_length(step, axis, dim, cut or Range()))
        elif isinstance(dim, Rows):
            take_row(step, dim, cut)
            step.data(0)
        elif not sizes.is_shared(cut):
            raise MixingError(TAKES_A_SIZE)
    real = [cut for cut in cuts if cut is not None]
    content = given.content
    listed = given.elements if len(real) == 1 else None
    if listed is not None and (places := _of_listed(real[0], listed)) is not None:
        return values.of_sizes(tuple(dims), [listed[at] for at in places])
    if isinstance(content, Columns):
        places = _of_listed(real[-1], content.positions)
        if places is None or (cuts[-1] is None and len(places) > 1):
            raise refusal(given)
        content = values.of_columns(tuple(content.positions[at] for at in places))
    elif not isinstance(content, Positions):
        step.data(0)
        return Tensor(tuple(dims))
    made = Tensor(tuple(dims), content)
    if made.rows != given.rows or (len(real) > 1 and not isinstance(given.content, Columns)):
        made.content = values.picked(content)
    return made


def _of_splits(splits: Splits, cuts: list[Cut]) -> Value:
    (cut,) = cuts
    count = splits.segments.size
    if not isinstance(cut, Range):
        if cut in (0, -1, count):
            return values.scalar(0 if cut == 0 else splits.target.size)
        raise refusal(splits)
    is_from_first, is_to_last = cut.begin in (None, 0), cut.end in (None, count + 1)
    if is_from_first and is_to_last and (segments := splits.segments.over(cut.stride)):
        return Splits(segments, splits.target)
    if cut.stride == 1 and is_from_first and cut.end in (-1, count):
        return Tensor((splits.segments,), Positions(splits.target, 0, 0, "starts"))
    if cut.stride == 1 and cut.begin == 1 and is_to_last:
        return Tensor((splits.segments,), Positions(splits.target, 0, 0, "limits"))
    raise refusal(splits)


def _sliced(step: Step, cuts: list[Cut]) -> Value:
    given = step.value(0)
    return (
        _of_splits(given, cuts) if isinstance(given, Splits) else _cut(step, step.tensor(0), cuts)
    )


def _rank(step: Step) -> int:
    return 1 if isinstance(step.value(0), Splits) else len(step.tensor(0).shape)


def cuts_of(step: Step) -> Iterator[Cut]:
    """Says what a StridedSlice does with each axis."""
    names = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    no_begin, no_end, dots, new, shrunk = (step.attribute(f"{name}_mask").i for name in names)
    written = list(zip(step.sizes(1), step.sizes(2), step.sizes(3), strict=True))
    left = _rank(step) - sum(not (dots | new) >> at & 1 for at in range(len(written)))
    if left < 0:
        raise RankError
    for at, (begin, end, stride) in enumerate(written):
        if dots >> at & 1:
            yield from [Range()] * left
        elif new >> at & 1:
            yield None
        elif shrunk >> at & 1:
            yield begin
        else:
            yield Range(
                None if no_begin >> at & 1 else begin, None if no_end >> at & 1 else end, stride
            )
    yield from [Range()] * (0 if dots else left)


@rule("StridedSlice")
def _strided_slice(step: Step) -> Value:
    return _sliced(step, list(cuts_of(step)))


@rule("Slice")
def _slice(step: Step) -> Value:
    pairs = list(zip(step.sizes(1), step.sizes(2), strict=True))
    if len(pairs) != _rank(step):
        raise RankError
    return _sliced(step, [Range(at, None if size == -1 else at + size) for at, size in pairs])


def _along(step: Step, given: Tensor, axis: int, cut: Cut) -> Tensor:
    return _cut(step, given, [cut if at == axis else Range() for at in range(len(given.shape))])


@rule("Unpack")
def _unpack(step: Step) -> list[Value]:
    given = step.tensor(0)
    axis = axis_in(step.attribute("axis").i, len(given.shape))
    return [_along(step, given, axis, at) for at in range(step.attribute("num").i)]


@rule("Split SplitV")
def _split(step: Step) -> list[Value]:
    place, count = int(step.op == "Split"), step.attribute("num_split").i
    given = step.moved(place) if place else step.tensor(0)
    (axis,) = step.axes(0 if place else 2, len(given.shape))
    size = layout.size_of(dim := given.shape[axis])
    if place:
        each = sizes.quotient(size, count)
        lengths = [step.unknown() if each is None else each] * count
    else:
        rest = size - sum(each for each in step.sizes(1) if each != -1)
        lengths = [rest if each == -1 else each for each in step.sizes(1)]
    edges = list(itertools.pairwise(itertools.accumulate(lengths, initial=0)))
    if given.elements is not None and len(given.shape) == 1 and not place:
        return [_along(step, given, 0, Range(*ends)) for ends in edges]
    content = values.picked(step.moved(place).content)
    parts = [
        dim.between(begin, end)
        if isinstance(dim, Rows)
        else layout.shared(layout.dim_of(end - begin))
        for begin, end in edges
    ]
    return [
        Tensor((*given.shape[:axis], part, *given.shape[axis + 1 :]), content) for part in parts
    ]
