"""Writes each node of a partition in a form that OpenVINO computes rightly.

OpenVINO's fusions can be wrong although each op alone is right. `make differential` finds them.
"""

import array
from collections import defaultdict
from collections.abc import Mapping, Sequence

from gateway._backends.openvino.guards import Guards
from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._tf import dtypes
from gateway._tf.arguments import Part
from gateway._tf.protos import Message

_FLOAT32, _INT32 = dtypes.FLOAT32.code, dtypes.INT32.code
_REDUCTIONS = ("Max", "Mean", "Min", "Sum")
_SCALINGS = ("Identity", "Mul", "RealDiv")


class Forms:
    """Adds the nodes of one partition to a GraphDef, each after those that it needs."""

    def __init__(
        self, graph: Message, flat: Flat, nodes: Sequence[Node], variables: Mapping[str, Part]
    ) -> None:
        self._graph, self._flat, self._variables = graph, flat, variables
        self._own = {node.name for node in nodes}
        self._fixed: set[str] = set()
        self._users = defaultdict(list)
        self._last_axes: dict[str, tuple[str, int]] = {}
        self._transposed: dict[str, str] = {}
        self.guards = Guards(graph, flat, self._listed)
        for node in nodes:
            if node.is_constant or all(each.node in self._fixed for each in node.inputs):
                self._fixed.add(node.name)
            for tensor in node.inputs:
                self._users[tensor.node].append(node)

    def _integers(self, name: str, values: Sequence[int], *shape: int) -> str:
        part = _INT32, shape or (len(values),), array.array("i", values)
        writing.constant(self._graph.node, name, _INT32, part)
        return name

    def _add(self, op: str, name: str, *inputs: str, **types: int) -> Message:
        return writing.add(self._graph.node, op, name, *inputs, **({"T": _FLOAT32} | types))

    def _reshaped(self, name: str, tensor: str, shape: Sequence[int], dtype: int) -> str:
        wanted = self._integers(f"{name}_shape", shape)
        return str(self._add("Reshape", name, tensor, wanted, T=dtype, Tshape=_INT32).name)

    def _listed(self, tensor: Tensor) -> list[int] | None:
        node = self._flat.nodes[tensor.node]
        return (
            list(self._variables[node.variable][2]) if node.variable else self._flat.listed(tensor)
        )

    def _shape(self, tensor: Tensor) -> tuple[int, ...] | None:
        return self._flat.declared_shape(tensor)

    def _log_softmax(self, name: str, x: str) -> None:
        """After a convolution, OpenVINO moves a transpose past this op and forgets its axis."""
        last = self._integers(f"{name}_axes", [-1])

        def reduced(op: str, tensor: str) -> str:
            made = self._add(op, f"{name}_{op}", tensor, last, Tidx=_INT32)
            made.attr["keep_dims"].b = True
            return str(made.name)

        shifted = self._add("Sub", f"{name}_shifted", x, reduced("Max", x)).name
        total = reduced("Sum", self._add("Exp", f"{name}_exp", shifted).name)
        self._add("Sub", name, shifted, self._add("Log", f"{name}_log", total).name)

    def _is_open_at_end(self, tensor: Tensor) -> bool:
        return tensor.node not in self._fixed and (self._shape(tensor) or (-1,))[-1] < 0

    def _lacks_a_mask(self, scores: Tensor) -> bool:
        """Says whether these are an attention's scores for an open number of keys, unmasked."""
        while self._is_open_at_end(scores) and scores.node in self._own:
            node = self._flat.nodes[scores.node]
            varying = list(filter(self._is_open_at_end, node.inputs))
            if node.op.startswith(("BatchMatMul", "Einsum", "MatMul")) or not varying:
                return True
            if node.op in ("Add", "AddV2", "Sub") and len(set(varying)) > 1:
                return False
            scores = varying[-1]
        return False

    def _note_last_axis(self, node: Node, taken: list[str]) -> None:
        """Records which operand and axis give a product, or a scaled product, its last size."""
        found = []
        if node.op.startswith("BatchMatMul"):
            found = [(taken[1], -2 if node.attribute("adj_y").b else -1)]
        elif node.op == "Einsum":
            operands, _, result = node.attribute("equation").s.decode().partition("->")
            for tensor, labels in zip(taken, operands.split(","), strict=True):
                named = labels.rpartition("...")[2]
                found += [
                    (tensor, at - len(named)) for at, x in enumerate(named) if x == result[-1:]
                ]
        elif node.op in _SCALINGS:
            found = [self._last_axes[x.node] for x in node.inputs if x.node in self._last_axes]
        if found:
            self._last_axes[node.name] = found[0]

    def _with_a_mask(self, name: str, scores: str, source: str, axis: int) -> str:
        """Adds zeros, in a form that OpenVINO does not simplify away.

        It compiles attention for the first call's keys. Only by a mask's length does it tell that
        a kernel for one key, which is wrong for more, cannot be used again.

        The length is that of `axis` in `source`. Reading it from the scores themselves stops the
        fusion, and OpenVINO then keeps much more memory for each length.
        """
        shape = self._add("Shape", f"{name}_shape", source, out_type=_INT32).name
        ends = (
            self._integers(f"{name}_{part}", [n])
            for part, n in {"from": axis, "to": axis + 1, "by": 1}.items()
        )
        keys = self._add("StridedSlice", f"{name}_keys", shape, *ends, T=_INT32, Index=_INT32)
        keys.attr["shrink_axis_mask"].i = 1
        zero, one = (
            self._reshaped(f"{name}_{n}", self._integers(f"{name}_is_{n}", [n]), [], _INT32)
            for n in (0, 1)
        )
        places = writing.add(
            self._graph.node, "Range", f"{name}_places", zero, keys.name, one, Tidx=_INT32
        )
        zeros = self._add("Minimum", f"{name}_zeros", places.name, zero, T=_INT32).name
        mask = writing.add(
            self._graph.node, "Cast", f"{name}_mask", zeros, SrcT=_INT32, DstT=_FLOAT32
        )
        return str(self._add("AddV2", f"{name}_masked", scores, mask.name).name)

    def _meets_weights_by_channel(self, node: Node) -> bool:
        """Says whether a constant that varies along axis 1 is applied to the node's result."""
        place, pending = -1 - bool(node.attribute("keep_dims").b), [node]
        while pending:
            own = pending.pop().name
            for user in self._users[own]:
                others = [each for each in user.inputs if each.node != own]
                if any(each.node not in self._fixed for each in others) or user.op in (
                    "MatMul",
                    "Shape",
                ):
                    continue
                shapes = map(self._shape, others)
                if any(
                    shape is None or shape[place:][: len(shape) >= -place] not in ((), (1,))
                    for shape in shapes
                ):
                    return True
                pending.append(user)
        return False

    def _reduce_at_rank_4(self, node: Node, name: str, x: str, axis: int) -> None:
        """OpenVINO fuses such a constant wrongly into a reduction of one end of three axes."""
        last, axes = (
            self._integers(f"{name}_last", [-1]),
            self._integers(f"{name}_axes", [axis % 3]),
        )
        wide = self._add("ExpandDims", f"{name}_wide", x, last, Tdim=_INT32).name
        reduced = writing.copy(self._graph.node, node, f"{name}_reduced", [wide, axes])
        reduced.attr["Tidx"].type = _INT32
        self._add("Squeeze", name, reduced.name).attr["squeeze_dims"].list.i.append(-1)

    def _pad_first(self, node: Node, name: str, taken: list[str]) -> None:
        """OpenVINO does not compile a depthwise convolution with explicit padding."""
        amounts = self._integers(
            f"{name}_amounts", node.attribute("explicit_paddings").list.i, 4, 2
        )
        padded = self._add("Pad", f"{name}_padded", taken[0], amounts, Tpaddings=_INT32).name
        made = writing.copy(self._graph.node, node, name, [padded, taken[1]])
        made.attr["padding"].s = b"VALID"
        del made.attr["explicit_paddings"].list.i[:]

    def _shares_weights(self, node: Node) -> bool:
        if node.op != "MatMul" or (weights := node.inputs[1].node) not in self._fixed:
            return False
        return len(self._users[weights]) > 1 and not node.attribute("transpose_b").b

    def _multiply_by_transposed(self, node: Node, name: str, x: str, weights: str) -> None:
        """OpenVINO would keep a transposed copy of the weights for each unrolled step."""
        if weights not in self._transposed:
            order = self._integers(f"{name}_order", [1, 0])
            made = self._add("Transpose", f"{name}_weights", weights, order, Tperm=_INT32)
            self._transposed[weights] = made.name
        product = writing.copy(self._graph.node, node, name, [x, self._transposed[weights]])
        product.attr["transpose_b"].b = True

    def _with_plain_operands(self, node: Node, name: str, taken: list[str]) -> list[str]:
        if node.op == "Mean":  # it refuses a layer norm whose axis is a scalar
            dtype = self._flat.dtype(node.inputs[1])
            return [taken[0], self._reshaped(f"{name}_axes", taken[1], [-1], dtype)]
        if node.op == "Softmax" and self._lacks_a_mask(node.inputs[0]):
            keys = self._last_axes.get(node.inputs[0].node, (taken[0], -1))
            return [self._with_a_mask(name, taken[0], *keys)]
        if node.op == "Conv2DBackpropInput":  # its sizes must be constant, but for the batch
            _, *sizes = self._shape(Tensor(node.name)) or ()
            return [self._integers(f"{name}_sizes", [1, *sizes]), *taken[1:]]
        if node.op == "Transpose" and (order := self._listed(node.inputs[1])) and min(order) < 0:
            return [taken[0], self._integers(f"{name}_order", [at % len(order) for at in order])]
        rank = len(self._shape(Tensor(node.name)) or ())
        if node.op != "Mul" or rank < 3 or node.name in self._fixed:
            return taken
        # Where it finds a PReLU, it takes a vector of slopes for axis 1, and not the last.
        return [
            self._reshaped(f"{name}_{at}", own, [*[1] * (rank - 1), -1], self._flat.dtype(tensor))
            if tensor.node in self._fixed and len(self._shape(tensor) or ()) == 1
            else own
            for at, (tensor, own) in enumerate(zip(node.inputs, taken, strict=True))
        ]

    def add_output(self, index: int, tensor: str, dtype: int) -> None:
        """OpenVINO merges equal shapes and then loses a name, unless each has an op of its own."""
        name = f"output_{index}"
        if dtype in (_INT32, dtypes.INT64.code):
            floor = self._integers(f"floor_{index}", [-1 - index])
            floor = self._add("Cast", f"{floor}_cast", floor, SrcT=_INT32, DstT=dtype).name
            self._add("Maximum", name, tensor, floor, T=dtype)
        else:
            self._add("Identity", name, tensor, T=dtype)

    def add(self, node: Node, name: str, taken: list[str]) -> None:
        self._note_last_axis(node, taken)
        self.guards.add(node, name, taken)
        if node.variable:
            dtype, value = node.outputs[0].dtype, self._variables[node.variable]
            writing.constant(self._graph.node, name, dtype, value)
        elif self._shares_weights(node):
            self._multiply_by_transposed(node, name, *taken)
        elif node.op == "LogSoftmax":
            self._log_softmax(name, taken[0])
        elif node.op == "DepthwiseConv2dNative" and node.attribute("padding").s == b"EXPLICIT":
            self._pad_first(node, name, taken)
        elif (
            node.op in _REDUCTIONS
            and len(self._shape(node.inputs[0]) or ()) == 3
            and (axes := self._listed(node.inputs[1]) or []) in ([0], [2], [-1], [-3])
            and self._meets_weights_by_channel(node)
        ):
            self._reduce_at_rank_4(node, name, taken[0], *axes)
        else:
            writing.copy(self._graph.node, node, name, self._with_plain_operands(node, name, taken))
