"""Finds the patterns that OpenVINO computes wrongly, and that `forms.py` cannot rewrite."""

from collections.abc import Iterable, Iterator

from gateway._backends.grappler import ADDS, PASSED_OVER
from gateway._backends.openvino.ops import COMPARISONS, POOLS, SLIDING
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._tf import dtypes

_STRIDE_FIRST = "OpenVINO would apply a stride before the padding of a 1x1 convolution"
_WIDE_SIZE = "OpenVINO would compute this size in 32 bits"
_MOVED_PAST_A_PAD = (*PASSED_OVER, "Mul", "Neg", "RealDiv", "Transpose")
_INTEGERS = (dtypes.INT32.code, dtypes.INT64.code)


def _arithmetic_before(flat: Flat, nodes: Iterable[Node], *ops: str) -> Iterator[Node]:
    """Yields those ops among the integer arithmetic that the nodes' inputs come from."""
    pending, seen = [tensor for node in nodes for tensor in node.inputs], set()
    while pending:
        if (tensor := pending.pop()) not in seen and flat.dtype(tensor) in _INTEGERS:
            seen.add(tensor)
            node = flat.nodes[tensor.node]
            if node.op in ops and node.inputs:
                yield node
            pending += () if node.op == "Shape" else node.inputs


def _arithmetic_on_sizes(flat: Flat) -> Iterator[Node]:
    """Yields the integer arithmetic whose result becomes a value, and not a shape."""
    nodes = flat.nodes.values()
    casts = (n for n in nodes if n.op == "Cast" and n.outputs[0].dtype not in _INTEGERS)
    yield from _arithmetic_before(flat, casts, *ADDS, "Mul", "Prod", "Sub")
    for comparison in (node for node in nodes if node.op in COMPARISONS):
        if any(_arithmetic_before(flat, [comparison], "Mul", "Prod")):
            yield comparison


def _adds_nothing(flat: Flat, pad: Node) -> bool:
    """Hugging Face's ResNet pads each 1x1 convolution by zero."""
    return set(flat.listed(pad.inputs[1]) or ()) == {0}


def _pad_before(flat: Flat, node: Node, place: int = 0) -> Node | None:
    """Returns the Pad that OpenVINO would merge into the node."""
    before = flat.nodes[node.inputs[place].node]
    while before.op in _MOVED_PAST_A_PAD and before.inputs:
        varying = (flat.nodes[each.node] for each in before.inputs)
        before = next((each for each in varying if not each.is_constant), node)
    return before if before.op == "Pad" and not _adds_nothing(flat, before) else None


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


def _is_plain_transposed_convolution(flat: Flat, node: Node) -> bool:
    """OpenVINO writes past its buffers when the height or the width changes between calls."""
    shapes = list(map(flat.declared_shape, (*node.inputs, Tensor(node.name))))
    sizes, kernel, x, y = (shape or () for shape in shapes)
    if sizes != (4,) or {len(kernel), len(x), len(y)} != {4} or min(*kernel, *x[1:], *y[1:]) < 0:
        return False
    padding, strides = node.attribute("padding").s, node.attribute("strides").list.i
    reach = kernel if padding == b"VALID" else (1, 1)
    return (
        padding != b"EXPLICIT"
        and node.attribute("data_format").s == b"NHWC"
        and set(node.attribute("dilations").list.i) == {1}
        and kernel[2:] == (y[3], x[3])
        and all((y[at] - reach[at - 1]) // strides[at] + 1 == x[at] for at in (1, 2))
        and not _pad_before(flat, node, 2)
    )


def _repeats_pixels(flat: Flat, node: Node) -> bool:
    """At other scales, OpenVINO can round a position between two pixels the other way."""
    x, y = (flat.declared_shape(each) or (-1,) * 4 for each in (node.inputs[0], Tensor(node.name)))
    scales = [y[at] / x[at] if min(x[at], y[at]) > 0 else 0 for at in (1, 2)]
    return set(scales) <= {1, 2, 4, 8, 16, 32} and not node.attribute("align_corners").b


def _wrong_scales(flat: Flat, node: Node) -> Iterator[tuple[Node, str]]:
    if node.op == "Conv2DBackpropInput" and not _is_plain_transposed_convolution(flat, node):
        yield node, "OpenVINO is trusted only with its plain form, at a fixed height and width"
    if node.op == "ResizeNearestNeighbor" and not _repeats_pixels(flat, node):
        yield node, "OpenVINO could pick another pixel"


def find(flat: Flat) -> dict[str, str]:
    """Maps each node that must stay on TensorFlow to the reason."""
    found = {node.name: _WIDE_SIZE for node in _arithmetic_on_sizes(flat)}
    for node in (node for node in flat.nodes.values() if node.inputs):
        found |= {
            each.name: why
            for each, why in (*_wrong_windows(flat, node), *_wrong_scales(flat, node))
        }
    return found
