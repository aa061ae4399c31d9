"""Works out how small each tensor's values can be, to see whether an op could make NaN."""

import math
from collections.abc import Mapping, Sequence

from gateway._graph.flat.nodes import Node, Tensor

_NEVER_NEGATIVE = {"Abs", "Relu", "Relu6", "Sigmoid", "Softmax", "Square"}
_NEVER_NEGATIVE |= {"SquaredDifference", "ZerosLike"}
_AT_LEAST_ONE = {"OnesLike", "Shape"}  # no tensor in a partition is empty
_KEEP_VALUES = {"Cast", "ExpandDims", "GatherV2", "Identity", "Max", "Mean", "Min", "Reshape"}
_KEEP_VALUES |= {"Squeeze", "StopGradient", "StridedSlice", "Tile", "Transpose", "Unpack"}


def _least(op: str, of: Sequence[float]) -> float:
    if op in _NEVER_NEGATIVE or op in _AT_LEAST_ONE:
        return float(op in _AT_LEAST_ONE)
    if op in _KEEP_VALUES or (op == "Sum" and of[0] >= 0) or (op == "Prod" and of[0] >= 1):
        return of[0]
    if op in ("Add", "AddV2", "AddN", "BiasAdd"):
        return sum(of)
    if op in ("Maximum", "Minimum"):
        return max(of) if op == "Maximum" else min(of)
    if op in ("ConcatV2", "Pack"):
        return min(of[:-1] if op == "ConcatV2" else of)
    if op == "Mul" and min(of) >= 0:
        return math.prod(of)
    if op == "Sqrt" and of[0] >= 0:
        return math.sqrt(of[0])
    return -math.inf


def least(node: Node, known: Mapping[Tensor, float]) -> float:
    """Bounds the outputs of a node that is in a partition, from below."""
    if node.op == "Mul" and node.inputs[0] == node.inputs[1]:
        return 0.0
    return _least(node.op, [known.get(tensor, -math.inf) for tensor in node.inputs])
