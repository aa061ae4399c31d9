"""Describes the axis of a tensor that carries the rows, and how axes fit together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from gateway._graph.axes import sizes
from gateway._graph.axes.sizes import Kind, Size

_MOST_BLOCKS = 256

MIXES = "mixes values along the axis of the rows"
TAKES_A_SIZE = "takes a size from the axis of the rows"


class MixingError(Exception):
    """Says why an op's result is not shown to be independent, as a clause after the op's name."""


@dataclass(frozen=True)
class Rows:
    """Stands for an axis whose positions each belong to one call.

    A call's own positions, in order, are the whole axis that it would have had alone.
    """

    blocks: tuple[Size, ...]
    """These lie one after another. Each is a multiple of one count, and has all the calls."""
    repeats: Size = 1
    """The blocks come this many times, as the rows do once a time axis is flattened into them."""

    @property
    def size(self) -> Size:
        return self.repeats * sum(self.blocks[1:], self.blocks[0])

    @property
    def kind(self) -> Kind:
        own = max(block.kind for block in self.blocks if not isinstance(block, int))
        return own if len(self.blocks) == 1 and self.repeats == 1 else max(own, Kind.SCATTERED)

    def times(self, each: Size) -> "Rows":
        """Puts that many positions in the place of each one."""
        if not sizes.is_shared(each) or each == 0:
            raise MixingError(TAKES_A_SIZE)
        return Rows(tuple(block * each for block in self.blocks), self.repeats)

    def over(self, each: Size) -> "Rows | None":
        """Undoes `times`, if that is exact."""
        blocks = [found for block in self.blocks if (found := sizes.quotient(block, each))]
        is_exact = len(blocks) == len(self.blocks) and sizes.is_shared(each)
        return Rows(tuple(blocks), self.repeats) if is_exact else None

    def tiled(self, times: Size) -> "Rows":
        if not sizes.is_shared(times) or times == 0:
            raise MixingError(TAKES_A_SIZE)
        return Rows(self.blocks, self.repeats * times)

    def _listed(self) -> tuple[Size, ...]:
        if not isinstance(self.repeats, int) or self.repeats * len(self.blocks) > _MOST_BLOCKS:
            raise MixingError(MIXES)
        return self.blocks * self.repeats

    @staticmethod
    def _of_blocks(blocks: tuple[Size, ...]) -> "Rows":
        return Rows(blocks[:1], len(blocks)) if len(set(blocks)) == 1 else Rows(blocks)

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        if len(set(parts)) == 1:
            return parts[0].tiled(len(parts))
        return Rows._of_blocks(tuple(block for part in parts for block in part._listed()))

    def between(self, begin: Size, end: Size) -> "Rows":
        """Cuts the axis, which is possible only between blocks."""
        if (begin, end) == (0, self.size):
            return self
        blocks, edges = self._listed(), list[Size]([0])
        for block in blocks:
            edges.append(edges[-1] + block)
        if begin not in edges or end not in edges or edges.index(begin) >= edges.index(end):
            raise MixingError("picks among the rows")
        return Rows._of_blocks(blocks[edges.index(begin) : edges.index(end)])


Dim: TypeAlias = Size | Rows
"""This is the size of one axis, which is shared unless it is `Rows`."""
Dims: TypeAlias = tuple[Dim, ...]


def size_of(dim: Dim) -> Size:
    return dim.size if isinstance(dim, Rows) else dim


def volume(dims: Iterable[Dim]) -> Size:
    return sizes.product(map(size_of, dims))


def dim_of(size: Size, like: Iterable[Dim] = ()) -> Dim:
    """Returns an axis of that size, which is one of `like` if that has the same."""
    if sizes.is_shared(size):
        return size
    if found := [dim for dim in like if isinstance(dim, Rows) and dim.size == size]:
        return found[0]
    if sizes.count_in(size) is None:
        raise MixingError(TAKES_A_SIZE)
    return Rows((size,))


def shared(dim: Dim) -> Size:
    """Returns an axis along which an op mixes values."""
    if isinstance(dim, Rows):
        raise MixingError(MIXES)
    return dim


def flattened(dims: Dims) -> Rows:
    """Returns the one axis into which a tensor with rows flattens."""
    for axis, dim in enumerate(dims):
        if isinstance(dim, Rows):
            return dim.tiled(volume(dims[:axis])).times(volume(dims[axis + 1 :]))
    raise MixingError(MIXES)


def same(one: Dim, other: Dim) -> Dim:
    """Returns the axis of two that an op fails on unless they are equally long."""
    if one == other:
        return one
    if not isinstance(one, Rows) and not isinstance(other, Rows):
        return other if isinstance(other, int) else one
    if isinstance(one, Rows) and isinstance(other, Rows):
        if one.blocks == other.blocks:
            return one
        counts = {sizes.count_in(block) for block in (*one.blocks, *other.blocks)}
        if (len(one.blocks), len(other.blocks), len(counts), one.repeats) == (
            1,
            1,
            1,
            other.repeats,
        ):
            return other if other.blocks == (*counts,) else one
    raise MixingError("pairs the rows with an axis that does not carry the same rows")


def _broadcast(one: Dim, other: Dim) -> Dim:
    if one == 1 or other == 1:
        return other if one == 1 else one
    if isinstance(one, sizes.Polynomial) and isinstance(other, sizes.Polynomial) and one != other:
        return _either(one, other)
    return same(one, other)


def _either(*both: sizes.Polynomial) -> Size:
    """Names a size by all those that it was broadcast from, in whatever order."""
    sources: set[Size] = set()
    for size in both:
        symbol = sizes.only_symbol(size)
        sources |= symbol.key if symbol and isinstance(symbol.key, frozenset) else {size}
    return sizes.unknown(frozenset(sources), marks=sizes.marks_of(both))


def broadcast(first: Dims, *others: Dims) -> Dims:
    for other in others:
        if other and other != first:
            rank = max(len(first), len(other))
            padded = ((1,) * (rank - len(dims)) + dims for dims in (first, other))
            first = tuple(map(_broadcast, *padded))
    return first
