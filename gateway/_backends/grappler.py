"""Finds the ops that no backend may take, because TensorFlow's optimiser rewrites them together.

Python's answer comes from the graph as the optimiser, Grappler, has rewritten it. Most rewrites
change only rounding. The ones here change more, and a backend would not make them.
"""

from gateway._graph.flat.nodes import Flat, Node, Tensor

_REWRITTEN = "TensorFlow's optimiser computes it together with its neighbour"

PASSED_OVER = ("Identity", "Snapshot", "StopGradient")
ADDS = ("Add", "AddV2")
_MAY_GIVE_NAN = {"Acos", "Acosh", "Asin", "Atanh", "Log", "Log1p", "Rsqrt", "Sqrt"}
_MONOTONIC = {"Asinh", "Atan", "Ceil", "Elu", "Erf", "Erfc", "Exp", "Expm1", "Floor", "Neg", "Relu"}
_MONOTONIC |= {"Relu6", "Rint", "Selu", "Sigmoid", "Sign", "Sinh", "Softplus", "Softsign", "Tanh"}
_MONOTONIC |= _MAY_GIVE_NAN


def _source(flat: Flat, node: Node, place: int = 0) -> list[Node]:
    """Returns the nodes that only pass an input on, and last the one that computes it."""
    chain = [flat.nodes[node.inputs[place].node]]
    while chain[-1].op in PASSED_OVER and chain[-1].inputs and not chain[-1].is_constant:
        chain.append(flat.nodes[chain[-1].inputs[0].node])
    return chain


def _may_be_one(flat: Flat, node: Node, place: int) -> bool:
    found = _source(flat, node, place)[-1]
    if found.op == "Const" and found.is_constant:
        return set(flat.listed(Tensor(found.name)) or ()) == {1}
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
            inner.op in ADDS and inner.inputs and any(_may_be_one(flat, inner, at) for at in (0, 1))
        )
        return chain if inner.op == "Softmax" or adds_one else []
    if node.op in ("ArgMax", "ArgMin"):  # it skips such functions, which could make values tie
        return _monotonic_chain(flat, node)
    if node.op in ("Max", "Min") or node.op.startswith("MaxPool"):  # it applies them afterwards
        chain = _monotonic_chain(flat, node)
        return chain if any(each.op in _MAY_GIVE_NAN for each in chain) else []
    return []


def find(flat: Flat) -> dict[str, str]:
    """Maps each node that must stay on TensorFlow to the reason."""
    found: dict[str, str] = {}
    for node in flat.nodes.values():
        if node.inputs and (others := _rewritten_with(flat, node)):
            found |= {each.name: _REWRITTEN for each in (node, *others) if not each.is_constant}
    return found
