"""Finds the nodes that no partition may hold, although a backend has their ops.

Python's answer is that of the graph as TensorFlow's optimiser, Grappler, has rewritten it. Most of
its rewrites change only rounding. Those here change more, and a backend would not make them, so
their ops stay together on TensorFlow. So do a few patterns that OpenVINO gets wrong.
`gateway tune` follows this, and so does each load.
"""

from collections.abc import Iterator

from gateway._load.tuned.nodes import Flat, Node
from gateway._load.warmup import tensors
from gateway._tf import dtypes

_REWRITTEN = "TensorFlow's optimiser computes it together with its neighbour"
_STRIDE_FIRST = "the engine would apply a stride before the padding of a 1x1 convolution"
_WIDE_SIZE = "the engine would compute this size in 32 bits"

_PASSED_OVER = ("Identity", "Snapshot", "StopGradient")
_ADDS = ("Add", "AddV2")
_MAY_GIVE_NAN = {"Acos", "Acosh", "Asin", "Atanh", "Log", "Log1p", "Rsqrt", "Sqrt"}
_MONOTONIC = {"Asinh", "Atan", "Ceil", "Elu", "Erf", "Erfc", "Exp", "Expm1", "Floor", "Neg", "Relu"}
_MONOTONIC |= {"Relu6", "Rint", "Selu", "Sigmoid", "Sign", "Sinh", "Softplus", "Softsign", "Tanh"}
_MONOTONIC |= _MAY_GIVE_NAN
POOLS = ("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D")
SLIDING = (*POOLS, "Conv2D", "Conv3D", "DepthwiseConv2dNative")
_MOVED_PAST_A_PAD = (*_PASSED_OVER, "Mul", "Neg", "RealDiv", "Transpose")
_INTEGERS = (dtypes.INT32.code, dtypes.INT64.code)


def _source(flat: Flat, node: Node, place: int = 0) -> list[Node]:
    """Returns the nodes that only pass an input on, and last the one that computes it."""
    chain = [flat.nodes[node.inputs[place].node]]
    while chain[-1].op in _PASSED_OVER and chain[-1].inputs and not chain[-1].is_constant:
        chain.append(flat.nodes[chain[-1].inputs[0].node])
    return chain


def _may_be_one(flat: Flat, node: Node, place: int) -> bool:
    found = _source(flat, node, place)[-1]
    if found.op == "Const" and found.is_constant:
        return set(tensors.of_proto(found.name, found.attribute("value").tensor)[2]) == {1}
    return found.op in ("Fill", "OnesLike") or (
        found.op == "Cast" and bool(found.inputs) and _may_be_one(flat, found, 0)
    )


def _monotonic_chain(flat: Flat, node: Node) -> list[Node]:
    chain: list[Node] = []
    while (before := _source(flat, chain[-1] if chain else node))[-1].op in _MONOTONIC and before[
        -1
    ].inputs:
        chain += before
    # It leaves a Relu alone that follows one of these, so the cut must not hide them.
    is_fused = before[-1].op.startswith(("BiasAdd", "FusedBatchNorm"))
    return chain + before if is_fused and chain and chain[-1].op.startswith("Relu") else chain


def _rewritten_with(flat: Flat, node: Node) -> list[Node]:
    """Returns the nodes before this one that Grappler would fold into it."""
    if node.op in ("Log", "Sub"):
        *_, inner = chain = _source(flat, node)
        if node.op == "Sub":  # exp(x) - 1 becomes expm1(x)
            return chain if inner.op == "Exp" and _may_be_one(flat, node, 1) else []
        # These become log_softmax(x) and log1p(x).
        adds_one = (
            inner.op in _ADDS
            and inner.inputs
            and any(_may_be_one(flat, inner, at) for at in (0, 1))
        )
        return chain if inner.op == "Softmax" or adds_one else []
    if node.op in ("ArgMax", "ArgMin"):  # it skips such functions, which could make values tie
        return _monotonic_chain(flat, node)
    if node.op in ("Max", "Min") or node.op.startswith("MaxPool"):  # it applies them afterwards
        chain = _monotonic_chain(flat, node)
        return chain if any(each.op in _MAY_GIVE_NAN for each in chain) else []
    return []


def _arithmetic_on_sizes(flat: Flat) -> Iterator[Node]:
    """Yields the integer arithmetic whose result becomes a value, and not a shape."""
    casts = (node for node in flat.nodes.values() if node.op == "Cast" and node.inputs)
    pending = [node.inputs[0] for node in casts if node.outputs[0].dtype not in _INTEGERS]
    seen = set()
    while pending:
        if (tensor := pending.pop()) not in seen and flat.dtype(tensor) in _INTEGERS:
            seen.add(tensor)
            node = flat.nodes[tensor.node]
            if node.op in (*_ADDS, "Mul", "Prod") and node.inputs:
                yield node
            pending += () if node.op == "Shape" else node.inputs


def _pad_before(flat: Flat, node: Node) -> Node | None:
    """Returns the Pad that OpenVINO would merge into the node."""
    before = flat.nodes[node.inputs[0].node]
    while before.op in _MOVED_PAST_A_PAD and before.inputs:
        varying = (flat.nodes[each.node] for each in before.inputs)
        before = next((each for each in varying if not each.is_constant), node)
    return before if before.op == "Pad" else None


def _wrong_in_openvino(flat: Flat, node: Node) -> Iterator[tuple[Node, str]]:
    if node.op in POOLS:
        channels = 1 if node.attribute("data_format").s.startswith(b"NC") else -1
        if any(node.attribute(name).list.i[channels] != 1 for name in ("ksize", "strides")):
            yield node, "the engine would not pool over channels"
    if node.op not in SLIDING:
        return
    padding, pad = node.attribute("padding").s, _pad_before(flat, node)
    shape = flat.declared_shape(node.inputs[0])
    if pad and padding == b"SAME" and (shape is None or min(shape[1:]) < 0):
        yield pad, "the engine would lose it before a window that pads an open size"
    if (
        node.op.startswith("Conv")
        and max((flat.declared_shape(node.inputs[1]) or ())[:-2], default=1) < 2
    ):
        padders = (pad, node if padding == b"EXPLICIT" else None)
        yield from ((each, _STRIDE_FIRST) for each in padders if each)


def find(flat: Flat) -> dict[str, str]:
    """Maps each such node to the reason."""
    found = {node.name: _WIDE_SIZE for node in _arithmetic_on_sizes(flat)}
    for node in flat.nodes.values():
        found |= (
            {each.name: why for each, why in _wrong_in_openvino(flat, node)} if node.inputs else {}
        )
        if node.inputs and (others := _rewritten_with(flat, node)):
            found |= {each.name: _REWRITTEN for each in (node, *others) if not each.is_constant}
    return found
