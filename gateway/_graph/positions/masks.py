"""Shows that the padding of a partition's rows cannot reach its outputs.

Each position is real or is padding, as the masks say. Each tensor has a range for each kind of
position. An op may combine positions only if padding drops out: it is zero in a sum, or lies so far
below the real scores that a softmax gives it zero.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from gateway._graph.axes import sizes
from gateway._graph.axes.layout import MixingError
from gateway._graph.flat.nodes import Node, Tensor
from gateway._graph.positions import factors, labels, ranges
from gateway._graph.positions.factors import Axis, Geometry, Layout, Role
from gateway._graph.positions.labels import Labels, Row
from gateway._graph.positions.ranges import ANY, MODERATE, ZERO, Range
from gateway._graph.positions.shapes import Shapes
from gateway._tf import dtypes, tensors
from gateway._tf.arguments import Part

Table: TypeAlias = Mapping[tuple[bool, ...], Range]
"""Its keys say, for each of a tensor's axes of positions, whether the position is real."""
_Place: TypeAlias = tuple[Hashable, int]  # of a factor: the label of its axis, and its index there

INTEGERS = (dtypes.INT32.code, dtypes.INT64.code)
_MOST_READ = 1 << 16  # elements of a constant; reading all the weights would slow a load


@dataclass(frozen=True)
class Known:
    """Holds what is known of one tensor of floats or booleans."""

    layout: Layout
    table: Table
    is_deep: bool = False
    """It follows from a matrix product that is computed for each position."""

    @property
    def positions(self) -> int:
        return factors.count(self.layout, Role.POSITION)

    @property
    def has_rows(self) -> bool:
        return factors.count(self.layout, Role.ROW) == 1


def table_of(layout: Layout, entry: Callable[[tuple[bool, ...]], Range]) -> Table:
    keys = itertools.product((True, False), repeat=factors.count(layout, Role.POSITION))
    return {key: entry(key) for key in keys}


def _places(row: Row, layout: Layout) -> list[_Place]:
    return [
        (label, index)
        for label, axis in zip(row, layout, strict=True)
        for index, factor in enumerate(axis)
        if factor is Role.POSITION
    ]


class _Visit:
    """Works out the result of one node that has labels."""

    def __init__(
        self, op: str, found: Labels, taken: Mapping[int, Known], geometry: Geometry
    ) -> None:
        self._op, self._labels, self._taken, self._geometry = op, found, taken, geometry
        self.axes: dict[Hashable, Axis] = defaultdict(tuple)
        for label, axis in self._labelled(taken):
            if axis and not factors.has_roles(self.axes[label]):
                self.axes[label] = axis
        self.operands = {place: self._as_operand(place) for place in taken}
        mixed = [(label, self.axes[label]) for label in found.mixed]
        self.along = [label for label, axis in mixed if factors.has_roles(axis)]
        """The label of the axis of positions that it combines, if it does."""
        if [self.axes[label] for label in self.along] not in ([], [(Role.POSITION,)]):
            raise MixingError("combines rows, or positions with another axis")

    def _labelled(self, places: Iterable[int]) -> Iterable[tuple[Hashable, Axis]]:
        for place in places:
            yield from zip(self._labels.operands[place], self._taken[place].layout, strict=True)

    def _as_operand(self, place: int) -> Layout:
        """An axis of a fixed size, such as that of position embeddings, takes on its role here."""
        for label, axis in self._labelled([place]):
            is_free = not factors.has_roles(axis) and not self._taken[place].is_deep
            is_as_long = self._geometry.size(axis) == self._geometry.size(self.axes[label])
            if axis not in ((), self.axes[label]) and not (is_free and is_as_long):
                raise MixingError("pairs positions or rows with another axis")
        return tuple(axis and self.axes[label] for label, axis in self._labelled([place]))

    def _ranges(self, padding: Sequence[_Place]) -> list[Range]:
        """Returns each operand's range, where those positions are padding and the others real."""
        places = {at: _places(self._labels.operands[at], x.layout) for at, x in self._taken.items()}
        return [
            each.table[tuple(place not in padding for place in places[at])]
            for at, each in self._taken.items()
        ]

    def _require_no_padding(self) -> None:
        (label,) = self.along
        real, padding = self._ranges([]), self._ranges([(label, 0)])
        if self._op in labels.PRODUCTS or self._op == "Sum":
            drops_out = ZERO in padding
        elif self._op in ("Max", "Softmax"):
            drops_out = padding[0].high + ranges.UNDERFLOW < real[0].low
        else:
            drops_out = self._labels.ends.get(label) == 0
        if not drops_out:
            raise MixingError("lets padding reach a real position")

    def _range(self, padding: Sequence[_Place], *, is_deep: bool) -> Range:
        if self._op == "Softmax":
            is_masked = self.along and padding == [(self.along[0], 0)]
            return ZERO if is_masked else ranges.FRACTION
        found = ranges.of_result(self._op, self._ranges(padding))
        are_deep = all(each.is_deep for each in self._taken.values())
        if found is None or (self._op == "Mul" and are_deep and found != ZERO):
            return MODERATE if is_deep else ANY
        return found

    def result(self, shape: Layout) -> Known:
        """`shape` has the axes that no operand gives."""
        if self.along:
            self._require_no_padding()
        row, taken = self._labels.result, self._taken.values()
        layout = tuple(self.axes[label] or axis for label, axis in zip(row, shape, strict=True))
        if factors.count(layout, Role.ROW) > 1 or factors.count(layout, Role.POSITION) > 2:
            raise MixingError("pairs rows with each other, or too many positions")
        places = _places(row, layout)
        is_deep = any(each.is_deep for each in taken) or (
            self._op in labels.PRODUCTS and {*Role} <= {*factors.flat(layout)}
        )

        def entry(key: tuple[bool, ...]) -> Range:
            padding = [place for place, is_real in zip(places, key, strict=True) if not is_real]
            return self._range(padding, is_deep=is_deep)

        return Known(layout, table_of(layout, entry), is_deep)


