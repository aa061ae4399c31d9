"""Finds the rows and the positions in a partition's inputs, from the shape of its masks."""

from collections.abc import Mapping
from typing import Literal

from gateway._backends.partitions import Partition
from gateway._backends.plan import PackedInput
from gateway._backends.settings import Packing
from gateway._graph.axes.layout import MixingError
from gateway._graph.flat.nodes import Tensor
from gateway._graph.positions import factors, masks
from gateway._graph.positions.factors import Geometry, Layout, Role
from gateway._graph.positions.masks import Known
from gateway._graph.positions.ranges import Range
from gateway._graph.positions.shapes import Shape, Shapes, size_of
from gateway._tf.arguments import Part

_ROWS, _POSITIONS = (Role.ROW,), (Role.POSITION,)
_FIRST_AXES: dict[Layout, Literal["rows", "tokens", "shared"]] = {
    (_ROWS,): "rows",
    (_ROWS + _POSITIONS,): "tokens",
}


class Seeds:
    """Says what is known of each input, to the analysis and to the core."""

    def __init__(self, partition: Partition, asked: Packing) -> None:
        self._padding = {mask.input: mask.padding for mask in asked.masks}
        rows, *rest = partition.cut.inputs[min(self._padding)].shape
        (length,) = (size for size in rest if size != 1)
        self.stated, self.geometry = (rows, length), Geometry(size_of(rows), size_of(length))
        self.known: dict[Tensor, Known] = {}
        self._shapes: dict[Tensor, Shape] = {}
        planned = []
        triples = zip(partition.inputs, partition.cut.inputs, asked.limits, strict=True)
        for place, (tensor, stated, limit) in enumerate(triples):
            layout, padding = self._layout(stated.shape), self._padding.get(place)
            if Role.ROW in factors.flat(layout[1:]):
                raise MixingError("an input does not have its rows on the first axis")
            if padding is not None and factors.flat(layout) != [*_ROWS, *_POSITIONS]:
                raise MixingError("a mask does not have one value for each position")
            if partition.flat.dtype(tensor) not in masks.INTEGERS:
                self.known[tensor] = self._seed(layout, padding, limit)
            self._shapes[tensor] = self.geometry.shape(layout)
            planned.append(PackedInput(_FIRST_AXES.get(layout[:1], "shared"), limit, padding))
        self.planned = tuple(planned)

    def shapes_in(self, partition: Partition, variables: Mapping[str, Part]) -> Shapes:
        return Shapes(partition.nodes, self._shapes, variables)

    def _layout(self, shape: tuple[int, ...]) -> Layout:
        """Of the axes of a fixed length, only the first after the rows is taken for positions."""
        rows, length = self.stated
        if shape and shape[0] < 0 and shape[0] not in self.stated:  # the core checks its size
            return (_ROWS + _POSITIONS, *map(self.geometry.axis, map(size_of, shape[1:])))
        layout = list(map(self.geometry.axis, map(size_of, shape)))
        if shape[:1] == (rows,):
            layout[0] = _ROWS
            if length in shape[1:]:
                layout[shape.index(length, 1)] = _POSITIONS
        return tuple(layout)

    @staticmethod
    def _seed(layout: Layout, padding: int | None, limit: float) -> Known:
        def entry(key: tuple[bool, ...]) -> Range:
            if padding is None:
                return Range(-limit, limit)
            value = 1 - padding if key[0] else padding
            return Range(value, value)

        return Known(layout, masks.table_of(layout, entry))
