"""Finds the patterns that OpenVINO computes wrongly, and that `forms.py` cannot rewrite."""

from collections.abc import Iterator

from gateway._backends.grappler import ADDS, PASSED_OVER
from gateway._backends.openvino.ops import POOLS, SLIDING
from gateway._graph.flat.nodes import Flat, Node
from gateway._tf import dtypes

_STRIDE_FIRST = "OpenVINO would apply a stride before the padding of a 1x1 convolution"
_WIDE_SIZE = "OpenVINO would compute this size in 32 bits"
_MOVED_PAST_A_PAD = (*PASSED_OVER, "Mul", "Neg", "RealDiv", "Transpose")
_INTEGERS = (dtypes.INT32.code, dtypes.INT64.code)


def _arithmetic_on_sizes(flat: Flat) -> Iterator[Node]:
    """Yields the integer arithmetic whose result becomes a value, and not a shape."""
    casts = (node for node in flat.nodes.values() if node.op == "Cast" and node.inputs)
    pending = [node.inputs[0] for node in casts if node.outputs[0].dtype not in _INTEGERS]
    seen = set()
    while pending:
        if (tensor := pending.pop()) not in seen and flat.dtype(tensor) in _INTEGERS:
            seen.add(tensor)
            node = flat.nodes[tensor.node]
            if node.op in (*ADDS, "Mul", "Prod") and node.inputs:
                yield node
            pending += () if node.op == "Shape" else node.inputs


def _pad_before(flat: Flat, node: Node) -> Node | None:
    """Returns the Pad that OpenVINO would merge into the node."""
    before = flat.nodes[node.inputs[0].node]
    while before.op in _MOVED_PAST_A_PAD and before.inputs:
        varying = (flat.nodes[each.node] for each in before.inputs)
        before = next((each for each in varying if not each.is_constant), node)
    return before if before.op == "Pad" else None


def _wrong_windows(flat: Flat, node: Node) -> Iterator[tuple[Node, str]]:
    if node.op in POOLS:
        channels = 1 if node.attribute("data_format").s.startswith(b"NC") else -1
        if any(node.attribute(name).list.i[channels] != 1 for name in ("ksize", "strides")):
            yield node, "OpenVINO would not pool over channels"
    if node.op not in SLIDING:
        return
    padding, pad = node.attribute("padding").s, _pad_before(flat, node)
    shape = flat.declared_shape(node.inputs[0])
    if pad and padding == b"SAME" and (shape is None or min(shape[1:]) < 0):
        yield pad, "OpenVINO would lose it before a window that pads an open size"
    if (
        node.op.startswith("Conv")
        and max((flat.declared_shape(node.inputs[1]) or ())[:-2], default=1) < 2
    ):
        padders = (pad, node if padding == b"EXPLICIT" else None)
        yield from ((each, _STRIDE_FIRST) for each in padders if each)


def find(flat: Flat) -> dict[str, str]:
    """Maps each node that must stay on TensorFlow to the reason."""
    found = {node.name: _WIDE_SIZE for node in _arithmetic_on_sizes(flat)}
    for node in (node for node in flat.nodes.values() if node.inputs):
        found |= {each.name: why for each, why in _wrong_windows(flat, node)}
    return found
