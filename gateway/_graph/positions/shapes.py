"""Gives each tensor of some inlined nodes its shape, as products of the inputs' open sizes."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from gateway._graph.axes import layout, rules, sizes, values  # noqa: F401
from gateway._graph.axes.apply import apply
from gateway._graph.axes.layout import MixingError
from gateway._graph.axes.sizes import Size
from gateway._graph.axes.step import Step
from gateway._graph.flat.nodes import Node, Tensor
from gateway._tf.arguments import Part

Shape: TypeAlias = tuple[Size, ...]


def size_of(stated: int) -> Size:
    """A negative number stands for an open size, and for the same size wherever it recurs."""
    return sizes.unknown(stated) if stated < 0 else stated


class Shapes:
    """Knows the shapes of the tensors, and the values of those that hold sizes.

    No axis counts as one of rows here, so the rules of `_graph/axes` only do the arithmetic.
    """

    def __init__(
        self,
        nodes: Iterable[Node],
        inputs: Mapping[Tensor, Shape],
        variables: Mapping[str, Part],
    ) -> None:
        self._values: dict[Tensor, values.Value] = {
            tensor: values.Tensor(shape) for tensor, shape in inputs.items()
        }
        self.steps: dict[str, Step] = {}
        for node in nodes:
            if node.variable:
                self._values[Tensor(node.name)] = values.Tensor(tuple(variables[node.variable][1]))
                continue
            taken = [self._values[tensor] for tensor in node.inputs]
            step = self.steps[node.name] = Step(node.definition, node.name, taken, True)
            for slot, value in enumerate(apply(step, len(node.outputs))):
                self._values[Tensor(node.name, slot)] = value

    def _known(self, tensor: Tensor) -> values.Tensor:
        if isinstance(found := self._values[tensor], values.Tensor):
            return found
        raise MixingError("has a shape that cannot be followed")

    def __getitem__(self, tensor: Tensor) -> Shape:
        return tuple(map(layout.size_of, self._known(tensor).shape))

    def elements(self, tensor: Tensor) -> Shape | None:
        return self._known(tensor).elements
