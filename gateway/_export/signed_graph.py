"""Gives a frozen graph, or another TensorFlow 1 graph, a signature by the names of its tensors.

It edits the parsed model, and does not import TensorFlow's Python.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._graph import empty, files, fillers, new_signature, suggestions
from gateway._graph.graph import node_name
from gateway._graph.new_signature import KEY
from gateway._graph.saved_model import SavedModel
from gateway._graph.signatures import Signature
from gateway._tf import inference
from gateway._tf.builder import Builder
from gateway._tf.protos import Message

_LOCAL_CPU = re.compile(r"/(device:)?CPU:0", re.IGNORECASE)


def _refusal(message: str) -> GatewayError:
    return GatewayError(message, StatusCode.FAILED_PRECONDITION)


def _outputs(model: SavedModel, given: Sequence[str]) -> dict[str, str]:
    if found := new_signature.keyed(model, given or suggestions.outputs(model.graph)):
        return found
    raise _refusal(f"{model.title} has no tensor that looks like an output. Give --output TENSOR.")


def _inputs(model: SavedModel, given: Sequence[str], roots: Sequence[str]) -> dict[str, str]:
    graph = model.graph
    found = new_signature.keyed(model, given or suggestions.inputs(graph, roots))
    fed = list(found.values())
    if len(set(fed)) < len(fed):
        raise GatewayError("One tensor is given as two inputs. Give each input once.")
    if unfed := suggestions.placeholders(graph, suggestions.REQUIRED, roots, fed):
        raise _refusal(
            f"The outputs also need {', '.join(unfed)}. Add an --input for each, or name other "
            "outputs with --output."
        )
    return found


def _refuse_empty(model: SavedModel, roots: Sequence[str], inputs: Mapping[str, str]) -> None:
    for each in empty.needed_by(model, roots, list(inputs.values())) if model.is_frozen else ():
        if each.can_be_filled:
            cure = "A signature cannot do that: load the graph itself, and run it by graph names."
        else:
            cure = "Or name outputs that do not need it, with --output."
        raise _refusal(f"{model.title} {each.said} {cure}")


def add_signature(model: SavedModel, inputs: Sequence[str], outputs: Sequence[str]) -> Signature:
    """Each input or output is [KEY=]TENSOR. Where none are given, it takes those suggested."""
    if KEY in model.signatures:
        raise _refusal(f'{model.title} has the signature "{KEY}" already. Use it as it is.')
    fetched = _outputs(model, outputs)
    roots = list(fetched.values())
    fed = _inputs(model, inputs, roots)
    _refuse_empty(model, roots, fed)
    if not fed and not outputs:
        raise _refusal(f"{model.title} has no placeholder to take an input. Give --input TENSOR.")
    shapes = inference.shapes(model.meta.graph_def, [*fed.values(), *roots], model.title)
    return new_signature.add(model, fed, fetched, shapes)


def _release(node: Message) -> None:
    """Frees a node from the devices of the machine that made the graph."""
    if not _LOCAL_CPU.fullmatch(node.device):
        node.ClearField("device")
    if "_class" in node.attr:  # it may name a node that is pruned
        del node.attr["_class"]


def _prune(model: SavedModel, roots: Sequence[str]) -> None:
    graph, meta = model.graph, model.meta
    kept = {node.name for node in graph.ancestors(roots)}
    for index in reversed(range(len(meta.graph_def.node))):
        if (name := meta.graph_def.node[index].name) not in kept:
            del graph.nodes[name], meta.graph_def.node[index]
    for index in reversed(range(len(meta.asset_file_def))):
        if node_name(meta.asset_file_def[index].tensor_info.name) not in kept:
            del meta.asset_file_def[index]


def _finish_frozen(model: SavedModel, signature: Signature) -> None:
    """Leaves what the signature needs, with the init op that TensorFlow's own loaders run."""
    graph, meta = model.graph, model.meta
    initialisers = fillers.unlisted(model, signature.roots)
    fillers.detach(graph, initialisers)
    _prune(model, [*signature.roots, *signature.feeds, *initialisers])
    files.check(model, {})
    if initialisers:
        init = Builder(meta.graph_def, graph.nodes).group(initialisers)
        meta.collection_def["saved_model_main_op"].node_list.value.append(init)
    inner = (node for function in graph.functions.values() for node in function.node_def)
    for node in (*graph.nodes.values(), *inner):
        _release(node)
    meta.meta_info_def.ClearField("meta_graph_version")


def write(model: SavedModel, signature: Signature, folder: Path) -> None:
    original = model.source.folder
    if model.is_frozen:
        _finish_frozen(model, signature)
    (folder / "variables").mkdir(parents=True)
    (folder / "saved_model.pb").write_bytes(model.file.SerializeToString())
    for path in (*files.under(original, "variables"), *files.under(original, "assets")):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original / path, folder / path)
