"""Defines what may be known of one tensor of a batch."""

import enum
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from gateway._graph.axes import sizes
from gateway._graph.axes.layout import Dim, Dims, MixingError, Rows
from gateway._graph.axes.sizes import NO_MARKS, Marks, Size

if TYPE_CHECKING:
    from gateway._graph.axes.step import Step

MOST_ELEMENTS = 64
"""The values of an integer tensor are followed if it has no more than this."""


@dataclass(frozen=True)
class Elements:
    """Has the values of a small tensor of integers or booleans, such as a shape."""

    sizes: tuple[Size, ...]


@dataclass(frozen=True)
class Positions:
    """Says that each value is a position on an axis of rows, and so depends on the calls before."""

    target: Rows
    low: float = 0
    """Each is at least this far after the first position of its own call."""
    high: float = -1
    """Each is at most this far after the end of its own call's positions."""
    role: Literal["", "starts", "limits", "cover"] = ""
    """They are the starts or the limits of ranges that divide the target, or they name all of it
    in order."""
    shift: Size = 0
    """This has been added to each, to make a position on a longer axis."""

    def is_inside(self, dim: Dim) -> bool:
        return dim == self.target and self.low >= 0 > self.high and self.shift == 0


@dataclass(frozen=True)
class Columns:
    """Describes indices, of which some places on the last axis hold positions."""

    positions: tuple[Positions | None, ...]


Content: TypeAlias = Elements | Positions | Columns | None


@dataclass(eq=False, kw_only=True)
class Known:
    """Is the base of all that is not `Mixed`. One object stands for one value in a run."""

    marks: Marks = NO_MARKS
    made: "Step | None" = None


@dataclass(eq=False)
class Tensor(Known):
    """Stands for a tensor that carries the rows on one axis, or that is the same for all calls."""

    dims: Dims | None
    """This is None for a shared tensor of unknown rank."""
    content: Content = None
    total: Rows | None = None
    """Its values are lengths, which divide this axis."""
    axis: int | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        for axis, dim in enumerate(self.dims or ()):
            if type(dim) is Rows:
                if self.axis is not None:
                    raise MixingError("pairs each row with every other")
                self.axis = axis

    @property
    def shape(self) -> Dims:
        if self.dims is None:
            raise MixingError("takes a tensor whose rank the graph does not state")
        return self.dims

    @property
    def rows(self) -> Rows | None:
        dim = None if self.axis is None else self.shape[self.axis]
        return dim if isinstance(dim, Rows) else None

    @property
    def elements(self) -> tuple[Size, ...] | None:
        return self.content.sizes if isinstance(self.content, Elements) else None

    @property
    def is_plain(self) -> bool:
        """This says that a call would find the same values in it alone."""
        if isinstance(self.content, Elements):
            return all(map(sizes.is_shared, self.content.sizes))
        return self.content is None


@dataclass(eq=False)
class Splits(Known):
    """Stands for the row splits of a ragged tensor, which divide `target` among `segments`."""

    segments: Rows
    target: Rows


@dataclass(eq=False)
class TensorList(Known):
    """Stands for a TensorList or a TensorArray. If its length is `Rows`, each item is a row's."""

    length: Dim
    item: Tensor | None = None


class Fact(enum.Enum):
    """Names something that is still known of a mixed value."""

    EVERY = enum.auto()
    """If it is true for a batch, it is true for each call."""
    LOWEST = enum.auto()
    """It is no larger for a batch than for any of its calls."""
    HIGHEST = enum.auto()
    """It is no smaller for a batch than for any of its calls."""
    STRUCTURE = enum.auto()
    """It follows from row splits and indices alone, as TensorFlow's checks of those do."""
    CANNOT_RUN = enum.auto()
    """An op before it fails on inputs of these ranks."""
    SKIPPED = enum.auto()
    """It is in a branch that is never taken."""


class AtLeast(NamedTuple):
    """Says that an integer is no smaller than this."""

    size: Size


class Sweep(NamedTuple):
    """Says that a loop's condition is that its counter has not reached the end of this axis."""

    loop: Hashable
    rows: Rows


@dataclass(frozen=True, eq=False)
class Mixed:
    """Stands for a value in which one call may have affected another, and names the cause."""

    op: str
    node: str
    why: str
    fact: Fact | AtLeast | Sweep | None = None
    marks: Marks = NO_MARKS
    """The fact holds only among calls that have these in common."""


Value: TypeAlias = Tensor | Splits | TensorList | Mixed


def of_sizes(dims: Dims, found: tuple[Size, ...] | list[Size]) -> Tensor:
    content = Elements(tuple(found)) if len(found) <= MOST_ELEMENTS else None
    if content is None and not all(map(sizes.is_shared, found)):
        raise MixingError("holds too many sizes")
    return Tensor(dims, content, marks=sizes.marks_of(found))


def scalar(size: Size) -> Tensor:
    return of_sizes((), (size,))


def vector(found: tuple[Size, ...] | list[Size]) -> Tensor:
    return of_sizes((len(found),), found)


def is_shared(value: Value) -> bool:
    """Says whether it is the same for a batch and for each of its calls."""
    if isinstance(value, TensorList):
        return not isinstance(value.length, Rows) and (not value.item or is_shared(value.item))
    return isinstance(value, Tensor) and value.axis is None and value.is_plain


def columns_of(tensor: Tensor) -> tuple[Positions | None, ...]:
    """Says what each place on the last axis of a tensor of indices holds."""
    width, content = tensor.shape[-1], tensor.content
    if isinstance(content, Columns):
        return content.positions
    if isinstance(content, Elements) and not tensor.is_plain:
        raise MixingError("uses the number of rows as an index")
    if not isinstance(width, int):
        raise MixingError("takes indices of unknown depth")
    return (content if isinstance(content, Positions) else None,) * width


def of_columns(columns: tuple[Positions | None, ...]) -> Content:
    return columns[0] if len(set(columns)) == 1 else Columns(columns) if columns else None


def picked(content: Content) -> Content:
    """Returns what still holds once values have been picked, repeated or reordered."""
    if isinstance(content, Columns):
        return Columns(tuple(each and _picked(each) for each in content.positions))
    return _picked(content) if isinstance(content, Positions) else None


def _picked(found: Positions) -> Positions:
    return Positions(found.target, found.low, found.high, "", found.shift)
