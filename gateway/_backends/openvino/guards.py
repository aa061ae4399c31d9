"""Makes OpenVINO fail for the sizes at which it would answer although TensorFlow fails.

A call that fails there falls back to TensorFlow. Each condition is a vector of integers that must
all be positive. At fixed sizes they are constants, and cost nothing. One condition is on values: it
leaves to TensorFlow a row that is all padding.
"""

import array
from collections.abc import Callable, Sequence

from gateway._backends.grappler import ADDS
from gateway._backends.openvino.sizes import Sizes
from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._tf import dtypes
from gateway._tf.protos import Message

_FLOAT32, _INT32 = dtypes.FLOAT32.code, dtypes.INT32.code
_SWAMPING = 500
"""Adding this to all of a row's scores rounds them by a third of the usual tolerance."""


def _axes_by_label(labels: str) -> dict[str, int]:
    before, _, after = labels.partition("...")
    return {x: at for at, x in enumerate(before)} | {
        x: at for at, x in enumerate(after, -len(after))
    }


class Guards:
    """Adds the conditions of one partition's nodes to its GraphDef."""

    def __init__(
        self, graph: Message, flat: Flat, listed: Callable[[Tensor], list[int] | None]
    ) -> None:
        self._graph, self._flat, self._listed = graph, flat, listed
        self._sizes = Sizes(flat, listed)
        self._resized: set[str] = set()
        self._positive: list[str] = []
        self._key_masks: dict[Tensor, str] = {}
        self._sums: dict[str, tuple[Node, Sequence[str]]] = {}

    def _add(self, op: str, *inputs: str, **types: int) -> Message:
        name = f"guard_{len(self._graph.node)}"
        return writing.add(self._graph.node, op, name, *inputs, **({"T": _INT32} | types))

    def _op(self, op: str, *inputs: str, **types: int) -> str:
        return str(self._add(op, *inputs, **types).name)

    def _numbers(self, *values: int, shape: tuple[int, ...] | None = None) -> str:
        part = _INT32, (len(values),) if shape is None else shape, array.array("i", values)
        writing.constant(self._graph.node, name := f"guard_{len(self._graph.node)}", _INT32, part)
        return name

    def _shape(self, tensor: str) -> str:
        return self._op("Shape", tensor, out_type=_INT32)

    def _joined(self, vectors: Sequence[str]) -> str:
        joined = self._add("ConcatV2", *vectors, self._numbers(0, shape=()))
        joined.attr["N"].i = len(vectors)
        return str(joined.name)

    def _sizes_at(self, tensor: str, axes: Sequence[int]) -> str:
        shape = self._shape(tensor)
        return self._op("GatherV2", shape, self._numbers(*axes), self._numbers(0, shape=()))

    def _as_vector(self, node: Node, taken: Sequence[str], place: int) -> str:
        dtype = self._flat.dtype(node.inputs[place])
        narrow = self._op("Cast", taken[place], SrcT=dtype, DstT=_INT32)
        return self._op("Reshape", narrow, self._numbers(-1))

    def _require_at_least(self, vector: str, least: str) -> None:
        self._positive.append(self._op("AddV2", self._op("Sub", vector, least), self._numbers(1)))

    def _require_equal(self, one: str, other: str) -> None:
        self._require_at_least(one, other)
        self._require_at_least(other, one)

    def _require_equal_sizes(self, node: Node, taken: Sequence[str]) -> None:
        if node.op == "AddN":
            for other in taken[1:]:
                self._require_equal(self._shape(taken[0]), self._shape(other))
        elif node.op == "BatchMatMul":
            rank = len(self._flat.declared_shape(node.inputs[0]) or ())
            if rank != 2:
                self._require_equal(*(self._sizes_at(x, range(rank - 2)) for x in taken))
        elif node.op == "Einsum" and len(taken) == 2:
            operands = node.attribute("equation").s.decode().partition("->")[0].split(",")
            axes = list(map(_axes_by_label, operands))
            shared = [
                label
                for label in axes[0]
                if label in axes[1]
                and any(map(self._sizes.is_open, node.inputs, ([of[label]] for of in axes)))
            ]
            if shared:
                self._require_equal(
                    *map(self._sizes_at, taken, ([of[label] for label in shared] for of in axes))
                )

    def _require_valid_indices(self, node: Node, taken: Sequence[str]) -> None:
        indices = self._as_vector(node, taken, 1)
        size = self._sizes_at(taken[0], self._listed(node.inputs[2]) or ())
        self._require_at_least(indices, self._numbers(0))
        self._positive += self._shape(indices), self._op("Sub", size, indices)

    def _find_key_masks(self, scores: Tensor) -> None:
        """Notes what is added to an attention's scores, and is the same for all its queries."""

        def queries(tensor: Tensor) -> tuple[int, ...]:
            return (self._flat.declared_shape(tensor) or ())[1:][-2:-1]

        while scores.node in self._sums:
            node, taken = self._sums[scores.node]
            masks = [at for at, tensor in enumerate(node.inputs) if queries(tensor) == (1,)]
            if len(masks) == 1 and queries(scores) != (1,):
                self._key_masks[node.inputs[masks[0]]] = taken[masks[0]]
            scores = node.inputs[1 if masks == [0] else 0]  # the operand that is not the mask

    def _require_a_real_key(self, mask: str) -> None:
        """Otherwise the mask swamps the row's scores, and its answer depends on rounding."""
        floats = {"T": _FLOAT32}
        highest = self._op("Max", mask, self._numbers(-1), **floats)
        low, high = (
            self._op("Cast", self._numbers(n), SrcT=_INT32, DstT=_FLOAT32) for n in (-_SWAMPING, 0)
        )
        bounded = self._op("Minimum", self._op("Maximum", highest, low, **floats), high, **floats)
        above = self._op(
            "Cast", self._op("Sub", bounded, low, **floats), SrcT=_FLOAT32, DstT=_INT32
        )
        self._positive.append(self._op("Reshape", above, self._numbers(-1)))

    def add(self, node: Node, name: str, taken: Sequence[str]) -> None:
        """Takes each node after those that it needs, with its name and inputs in the GraphDef."""
        if self._sizes.window_may_not_fit(node):
            least = self._numbers(*self._sizes.least_input(node) or ())
            self._require_at_least(self._shape(taken[0]), least)
        elif node.op == "Range" and self._sizes.may_be_empty(node):
            start, limit = (self._as_vector(node, taken, place) for place in (0, 1))
            self._positive.append(self._op("Sub", limit, start))
        elif self._sizes.may_be_empty(node):
            self._positive.append(self._shape(name))
        elif node.op == "GatherV2" and node.outputs[0].dtype == _FLOAT32:
            self._require_valid_indices(node, taken)
        elif node.op == "Conv2DBackpropInput":
            _, *sizes = self._flat.declared_shape(Tensor(node.name)) or ()
            written = self._joined([self._sizes_at(taken[2], [0]), self._numbers(*sizes)])
            self._require_equal(taken[0], written)
        elif node.op in ADDS:
            self._sums[node.name] = node, taken
        elif node.op == "Softmax":
            self._find_key_masks(node.inputs[0])
        # The core compares the sizes of a partition's inputs, but not those that it makes.
        follows_a_new_size = not self._resized.isdisjoint(node.parents)
        if follows_a_new_size:
            self._require_equal_sizes(node, taken)
        if follows_a_new_size or self._sizes.makes_a_new_size(node):
            self._resized.add(node.name)

    def finish(self) -> None:
        """Adds an output that nobody reads: four numbers as 2x2, or three if a condition is false.

        The wanted shape is constant, since OpenVINO refuses a computed one only the first time.
        """
        for mask in self._key_masks.values():
            self._require_a_real_key(mask)
        if self._positive:
            zero, one, three = (self._numbers(n, shape=()) for n in (0, 1, 3))
            least = self._op("Min", self._joined([self._numbers(1), *self._positive]), zero)
            count = self._op("AddV2", self._op("Maximum", least, zero), three)
            numbers = self._op("Range", zero, count, one)
            self._add("Reshape", numbers, self._numbers(2, 2)).name = "output_guard"
