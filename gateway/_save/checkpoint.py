"""Writes the state of a running model, through the saver in its graph."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gateway import _log, _native
from gateway._load import traits
from gateway._load.plan import Action, Plan
from gateway._load.read.graph import callee, data_inputs, node_name, shared_name
from gateway._load.read.saved_model import SavedModel
from gateway._load.read.uses import Uses
from gateway._tf import dtypes, protos
from gateway._tf.builder import Builder, Entry
from gateway._tf.protos import Message

_MUTABLE = ("Mutable", "VarHandleOp", "Variable")


def _add_others(model: SavedModel, plan: Plan, prefix: Path) -> None:
    """Copies over what only the other meta graphs restore, such as an optimiser's state."""
    if not prefix.with_suffix(".index").exists():
        for file in model.checkpoint.parent.glob(f"{prefix.name}.*"):
            shutil.copyfile(file, prefix.parent / file.name)
        return
    had, has = (_native.checkpoint_contents(str(each)) for each in (model.checkpoint, prefix))
    entries = [Entry(key, dtype) for key, dtype in had.items() if key not in has]
    if not entries:
        return
    graph = protos.message("GraphDef")()
    graph.versions.producer = model.graph.producer
    nodes = Builder(graph, {})
    old, rest, own, whole = (nodes.string_input() for _ in range(4))
    saved = nodes.save(rest, entries, nodes.restore(old, entries))
    both = nodes.add("Pack", own, rest, f"^{saved}", T=dtypes.STRING.code)
    both.attr["N"].i = 2
    merge = nodes.add("MergeV2Checkpoints", both.name, whole)
    parts = prefix.parent / "parts"
    parts.mkdir()
    for file in prefix.parent.glob(f"{prefix.name}.*"):
        file.rename(parts / file.name)
    paths = map(str, (model.checkpoint, parts / "rest", parts / prefix.name, prefix))
    alone = replace(plan, graph=graph.SerializeToString(), signatures=(), size=0, scratch="")
    with contextlib.closing(_native.load(alone)) as hold:
        hold.perform(Action((merge.name,), tuple(zip((old, rest, own, whole), paths, strict=True))))


def write(hold: _native.Hold, model: SavedModel, plan: Plan, folder: Path) -> None:
    """Fills `folder`/variables. `model` has been repaired as the running one was."""
    prefix, saver = folder / model.checkpoint.relative_to(model.source.folder), model.meta.saver_def
    prefix.parent.mkdir()
    if saver.save_tensor_name:
        feeds = {tensor: str(path) for tensor, path in model.assets}
        feeds[saver.filename_tensor_name] = str(prefix)
        hold.perform(Action((node_name(saver.save_tensor_name),), tuple(feeds.items())))
    if len(model.file.meta_graphs) > 1 and model.checkpoint.with_suffix(".index").exists():
        _add_others(model, plan, prefix)


def _written_at_load(model: SavedModel, plan: Plan) -> Iterator[Message]:
    """Yields what the init op and the other initialisers write, after the restore."""
    graph, uses = model.graph, Uses(model.graph)
    restore = node_name(model.meta.saver_def.restore_op_name)
    later = (target for action in plan.actions for target in action.targets if target != restore)
    for node in graph.ancestors([*model.init_ops, *later]):
        if node.op == "LookupTableImportV2" or traits.writes_state(
            uses.of([node.name], node.input)
        ):
            inputs = map(node_name, data_inputs(node)[: None if callee(node) else 1])
            yield from (graph.nodes[name] for name in inputs if name in graph.nodes)


def _identity(node: Message) -> bytes:
    return shared_name(node) or str(node.name).encode()


def warn_of_unsaved(model: SavedModel, plan: Plan) -> None:
    """Names the state which a writing signature uses, and which a load of the copy will lack."""
    graph = model.graph
    roots = [
        root
        for signature in plan.signatures
        if signature.writes_state
        for root in (*signature.targets, *(t for port in signature.outputs for t in port.tensors))
    ]
    if not roots:
        return
    kept = set(map(_identity, graph.ancestors([model.meta.saver_def.save_tensor_name])))
    kept -= set(map(_identity, _written_at_load(model, plan)))
    assets = {node_name(tensor) for tensor, _ in model.assets}
    for node in graph.ancestors(model.init_ops):  # a variable may only hold an asset's path
        if node.op.startswith("Assign") and node_name(node.input[1]) in assets:
            kept.add(_identity(graph.nodes[node_name(node.input[0])]))
    used = (node for node in graph.all_under(roots) if node.op.startswith(_MUTABLE))
    if lost := sorted({node.name for node in used if _identity(node) not in kept}):
        _log.log(
            "WARNING",
            f"{model.title} is saved without the state of {', '.join(lost)}, which each load "
            "starts afresh. To keep it, export it as global or tracked variables and tables that "
            "no initialiser writes, each with a name of its own.",
        )
