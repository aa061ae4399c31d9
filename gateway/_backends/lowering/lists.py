"""Replaces the lists that a recurrent layer reads and writes with the tensors that they hold."""

from gateway._backends.lowering.builder import Builder
from gateway._backends.lowering.integers import UnknownError
from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Node, Tensor

OPS = frozenset(f"TensorList{x}" for x in ("FromTensor", "GetItem", "Reserve", "SetItem", "Stack"))
MOST_ITEMS = 256
_ON_WEIGHTS = ("Identity", "Split", "Squeeze", "Unpack")


class Lists:
    """Follows the items of each list whose length and indices are known."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._items: dict[Tensor, tuple[Tensor | None, ...]] = {}
        self._wholes: dict[str, Tensor] = {}
        self._applied: dict[object, list[Tensor]] = {}

    def _unpacked(self, name: str, whole: Tensor) -> list[Tensor]:
        builder = self._builder
        length, *shape = builder.flat.declared_shape(whole) or (-1,)
        if not 0 < length <= MOST_ITEMS:
            raise UnknownError
        dtype = builder.flat.dtype(whole)
        unpack = writing.add(builder.definitions, "Unpack", f"{name}/items", T=dtype)
        unpack.attr["num"].i = length
        self._wholes[unpack.name] = whole
        return builder.new(unpack, [whole], shape)

    def for_all_steps(self, node: Node) -> list[Tensor] | None:
        """Applies weights to all of a list's items at once, which reads the weights only once."""
        builder, (item, weights) = self._builder, node.inputs
        source, shape = builder.nodes[weights.node], builder.flat.declared_shape(Tensor(node.name))
        while source.op in _ON_WEIGHTS and source.inputs and not source.is_constant:
            source = builder.nodes[source.inputs[-1].node]
        if node.op == "MatMul":
            is_plain = not (node.attribute("transpose_a").b or node.attribute("transpose_b").b)
        else:
            is_plain = node.attribute("data_format").s == b"NHWC"
        if item.node not in self._wholes or not (is_plain and shape and source.is_constant):
            return None
        if (key := (node.op, item.node, weights)) not in self._applied:
            op, dtype = "BatchMatMulV2" if node.op == "MatMul" else node.op, node.outputs[0].dtype
            made = writing.add(builder.definitions, op, f"{node.name}/all", T=dtype)
            steps = len(builder.nodes[item.node].outputs)
            (whole,) = builder.new(made, [self._wholes[item.node], weights], (steps, *shape))
            self._applied[key] = self._unpacked(node.name, whole)
        return [self._applied[key][item.slot]]

    def _packed(self, node: Node) -> list[Tensor]:
        builder, listed = self._builder, self._items.get(node.inputs[0], ())
        if not listed or len(items := [each for each in listed if each]) < len(listed):
            raise UnknownError
        dtype, shape = builder.flat.dtype(items[0]), builder.flat.declared_shape(items[0])
        pack = writing.add(builder.definitions, "Pack", f"{node.name}/items", T=dtype)
        pack.attr["N"].i = len(items)
        return builder.new(pack, items, None if shape is None else (len(items), *shape))

    def lower(self, node: Node) -> list[Tensor] | None:
        """Returns its results if they need no list, and otherwise notes what its list holds."""
        if node.op == "TensorListStack":
            return self._packed(node)
        if node.op == "TensorListFromTensor":
            self._items[Tensor(node.name)] = tuple(self._unpacked(node.name, node.inputs[0]))
            return None
        number = int(self._builder.integers.of(node.inputs[1]))
        if node.op == "TensorListReserve" and number <= MOST_ITEMS:
            self._items[Tensor(node.name)] = (None,) * number
        elif 0 <= number < len(items := self._items.get(node.inputs[0], ())):
            if node.op == "TensorListGetItem":
                return [item] if (item := items[number]) else None
            self._items[Tensor(node.name)] = (*items[:number], node.inputs[2], *items[number + 1 :])
        return None
