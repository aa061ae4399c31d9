"""Turns the variables that no signature writes into constants, which TensorFlow can fold.

It edits copies of the functions that the signatures call. The checkpoint and the original functions
stay, so Python can still restore and train the model.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gateway._load.read import signatures
from gateway._load.read.graph import callee, node_name
from gateway._load.read.saved_model import SavedModel
from gateway._tf import dtypes
from gateway._tf.protos import Message

MAX_BYTES = 1 << 30
"""This limits the constants, since a protobuf message holds 2 GB."""

_READS = {
    "VarHandleOp": ("ReadVariableOp", "ResourceGather"),
    "VariableV2": ("Identity",),
}

Scope = Mapping[str, str]
"""A scope maps each node or argument name to the variable that it stands for."""


def _passed(call: Message, function: Message, scope: Scope) -> dict[str, str]:
    pairs = zip(function.signature.input_arg, call.input, strict=False)
    return {arg.name: scope[node_name(t)] for arg, t in pairs if node_name(t) in scope}


class Freezer:
    """Freezes one parsed model, in place and only once."""

    def __init__(self, model: SavedModel) -> None:
        self._model = model
        self._graph = model.graph
        read = signatures.read_all(model).values()
        self._fetched = [t for each in read for port in each.outputs for t in port.tensors]
        self._targets = [target for each in read for target in each.targets]
        self._top = self._graph.ancestors(self._fetched)
        self._values: dict[str, Any] = {}
        self._copies: dict[Any, str] = {}
        self._bytes = 0

    def _not_only_read(self, nodes: Iterable[Message], scope: Scope, seen: set[Any]) -> set[str]:
        """Finds the variables that may be written. One that enters a branch or a loop counts."""
        found = set()
        for node in nodes:
            used = [
                scope[node_name(t)] for t in node.input if t[0] != "^" and node_name(t) in scope
            ]
            function = self._graph.functions.get(callee(node) or "")
            if function is None:
                found |= {v for v in used if node.op not in _READS[self._graph.nodes[v].op]}
                continue
            inner = _passed(node, function, scope)
            if (key := (function.signature.name, *inner.items())) not in seen:
                seen.add(key)
                found |= {inner[name] for name in function.ret.values() if name in inner}
                found |= self._not_only_read(function.node_def, inner, seen)
        return found

    def readers(self) -> dict[str, str]:
        """Maps each variable that can be frozen to a tensor that gives its value."""
        variables = {node.name: node for node in self._top if node.op in _READS}
        run = self._graph.ancestors([*self._fetched, *self._targets])
        kept = self._not_only_read(run, {name: name for name in variables}, set())
        kept |= set(map(node_name, self._fetched))
        # Two handles with one shared name are one variable.
        handles = [node for node in self._graph.all_under(self._fetched) if node.op in _READS]
        shared = Counter(
            node.attr["shared_name"].s for node in handles if "shared_name" in node.attr
        )
        for name, node in variables.items():
            label = node.attr["shared_name"].s if "shared_name" in node.attr else b""
            if label and shared[label] > 1:
                kept.add(name)
        return {
            node.input[0]: node.name
            for node in self._graph.nodes.values()
            if len(node.input) == 1
            and node.input[0] in variables.keys() - kept
            and node.op == _READS[variables[node.input[0]].op][0]
        }

    def _constant(self, add: Callable[..., Message], name: str, dtype: int, value: Any) -> None:
        node = add(name=name, op="Const")
        tensor = node.attr["value"].tensor
        node.attr["dtype"].type = tensor.dtype = dtype
        tensor.tensor_shape.SetInParent()
        for size in value.shape:
            tensor.tensor_shape.dim.add(size=size)
        self._bytes += value.nbytes
        if self._bytes > MAX_BYTES:
            raise OverflowError
        tensor.tensor_content = value.tobytes()

    def _replace_reads(
        self, nodes: Sequence[Message], scope: Scope, add: Callable[..., Message], output: str
    ) -> None:
        """Reads constants for variables in one body, which names a node's result by `output`."""
        made = set()
        for node in nodes:
            if name := callee(node):
                node.attr["f"].func.name = self._copy(name, node, scope)
                continue
            source = node_name(node.input[0]) if node.input and node.input[0][0] != "^" else ""
            if source not in scope:
                continue
            variable = scope[source]
            dtype = dtypes.by_value(self._graph.nodes[variable].attr["dtype"].type)
            constant = f"{source}/gateway_frozen"
            if constant not in made:
                made.add(constant)
                self._constant(add, constant, dtype, self._values[variable])
            node.input[0] = constant + output
            for attribute in ("_class", "dtype", "validate_indices"):
                node.attr.pop(attribute, None)
            if node.op == "ResourceGather":
                axis = np.array(node.attr["batch_dims"].i if "batch_dims" in node.attr else 0, "i4")
                self._constant(add, f"{node.name}/gateway_axis", dtypes.INT32.code, axis)
                node.input.insert(2, f"{node.name}/gateway_axis{output}")
                node.op, node.attr["Tparams"].type, node.attr["Taxis"].type = (
                    "GatherV2",
                    dtype,
                    dtypes.INT32.code,
                )
            else:
                node.op, node.attr["T"].type = "Identity", dtype

    def _copy(self, name: str, call: Message, scope: Scope) -> str:
        """Copies the function with the variables that this call passes frozen, and names it."""
        original = self._graph.functions.get(name)
        inner = _passed(call, original, scope) if original else {}
        key = (name, *inner.items())
        if not inner or key in self._copies:
            return self._copies.get(key, name)
        copy = self._model.meta.graph_def.library.function.add()
        copy.CopyFrom(original)
        # TensorFlow's Python expects a function's name to end in a number.
        copy.signature.name = self._copies[key] = (
            f"{name}_frozen_{len(self._graph.functions) + len(self._copies)}"
        )
        saved = self._model.meta.object_graph_def.concrete_functions
        if name in saved:
            saved[copy.signature.name].CopyFrom(saved[name])
        nodes = list(copy.node_def)
        reads = [node for node in nodes if node.op == "ReadVariableOp"]
        self._replace_reads(nodes, inner, copy.node_def.add, ":output:0")
        renamed = {f"{n.name}:value:0": f"{n.name}:output:0" for n in reads if n.op == "Identity"}
        for node in nodes:
            node.input[:] = [renamed.get(tensor, tensor) for tensor in node.input]
        for result in list(copy.ret):
            copy.ret[result] = renamed.get(copy.ret[result], copy.ret[result])
        return self._copies[key]

    def freeze(self, values: Mapping[str, Any]) -> None:
        """Edits the model's meta graph. Raises OverflowError past MAX_BYTES."""
        self._values = dict(values)
        scope = {name: name for name in values}
        self._replace_reads(self._top, scope, self._model.meta.graph_def.node.add, "")
