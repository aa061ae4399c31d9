"""Describes a graph that has no signature, for `gateway inspect`."""

from collections.abc import Iterator

from gateway._errors import GatewayError
from gateway._graph import new_signature, suggestions
from gateway._graph.saved_model import SavedModel, reporting_damage
from gateway._tf import inference
from gateway._tf.runtime import runtime


def _suggested(model: SavedModel) -> Iterator[str]:
    graph = model.graph
    outputs = suggestions.outputs(graph)
    inputs = suggestions.inputs(graph, outputs)
    shapes = {}
    if all(map(runtime().has_op, graph.ops)):  # else the report names the missing op
        try:
            shapes = inference.shapes(model.meta.graph_def, [*inputs, *outputs], model.title)
        except GatewayError as error:
            yield f"\nProblem: {error}"
    fed, fetched = (new_signature.keyed(model, tensors) for tensors in (inputs, outputs))
    suggested = new_signature.add(model, fed, fetched, shapes)
    del model.meta.signature_def[new_signature.KEY]  # the rest of the report is of the model itself
    yield "\nNo signature. Suggested inputs and outputs"
    yield from suggested.lines()
    if optional := suggestions.placeholders(graph, suggestions.OPTIONAL, outputs, inputs):
        yield f"  These have a default, and may be fed too: {', '.join(optional)}"
    yield "\nRun it by the graph names in brackets, or write a SavedModel with a signature:"
    yield "  gateway sign MODEL OUT [--input [KEY=]TENSOR]... [--output [KEY=]TENSOR]..."


def describe(model: SavedModel) -> list[str]:
    try:
        with reporting_damage(model):
            return list(_suggested(model))
    except GatewayError as error:
        return [f"\nProblem: {error}"]
