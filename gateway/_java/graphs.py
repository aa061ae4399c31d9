"""Imports GraphDefs for the bridge's `Graph`. GraphImport.java is the other end."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from gateway._errors import GatewayError
from gateway._graph import saved_model
from gateway._graph.saved_model import SavedModel
from gateway._java.wire import Record
from gateway._load import custom_ops
from gateway._load.options import Options
from gateway._sources import source
from gateway._tf import protos
from gateway._tf.attributes import codes_of
from gateway._tf.inference import NativeGraph
from gateway._tf.runtime import runtime

_REFUSED = "The GraphDef cannot be imported. Check that it is a whole graph. TensorFlow says"


def _check(added: SavedModel, earlier: Sequence[SavedModel], scope: str) -> None:
    """Refuses a name that is taken, which TensorFlow allows under a prefix and then cannot read."""
    for name, node in added.graph.nodes.items():
        if not node.op:
            raise GatewayError(
                "The GraphDef has a node without an op, as when it is parsed from the bytes of "
                "another message. Load a saved_model.pb with SavedModelBundle, and take a "
                "MetaGraphDef's graph with getGraphDef()."
            )
        if any(scope + name in model.graph.nodes for model in earlier):
            raise GatewayError(
                f'The Graph already has a node "{scope}{name}". Import this GraphDef under a new '
                "prefix, or into a new Graph."
            )


def _outline(model: SavedModel, graph: NativeGraph, scope: str) -> bytes:
    """Describes the model's nodes, in the form that `GraphImport.outline` documents."""
    outline, functions = protos.message("GraphDef")(), model.graph.functions
    ops = {op: runtime().definition(op) for op in model.graph.ops}
    for name, node in model.graph.nodes.items():
        attributes = outline.node.add(name=scope + name).attr
        outputs = attributes["outputs"].list
        for dtype, shape in graph.outputs(scope + name):
            outputs.type.append(dtype)
            outputs.shape.add(unknown_rank=shape is None, dim=[{"size": n} for n in shape or ()])
        op = functions[node.op].signature if node.op in functions else ops[node.op]
        for side, arguments in ("input", op.input_arg), ("output", op.output_arg):
            for argument in arguments:
                is_list = argument.number_attr or argument.type_list_attr
                count = len(codes_of(node, argument)) if is_list else 1
                attributes[f"{side} {argument.name}"].i = count
    return bytes(outline.SerializeToString())


def merged(place: source.Place, name: str, prefix: str, options: Options) -> Record:
    """Imports each meta graph of a SavedModel into one graph, and the last under the prefix."""
    with source.visited(place) as found, contextlib.ExitStack() as owner:
        *earlier, last = saved_model.read_all(replace(found, name=name))
        scope = prefix and prefix.removesuffix("/") + "/"
        _check(last, earlier, scope)
        graph = NativeGraph(owner)
        for model in (*earlier, last):
            custom_ops.provide(model, options)
            graph.add(model.meta.graph_def, _REFUSED, prefix if model is last else "")
        return {
            "outline": _outline(last, graph, scope),
            "init_ops": [*last.init_ops, *last.collection("table_initializer")],
            "graph": graph.serialized(),
        }
