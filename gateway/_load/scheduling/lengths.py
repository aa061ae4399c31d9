"""Copies the start of a signature, up to where it pads, so that a call's lengths can be read."""

import array
from collections.abc import Sequence
from dataclasses import replace

from gateway._backends.copies import Copies
from gateway._errors import GatewayError
from gateway._graph.axes.sizes import Padding
from gateway._graph.flat import inlining, writing
from gateway._graph.flat.nodes import Flat, Tensor
from gateway._graph.graph import Graph
from gateway._graph.specs import Port, SignaturePlan, TensorSpec
from gateway._tf import dtypes

_INT64 = dtypes.INT64.code


def _flattened(graph: Graph, signature: SignaturePlan, paddings: Sequence[Padding]) -> Flat:
    """What follows a padding at the top level is left out, since it may be a TensorFlow 1 loop."""
    outputs = signature.outputs
    if all(each.node in graph.nodes for each in paddings):
        tensors = tuple(f"{each.node}:{each.slot}" for each in paddings)
        outputs = (Port(TensorSpec("", "dense", "", None, tensors)),)
    return inlining.flatten(graph, replace(signature, outputs=outputs, targets=()), ())


class _Writer:
    """Adds small nodes that give int64 tensors."""

    def __init__(self, copies: Copies) -> None:
        self._nodes = copies.graph.node

    def _add(self, op: str, *inputs: str, **types: int) -> str:
        name = f"gateway/lengths/{op}_{len(self._nodes)}"
        return str(writing.add(self._nodes, op, name, *inputs, **types).name)

    def _vector(self, value: int) -> str:
        name = f"gateway/lengths/Const_{len(self._nodes)}"
        writing.constant(self._nodes, name, _INT64, (_INT64, (1,), array.array("q", [value])))
        return name

    def _slice(self, vector: str, begin: int, size: int) -> str:
        ends = self._vector(begin), self._vector(size)
        return self._add("Slice", vector, *ends, T=_INT64, Index=_INT64)

    def _shape(self, tensor: str, dtype: int) -> str:
        return self._add("Shape", tensor, T=dtype, out_type=_INT64)

    def rows(self, tensor: str, dtype: int, kind: str) -> str:
        """Gives the rows of an input, plus one if `tensor` is its row splits."""
        return self._slice(tensor if kind == "sparse" else self._shape(tensor, dtype), 0, 1)

    def length(self, tensor: str, dtype: int, measure: str, rows: str) -> str:
        if measure == "value":
            return self._add("Cast", tensor, SrcT=dtype, DstT=_INT64)
        if measure == "rows":
            return self._add("Sub", self.rows(tensor, dtype, "dense"), rows, T=_INT64)
        return self._slice(
            tensor if measure == "dense_shape" else self._shape(tensor, dtype), 1, -1
        )


def add(
    copies: Copies, graph: Graph, signature: SignaturePlan, paddings: Sequence[Padding]
) -> tuple[str, ...]:
    """Returns the names of the lengths, or none if those nodes cannot be copied."""
    try:
        flat = _flattened(graph, signature, paddings)
    except GatewayError:
        return ()
    if any(each.node not in flat.nodes or flat.nodes[each.node].op != each.op for each in paddings):
        return ()
    padded = tuple(Tensor(each.node, each.slot) for each in paddings)
    names, writer, rows = copies.add(replace(flat, fetches=padded, effects=())), _Writer(copies), ""
    if any(each.measure == "rows" for each in paddings):
        fed = (
            (
                port.spec.kind,
                Tensor.of(port.tensors[{"dense": 0, "ragged": 1, "sparse": 2}[port.spec.kind]]),
            )
            for port in signature.inputs
            if not port.spec.optional
        )
        kind, tensor = next(((k, t) for k, t in fed if t.node in flat.nodes), ("", padded[0]))
        if not kind:
            return ()
        copies.taken[str(tensor)] = None
        rows = writer.rows(str(tensor), flat.dtype(tensor), kind)
    return tuple(
        writer.length(name, flat.dtype(tensor), each.measure, rows)
        for name, tensor, each in zip(names, padded, paddings, strict=True)
    )
