"""Says where the rows and the positions lie in a tensor, even if one axis holds both."""

import enum
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from gateway._graph.axes import sizes
from gateway._graph.axes.layout import MixingError
from gateway._graph.axes.sizes import Size
from gateway._graph.positions.shapes import Shape


class Role(enum.Enum):
    """Names what a factor of an axis counts."""

    ROW = enum.auto()
    POSITION = enum.auto()


Factor: TypeAlias = Role | int
Axis: TypeAlias = tuple[Factor, ...]
"""Its size is the product of these, of which the last varies fastest. No number is 1."""
Layout: TypeAlias = tuple[Axis, ...]


def flat(layout: Iterable[Axis]) -> list[Factor]:
    return [factor for axis in layout for factor in axis]


def count(layout: Iterable[Axis], role: Role) -> int:
    return flat(layout).count(role)


def has_roles(axis: Axis) -> bool:
    return any(isinstance(factor, Role) for factor in axis)


def merged(factors: Iterable[Factor]) -> Iterator[Factor]:
    """Multiplies neighbouring numbers."""
    number = 1
    for factor in factors:
        if isinstance(factor, int):
            number *= factor
            continue
        yield from (number, factor) if number != 1 else (factor,)
        number = 1
    if number != 1:
        yield number


class Geometry(NamedTuple):
    """Has the number of rows and of positions in each, either of which may be open."""

    rows: Size
    length: Size

    def size(self, factors: Iterable[Factor]) -> Size:
        known = {Role.ROW: self.rows, Role.POSITION: self.length}
        return sizes.product(each if isinstance(each, int) else known[each] for each in factors)

    def shape(self, layout: Layout) -> Shape:
        return tuple(map(self.size, layout))

    def axis(self, size: Size) -> Axis:
        """Only an open size shows its role. A fixed size gets it from an axis that it meets."""
        roles: list[Factor] = []
        for role, own in zip(Role, self, strict=True):
            if not isinstance(own, int) and (rest := sizes.quotient(size, own)) is not None:
                roles, size = [*roles, role], rest
        if not isinstance(size, int):
            raise MixingError("has an open size that is neither the rows nor the positions")
        return tuple(merged([*roles, size]))

    def reshaped(self, layout: Layout, shape: Shape) -> Layout:
        """Deals the factors out to new axes. A number may be split between two, and a role not."""
        left, axes = deque(merged(flat(layout))), []
        for size in shape:
            axis: list[Factor] = []
            while left and (size != 1 or self.size([left[0]]) == 1):
                factor = left.popleft()
                if (rest := sizes.quotient(size, self.size([factor]))) is None:
                    if not isinstance(factor, int) or not isinstance(size, int) or factor % size:
                        raise MixingError("splits the rows or the positions")
                    left.appendleft(factor // size)
                    factor, rest = size, 1
                axis, size = [*axis, factor], rest
            axes.append(tuple(axis))
        if left or self.shape(tuple(axes)) != shape:
            raise MixingError("changes the number of elements")
        return tuple(axes)