class Masks:
    """Follows the masks through some nodes. Raises MixingError where padding may reach a result."""

    def __init__(self, shapes: Shapes, geometry: Geometry, inputs: Mapping[Tensor, Known]) -> None:
        self._shapes, self._geometry = shapes, geometry
        self.known = dict(inputs)
        self.operands: dict[str, Mapping[int, Layout]] = {}
        """These are the layouts that each node gives to its operands, by their places."""
        self.combining: dict[str, list[int]] = {}
        """These nodes combine positions, of the operands at those places."""
        self.reads_first = False
        """Whether a node reads the first position, which then has to be real."""

    def _plain(self, tensor: Tensor, entry: Range) -> Known:
        layout = tuple(map(self._geometry.axis, self._shapes[tensor]))
        return Known(layout, table_of(layout, lambda _: entry))

    def _operand(self, tensor: Tensor) -> Known:
        if tensor in self.known:
            return self.known[tensor]
        found = self._shapes.elements(tensor) or ()
        if not found or len(numbers := [n for n in found if isinstance(n, int)]) < len(found):
            raise MixingError("computes with the number of rows or of positions")
        return self._plain(tensor, ranges.around(numbers))

    def _visit(self, node: Node) -> None:
        own = Tensor(node.name)
        if node.op in labels.RESHAPES:
            given = self._operand(node.inputs[0])
            layout = self._geometry.reshaped(given.layout, self._shapes[own])
            self.known[own], self.operands[node.name] = (
                replace(given, layout=layout),
                {0: given.layout},
            )
            return
        found = labels.of(node, self._shapes)
        taken = {place: self._operand(node.inputs[place]) for place in found.operands}
        is_test = node.op == "Cast" and node.outputs[0].dtype == dtypes.BOOL.code
        visit = _Visit("IsNotZero" if is_test else node.op, found, taken, self._geometry)
        self.operands[node.name] = visit.operands
        if visit.along:
            rows = found.operands.items()
            self.combining[node.name] = [place for place, row in rows if visit.along[0] in row]
            self.reads_first |= bool(found.ends)
        for slot in range(1 if node.op.startswith("FusedBatchNorm") else len(node.outputs)):
            tensor = Tensor(node.name, slot)
            self.known[tensor] = visit.result(self._plain(tensor, ANY).layout)

    def follow(self, nodes: Sequence[Node], variables: Mapping[str, Part]) -> None:
        for node in nodes:
            own = Tensor(node.name)
            try:
                if node.is_constant:
                    count = sizes.product(self._shapes[own])
                    is_small = isinstance(count, int) and count <= _MOST_READ
                    entry = _range_of(node, variables) if is_small else ANY
                    self.known[own] = self._plain(own, entry)
                elif node.outputs[0].dtype not in INTEGERS or self._shapes.elements(own) is None:
                    self._visit(node)
            except MixingError as error:
                raise MixingError(f'{node.op} "{node.name}" {error}') from None


def _range_of(constant: Node, variables: Mapping[str, Part]) -> Range:
    _, _, numbers = (
        variables[constant.variable]
        if constant.variable
        else tensors.of_proto(constant.name, constant.attribute("value").tensor)
    )
    return Range(min(numbers, default=0), max(numbers, default=0))
