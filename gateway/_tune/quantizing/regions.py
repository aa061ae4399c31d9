"""Moves the layers of an OpenVINO model into another form, such as another type or order of axes.

A layer's bias and activation move with it. OpenVINO then fuses them into the layer, and the next
layer's operand is already in that form.
"""

from collections.abc import Collection
from typing import Any, Protocol

from gateway._tune.quantizing.libraries import Model, is_constant, rank_of

FOLLOWING = frozenset(
    [
        "Add",
        "Clamp",
        "FakeQuantize",
        "Gelu",
        "HSwish",
        "MaxPool",
        "Multiply",
        "Relu",
        "Sigmoid",
        "Swish",
        "Tanh",
    ]
)


class Form(Protocol):
    """Writes tensors and layers in one form. A `rank` is the tensor's in the model as it was."""

    def is_layer(self, op: Any) -> bool: ...

    def layer(self, op: Any, operand: Any) -> Any:
        """Returns the layer's result in this form, given its first operand in this form."""

    def constant(self, tensor: Any) -> Any | None:
        """Returns None if the constant has no such form."""

    def enter(self, tensor: Any, rank: int) -> Any: ...

    def leave(self, tensor: Any, rank: int) -> Any: ...


def _before_layers(ops: list[Any], form: Form) -> set[Any]:
    """Finds the tensors that a layer depends on. What comes after all layers stays as it is."""
    found = set[Any]()
    for op in reversed(ops):
        if form.is_layer(op) or not found.isdisjoint(op.outputs()):
            found.update(op.input_values())
    return found


def rewritten(model: Model, form: Form, following: Collection[str] = FOLLOWING) -> Model:
    """Ops of the `following` types move too, if their operands are constants or have moved."""
    ops = (model := model.clone()).get_ordered_ops()
    names = [result.input_value(0).get_names() for result in model.get_results()]
    ranks = {tensor: rank_of(tensor) for op in ops for tensor in op.outputs()}
    inner, moved, crossed = _before_layers(ops, form), set[Any](), dict[Any, Any]()

    def crossing(tensor: Any) -> Any:
        if tensor not in crossed:
            crossed[tensor] = (form.leave if tensor in moved else form.enter)(tensor, ranks[tensor])
        return crossed[tensor]

    def operands(op: Any) -> list[Any] | None:
        own, given = op.output(0), op.input_values()
        varying = [each for each in given if not is_constant(each)]
        fits = all(each in moved and ranks[each] == ranks[own] for each in varying)
        if not (op.get_type_name() in following and own in inner and varying and fits):
            return None
        found = [form.constant(each) if is_constant(each) else each for each in given]
        return None if any(each is None for each in found) else found

    for op in ops:
        if form.is_layer(op):
            x, users = op.input_value(0), op.output(0).get_target_inputs()
            moved.add(made := form.layer(op, x if x in moved else crossing(x)))
            ranks[made] = ranks[op.output(0)]
            for user in users:
                user.replace_source_output(made)
        elif found := operands(op):
            op.set_arguments(found)
            op.validate_and_infer_types()
            moved.add(op.output(0))
        else:
            for port in op.inputs():
                if (tensor := port.get_source_output()) in moved:
                    port.replace_source_output(crossing(tensor))
    for result, own in zip(model.get_results(), names, strict=True):
        result.input_value(0).set_names(own)
    model.validate_nodes_and_infer_types()
    return model
