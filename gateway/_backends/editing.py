"""Builds a new partition from the nodes of another, and from new nodes."""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from gateway._backends.partitions import Partition
from gateway._backends.settings import CutInput
from gateway._graph.axes import sizes
from gateway._graph.axes.layout import MixingError
from gateway._graph.axes.sizes import Size
from gateway._graph.flat import writing
from gateway._graph.flat.building import Builder
from gateway._graph.flat.nodes import Node, Tensor
from gateway._graph.positions.shapes import Shape, Shapes, size_of
from gateway._tf import dtypes
from gateway._tf.protos import Message

_INT32 = dtypes.INT32.code


class Editor:
    """Collects nodes, each after those that it needs. Those that no output needs are dropped."""

    def __init__(self, partition: Partition, prefix: str) -> None:
        self._partition, self._prefix = partition, prefix
        own = {node.name for node in partition.nodes if not node.is_constant}
        self._builder = Builder(n for n in partition.flat.nodes.values() if n.name not in own)
        self.flat, self._definitions = self._builder.flat, self._builder.definitions
        self._inputs = dict(zip(partition.inputs, partition.cut.inputs, strict=True))
        self._sizes: dict[tuple[Shape, int], Tensor] = {}

    def _name(self) -> str:
        return f"gateway/{self._prefix}/{len(self._definitions)}"

    def _added(self, made: Message, inputs: Iterable[Tensor], shapes: Iterable[Shape]) -> Tensor:
        declared = ([size if isinstance(size, int) else -1 for size in each] for each in shapes)
        return self._builder.new(made, inputs, *declared)

    def dtype(self, tensor: Tensor) -> int:
        return self.flat.dtype(tensor)

    def is_input(self, tensor: Tensor) -> bool:
        return tensor in self._inputs

    def keep(self, node: Node, inputs: Iterable[Tensor]) -> None:
        self._builder.add(replace(node, inputs=tuple(inputs)))

    def copy(self, node: Node, inputs: Iterable[Tensor], shapes: Iterable[Shape]) -> Tensor:
        return self._added(writing.copy(self._definitions, node, self._name(), ()), inputs, shapes)

    def add(self, op: str, shape: Shape | None, *inputs: Tensor, **attributes: int) -> Tensor:
        """An attribute is a dtype if its name has a capital T, and else a number or a flag."""
        types = {key: value for key, value in attributes.items() if "T" in key or key == "Index"}
        made = writing.add(self._definitions, op, self._name(), **types)
        for key in attributes.keys() - types.keys():
            setattr(
                made.attr[key], "b" if isinstance(attributes[key], bool) else "i", attributes[key]
            )
        return self._added(made, inputs, [] if shape is None else [shape])

    def add_input(self, dtype: int, shape: tuple[int, ...]) -> Tensor:
        """`shape` is stated as that of a `CutInput` is."""
        tensor = self._builder.placeholder(self._name(), dtype, [max(size, -1) for size in shape])
        self._inputs[tensor] = CutInput(str(tensor), shape, 0)
        return tensor

    def _open_size(self, size: Size) -> Tensor:
        """Reads one open size from the shape of an input, and multiplies it by the rest."""
        for tensor, stated in self._inputs.items():
            for axis, own in enumerate(stated.shape):
                if own >= 0 or (rest := sizes.quotient(size, size_of(own))) is None:
                    continue
                if rest != 1:
                    both = self.sizes([size_of(own)]), self.sizes([rest])
                    return self.add("Mul", (1,), *both, T=_INT32)
                shape = self.add("Shape", (len(stated.shape),), tensor, T=self.dtype(tensor))
                return self.gather(shape, self.sizes([axis]), (1,))
        raise MixingError("a size does not follow from those of the inputs")

    def sizes(self, wanted: Iterable[Size], rank: int = 1) -> Tensor:
        """Returns an int32 tensor with those values, which is a vector or else has only one."""
        if (key := (listed := tuple(wanted), rank)) in self._sizes:
            return self._sizes[key]
        numbers = [size for size in listed if isinstance(size, int)]
        if len(numbers) == len(listed):
            made = self._builder.constant(self._name(), numbers, *[len(numbers)] * rank)
        elif rank != 1:
            made = self.reshape(self.sizes(listed), (1,) * rank)
        elif len(listed) == 1:
            made = self._open_size(*listed)
        else:
            parts = [*(self.sizes([size]) for size in listed), self.sizes([0], 0)]
            made = self.add("ConcatV2", (len(listed),), *parts, T=_INT32, N=len(listed))
        self._sizes[key] = made
        return made

    def shape(self, node: Node, shapes: Shapes) -> Tensor:
        """Stands in for a Shape node, so that no tensor is computed for its shape alone."""
        found, dtype = shapes[node.inputs[0]], node.outputs[0].dtype
        if dtype == _INT32:
            return self.sizes(found)
        return self.add("Cast", (len(found),), self.sizes(found), SrcT=_INT32, DstT=dtype)

    def reshape(self, tensor: Tensor, shape: Shape) -> Tensor:
        has_one_open = sum(not isinstance(size, int) for size in shape) == 1
        wanted = [-1 if has_one_open and not isinstance(size, int) else size for size in shape]
        return self.add("Reshape", shape, tensor, self.sizes(wanted), T=self.dtype(tensor))

    def gather(self, tensor: Tensor, indices: Tensor, shape: Shape) -> Tensor:
        """The indices must be valid. Unlike GatherV2, this op gets no guard."""
        return self.add(
            "Gather", shape, tensor, indices, Tparams=self.dtype(tensor), Tindices=_INT32
        )

    def finish(self, outputs: Iterable[Tensor]) -> Partition:
        names = tuple(map(str, outputs))
        cut = structs.replace(
            self._partition.cut, inputs=tuple(self._inputs.values()), outputs=names
        )
        return Partition.of(replace(self._partition.flat, nodes=self._builder.nodes), cut)
