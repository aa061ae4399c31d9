"""Writes the state of a running model, through the saver in its graph."""

import contextlib
import shutil
from dataclasses import replace
from pathlib import Path

from gateway import _native
from gateway._graph.graph import node_name
from gateway._graph.saved_model import SavedModel
from gateway._load.plan import Action, Plan
from gateway._tf import dtypes, protos
from gateway._tf.builder import Builder, Entry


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
    bare = replace(plan, signatures=(), writers=(), compilers=(), size=0, scratch="")
    alone = replace(bare, graph=graph.SerializeToString())
    with contextlib.closing(_native.load(alone)) as ref:
        ref.perform(Action((merge.name,), tuple(zip((old, rest, own, whole), paths, strict=True))))


def write(ref: _native.ModelRef, model: SavedModel, plan: Plan, folder: Path) -> None:
    """Fills `folder`/variables. `model` has been repaired as the running one was."""
    prefix, saver = folder / model.checkpoint.relative_to(model.source.folder), model.meta.saver_def
    prefix.parent.mkdir()
    if saver.save_tensor_name:
        feeds = {tensor: str(path) for tensor, path in model.assets}
        feeds[saver.filename_tensor_name] = str(prefix)
        ref.perform(Action((node_name(saver.save_tensor_name),), tuple(feeds.items())))
    if len(model.file.meta_graphs) > 1 and model.checkpoint.with_suffix(".index").exists():
        _add_others(model, plan, prefix)
