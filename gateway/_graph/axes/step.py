"""Gives a rule one node, with what is known of its inputs."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

from gateway._graph.axes import layout, sizes, values
from gateway._graph.axes.layout import Dims, MixingError, Rows
from gateway._graph.axes.sizes import NO_MARKS, Kind, Marks, Padding, Polynomial, Size
from gateway._graph.axes.values import (
    AtLeast,
    Columns,
    Elements,
    Fact,
    Mixed,
    Splits,
    Sweep,
    Tensor,
    Value,
)
from gateway._tf import attributes, dtypes
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

_INDEX_TYPES = (dtypes.INT32.code, dtypes.INT64.code)


class RankError(MixingError):
    """Says that the op would fail on inputs of these ranks."""

    def __init__(self) -> None:
        super().__init__("cannot take an input of that rank")


def refusal(value: Value) -> MixingError:
    """Says why a value is not one that an op may compute with."""
    if isinstance(value, Tensor) and isinstance(value.content, Elements):
        return MixingError("uses the size of the batch as a value")
    if isinstance(value, Splits) or (isinstance(value, Tensor) and value.content):
        return MixingError("uses positions in the batch as values")
    return MixingError("takes the rows where it treats all values together")


class Step:
    """Stands for one visit to a node. An input that its rule does not ask for must be shared."""

    __slots__ = ("asked", "inputs", "is_fetchable", "marks", "name", "node", "op")

    def __init__(self, node: Message, name: str, inputs: list[Value], is_fetchable: bool) -> None:
        self.node, self.name, self.inputs, self.is_fetchable = node, name, inputs, is_fetchable
        self.op: str = node.op
        self.asked: set[int] = set()
        self.marks: Marks = NO_MARKS
        """Its outputs get these, but for sizes, which have their own."""
        for each in inputs:
            if each.marks:
                self.marks |= each.marks

    def attribute(self, name: str) -> Any:
        return attributes.attribute(self.node, name)

    def stated(self, slot: int) -> list[int] | None:
        """Returns the shape that the exporter noted for an output, if it did."""
        noted = self.node.attr
        shapes = noted["_output_shapes"].list.shape if "_output_shapes" in noted else ()
        if not -len(shapes) <= slot < len(shapes) or shapes[slot].unknown_rank:
            return None
        return [dim.size for dim in shapes[slot].dim]

    def is_index_type(self, name: str) -> bool:
        return self.attribute(name).type in _INDEX_TYPES

    def places(self, argument: str) -> range:
        """Finds the inputs that make up one argument of the op, which may be a list."""
        end = 0
        for each in runtime().definition(self.op).input_arg:
            begin, end = end, end + len(attributes.codes_of(self.node, each))
            if each.name == argument:
                return range(begin, end)
        raise KeyError(argument)

    def value(self, place: int) -> Value:
        self.asked.add(place % len(self.inputs))
        return self.inputs[place]

    def tensor(self, place: int) -> Tensor:
        """Returns an input whose values the op only moves, or whose content the rule looks at."""
        if isinstance(found := self.value(place), Tensor):
            return found
        raise refusal(found)

    def data(self, place: int) -> Tensor:
        """Returns an input that the op computes with."""
        if (found := self.tensor(place)).is_plain:
            return found
        raise refusal(found)

    def moved(self, place: int) -> Tensor:
        """Returns an input whose values the op may move to any place."""
        found = self.tensor(place)
        if isinstance(found.content, Columns | Elements) and not found.is_plain:
            raise refusal(found)
        return found

    def leading(self, place: int, rank: int | None = None) -> Rows:
        """Returns the first axis of an input that must carry the rows there."""
        first, *_ = dims = self.data(place).shape or (1,)
        if rank is not None and len(dims) != rank:
            raise RankError
        if not isinstance(first, Rows):
            raise MixingError(layout.MIXES)
        return first

    def splits(self, place: int) -> Splits:
        if isinstance(found := self.value(place), Splits):
            return found
        raise MixingError("takes row splits that are not shown to keep the rows apart")

    def sizes(self, place: int) -> tuple[Size, ...]:
        """Returns the values of a small integer input, with a symbol for each that is not known."""
        found = self.tensor(place)
        if found.elements is not None:
            return found.elements
        count = layout.volume(found.shape)
        if not values.is_shared(found):
            raise refusal(found)
        if not isinstance(count, int) or count > values.MOST_ELEMENTS:
            raise MixingError("takes a shape whose rank the graph does not state")
        return tuple(sizes.unknown((found, at), marks=found.marks) for at in range(count))

    def size(self, place: int) -> Size:
        (only,) = self.sizes(place)
        return only

    def integers(self, place: int) -> list[int]:
        found = self.sizes(place)
        if len(known := [each for each in found if isinstance(each, int)]) < len(found):
            raise MixingError("takes an axis that is not a constant")
        return known

    def axes(self, place: int, rank: int) -> list[int]:
        return [axis_in(axis, rank) for axis in self.integers(place)]

    def dims(self, place: int, like: Dims = ()) -> Dims:
        return tuple(layout.dim_of(size, like) for size in self.sizes(place))

    def unknown(self, *key: Hashable) -> Size:
        """Returns a shared size that this node makes."""
        return sizes.unknown((self.name, *key), marks=self.marks)

    def unknowns(self, rank: int, *key: Hashable) -> Dims:
        return tuple(self.unknown(*key, axis) for axis in range(rank))

    def count(self, parent: Rows, *key: Hashable) -> Rows:
        """Returns a new axis, with any number of positions for each of `parent`, in its order."""
        return Rows((sizes.unknown((self.name, *key), max(parent.kind, Kind.COUNT)),))

    def padded(
        self, slot: int, measure: Literal["shape", "dense_shape", "value", "rows"], *key: Hashable
    ) -> Polynomial:
        """Returns a length that the longest row sets, and that one of its outputs shows."""
        if not self.is_fetchable:
            raise MixingError("pads to the longest row inside a loop or a branch")
        marks = self.marks | {Padding(self.op, self.name, slot, measure)}
        return sizes.unknown((self.name, slot, *key), marks=marks)

    def ignore_marks_of(self, *places: int) -> None:
        """Says that the outputs' values do not depend on the padded lengths in these inputs."""
        kept = (each for at, each in enumerate(self.inputs) if at not in places)
        self.marks = NO_MARKS.union(*(each.marks for each in kept))

    def mixed(self, why: str, fact: Fact | AtLeast | Sweep | None = None) -> Mixed:
        return Mixed(self.op, self.name, why, fact, self.marks)


def axis_in(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise RankError
    return axis % rank


Rule: TypeAlias = Callable[[Step], Value | Sequence[Value]]
"""It gives the outputs of a node that has no mixed input, or raises MixingError."""

RULES: dict[str, Rule] = {}
_R = TypeVar("_R", bound=Rule)


def rule(ops: str) -> Callable[[_R], _R]:
    """Makes a function the rule of these ops, whose names are separated by spaces."""

    def add(function: _R) -> _R:
        for op in ops.split():
            assert op not in RULES, op
            RULES[op] = function
        return function

    return add
