"""Decides which nodes OpenVINO may run.

OpenVINO is silent where TensorFlow fails: it gathers zeros past the end, drops assertions, cuts
int64 to 32 bits and loses NaN in a maximum. So an op moves only if it is listed here, works on
float32, cannot fail on any value, and cannot make NaN from accepted inputs. If some size would make
it fail or give an empty tensor, `guards.py` must have a condition for that.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from gateway._backends import grappler
from gateway._backends.openvino import bounds, faults, sizes
from gateway._backends.openvino.ops import (
    BATCH_NORMS,
    COMPARISONS,
    ON_FLOATS,
    ON_MASKS,
    ON_SIZES,
    OPS,
    RESIZES,
    named,
)
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._tf import dtypes

Array: TypeAlias = npt.NDArray[Any]

# These inputs of these ops must be the same in every call.
_CONSTANT_INPUTS = {
    **dict.fromkeys(named("ExpandDims Max Mean Min Pad Pow Prod ReverseV2 Sum Transpose"), (1,)),
    "ConcatV2": (-1,),
    "Split": (0,),
    "SplitV": (1, 2),
    "GatherV2": (2,),
    "Range": (2,),
    "StridedSlice": (3,),
}
# These ops need the value itself, and not only one that is computed from constants.
_READ_HERE = named("GatherV2 Pow Range ReverseV2 StridedSlice")
# This input of each of these ops gives sizes of its result.
_SIZES_INPUT = {"BroadcastTo": 1, "Fill": 0, "Tile": 1, **dict.fromkeys(RESIZES, 1)}
# This input of each of these ops must be above zero.
_POSITIVE_INPUT = {"Div": 1, "RealDiv": 1, "Log": 0, "Reciprocal": 0, "Rsqrt": 0}
_COMPUTED = "an input that OpenVINO needs as a constant is computed"
_INTEGERS = {"int32", "int64"}
_TINY = float(np.finfo(np.float32).tiny)  # TensorFlow counts what is smaller as zero


@dataclass(frozen=True)
class Verdicts:
    """Sorts the nodes of one signature. The rest are movable, and depend on the data."""

    reasons: Mapping[str, str]
    """This says why each node that must stay on TensorFlow must."""
    free: frozenset[str]
    """These follow from constants and shapes alone, so each side computes them for itself."""


def _flaw(value: Array | None) -> str:
    if value is None or value.dtype.name not in {"float32", "bool", *_INTEGERS}:
        return "of another type than float32"
    if value.dtype.kind == "i":
        return "beyond 32 bits" * bool(np.any(value != value.astype(np.int32)))
    return "" if value.size and np.isfinite(value).all() else "empty or not finite"


class _Judge:
    """Looks at each node after those that it needs."""

    def __init__(self, flat: Flat, values: Mapping[str, Array]) -> None:
        self._flat, self._values = flat, values
        self._least: dict[Tensor, float] = {}
        self._awaited = {*flat.effects, *(c for node in flat.nodes.values() for c in node.controls)}
        self._users = defaultdict(list)
        for node in flat.nodes.values():
            for tensor in node.inputs:
                self._users[tensor.node].append(node)
        self._flaws: dict[str, str] = {}
        self._held = faults.find(flat) | grappler.find(flat)
        self._fixed: set[str] = set()
        self._sizes = sizes.Sizes(flat, self._listed)
        self.reasons: dict[str, str] = {}
        self.free: set[str] = set()

    def _listed(self, tensor: Tensor) -> list[int] | None:
        value = self._values.get(tensor.node)
        return None if value is None else value.ravel().tolist()

    def _type(self, tensor: Tensor) -> str:
        return dtypes.BY_CODE.get(self._flat.dtype(tensor), dtypes.OTHER).name

    def _wrong_types(self, node: Node) -> str:
        taken = set(map(self._type, node.inputs))
        given = {self._type(Tensor(node.name, slot)) for slot in range(len(node.outputs))}
        if odd := (taken | given) - {"float32", "bool", *_INTEGERS}:
            return f"it works on {min(odd)}"
        if node.op == "Shape":
            return ""
        if any(self._type(t) in _INTEGERS and t.node not in self.free for t in node.inputs):
            return "it takes integers that depend on the data"
        if given <= _INTEGERS:
            is_listed = node.op in ON_SIZES and "float32" not in taken
            is_listed &= all(tensor.node in self.free for tensor in node.inputs)
        elif node.op in COMPARISONS:
            is_listed = taken <= _INTEGERS
        else:
            is_listed = node.op in (ON_MASKS if given == {"bool"} else ON_FLOATS)
        return "" if is_listed else f"it gives {min(given)}"

    def _wrong_slice(self, node: Node) -> str:
        begin, end, strides = map(self._listed, node.inputs[1:])
        axes, shrunk = self._sizes.sliced_axes(node), node.attribute("shrink_axis_mask").i
        if axes and node.attribute("new_axis_mask").i:  # OpenVINO gets x[:, 0, None] wrong
            return "it both cuts an axis and adds one"
        if shrunk and (begin is None or end is None):
            return "it takes a position that is computed"
        picked = [
            axes[at] for at in axes if shrunk >> at & 1 and begin and begin[at] not in (0, -1)
        ]
        if picked and self._sizes.is_open(node.inputs[0], picked):
            return "it could slice past the end"
        return "it slices in steps" * any(step != 1 for step in strides or ())

    def _wrong_gather(self, node: Node) -> str:
        values, indices, _ = (tensor.node for tensor in node.inputs)
        if self._type(node.inputs[0]) in _INTEGERS:
            return _COMPUTED * (indices not in self._fixed)
        if values in self._fixed:  # moving an embedding table would only copy it
            return "it looks up an embedding"
        return "it gathers for each row" * bool(node.attribute("batch_dims").i)

    def _wrong_range(self, node: Node) -> str:
        is_plain = self._listed(node.inputs[2]) == [1] and self._flat.declared_shape(
            Tensor(node.name)
        )
        return _COMPUTED * (not is_plain and not self._fixed.issuperset(node.parents))

    def _may_make_nan(self, node: Node) -> bool:
        least = [self._least.get(tensor, -np.inf) for tensor in node.inputs]
        if node.op in _POSITIVE_INPUT:
            return least[_POSITIVE_INPUT[node.op]] < _TINY
        if node.op in BATCH_NORMS:
            return bool(least[4] + node.attribute("epsilon").f < _TINY)
        if node.op == "Pow":
            return self._values[node.inputs[1].node].tolist() not in (2, 3)
        return node.op == "Sqrt" and least[0] < 0

    def _is_in_gelu(self, erfc: Node) -> bool:
        """Says whether it is erfc(-x * c), and is only multiplied by x or by c * x."""
        nodes = self._flat.nodes

        def unscaled(tensor: Tensor) -> Tensor:
            node = nodes[tensor.node]
            varying = [each for each in node.inputs if each.node not in self._fixed]
            return varying[0] if node.op in ("Mul", "RealDiv") and len(varying) == 1 else tensor

        negated, own = nodes[unscaled(erfc.inputs[0]).node], Tensor(erfc.name)
        if negated.op != "Neg" or negated.is_shared or own in self._flat.fetches:
            return False
        x = negated.inputs[0]
        return all(
            user.op == "Mul" and any(x in (t, *nodes[t.node].inputs) for t in user.inputs)
            for user in self._users[erfc.name]
        )

    def _is_in_mish(self, softplus: Node) -> bool:
        """Says whether it is only used as x * tanh(softplus(x))."""
        users = self._users[softplus.name]
        fetched = {tensor.node for tensor in self._flat.fetches}
        return fetched.isdisjoint(each.name for each in (softplus, *users)) and all(
            tanh.op == "Tanh" and user.op == "Mul" and softplus.inputs[0] in user.inputs
            for tanh in users
            for user in self._users[tanh.name]
        )

    def _reason(self, node: Node) -> str:
        if node.op not in OPS:
            return "OpenVINO lacks it, or is not trusted with it"
        if node.name in self._held:
            return self._held[node.name]
        if node.is_gated or node.name in self._awaited:
            return "it is under a condition" if node.is_gated else "another op waits for it"
        if wrong := self._wrong_types(node):
            return wrong
        if flaws := [self._flaws[t.node] for t in node.inputs if t.node in self._flaws]:
            return f"it has a constant that is {flaws[0]}"
        known = self._values if node.op in _READ_HERE else self._fixed
        if any(node.inputs[i].node not in known for i in _CONSTANT_INPUTS.get(node.op, ())):
            return _COMPUTED
        if node.op in BATCH_NORMS and node.attribute("is_training").b:
            return "it is in training mode"
        if self._sizes.may_not_fit(node):
            return "it needs a size that the model leaves open"
        if node.op == "ReverseV2" and self._values[node.inputs[1].node].size != 1:
            return "OpenVINO reverses only one axis"
        if node.op in _SIZES_INPUT and self._least.get(node.inputs[_SIZES_INPUT[node.op]], 0) < 1:
            return "it could give an empty tensor"
        is_in_activation = {"Erfc": self._is_in_gelu, "Softplus": self._is_in_mish}.get(node.op)
        if is_in_activation and not is_in_activation(node):
            return "OpenVINO would round its small values to zero"
        checks = {
            "GatherV2": self._wrong_gather,
            "Range": self._wrong_range,
            "StridedSlice": self._wrong_slice,
        }
        if node.op in checks:
            return checks[node.op](node)
        return "it could make NaN or infinity" * self._may_make_nan(node)

    def visit(self, node: Node) -> None:
        if node.is_constant:
            value = self._values.get(node.name)
            if flaw := _flaw(value):
                self._flaws[node.name] = self.reasons[node.name] = flaw
            elif value is not None:
                self.free.add(node.name)
                self._fixed.add(node.name)
                self._least[Tensor(node.name)] = float(value.min()) if value.size else np.inf
        elif reason := "it is fed" if node.is_shared else self._reason(node):
            self.reasons[node.name] = reason
        else:
            if node.op == "Shape" or all(tensor.node in self.free for tensor in node.inputs):
                self.free.add(node.name)
            if all(tensor.node in self._fixed for tensor in node.inputs):
                self._fixed.add(node.name)
            least = bounds.least(node, self._least)
            self._least |= {Tensor(node.name, slot): least for slot in range(len(node.outputs))}


def judge(flat: Flat, values: Mapping[str, Array]) -> Verdicts:
    """`values` has those of the constants that are numbers or booleans, by their node."""
    judging = _Judge(flat, values)
    for node in flat.nodes.values():
        judging.visit(node)
    return Verdicts(judging.reasons, frozenset(judging.free))
