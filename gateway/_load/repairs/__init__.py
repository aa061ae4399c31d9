"""Does at load what Python's loader does, and TensorFlow's C API does not.

Each module in `_IN_ORDER` has a function `repair`, which edits the draft if it must. A model that
none of them edits goes to TensorFlow's loader as it is.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from gateway._graph import files
from gateway._graph.graph import node_name
from gateway._graph.saved_model import SavedModel
from gateway._graph.signatures import Signature
from gateway._load.plan import Action
from gateway._load.repairs import (
    batch_names,
    collection_saver,
    echoes,
    init_order,
    initialisers,
    object_saver,
    resource_names,
    self_assignments,
    twins,
    undeclared_writes,
    unlisted_tables,
    unplaceable,
    xla_code,
)
from gateway._load.repairs.draft import Draft

_IN_ORDER = (
    unlisted_tables.repair,
    resource_names.repair,
    init_order.repair,
    twins.repair,
    object_saver.repair,
    collection_saver.repair,
    initialisers.repair,
    echoes.repair,
    self_assignments.repair,
    undeclared_writes.repair,
    batch_names.repair,
)


@dataclass(frozen=True)
class Repaired:
    """Holds the parts of a plan that repairs decide, which `Plan` describes."""

    graph: bytes
    actions: tuple[Action, ...]
    free_code: Action


def _defeats_the_loader(model: SavedModel) -> bool:
    """Says whether TensorFlow's loader would fail on a sound graph, or leave it unrestored."""
    has_index = model.checkpoint.with_suffix(".index").exists()
    has_saver = bool(model.meta.saver_def.restore_op_name)
    return (
        len(dict(model.assets)) < len(model.assets)
        or (has_index and not has_saver and model.meta.HasField("saver_def"))
        or (has_saver and not has_index and files.has_first_format_checkpoint(model))
    )


def _as_the_loader_would(draft: Draft) -> list[Action]:
    model, saver = draft.model, draft.model.meta.saver_def
    # Something must run, since TensorFlow looks at a graph only then.
    init = Action(tuple(model.init_ops) or (draft.add("NoOp").name,), draft.asset_feeds)
    if not saver.restore_op_name or not any(model.checkpoint.parent.glob("variables*")):
        return [init]
    feeds = (*draft.asset_feeds, (saver.filename_tensor_name, str(model.checkpoint)))
    return [Action((node_name(saver.restore_op_name),), feeds), init]


def apply(model: SavedModel, signatures: Mapping[str, Signature]) -> Draft:
    """Edits the parsed model in place. Its SaverDef then covers all that Python restores."""
    draft = Draft(model, signatures)
    for repair in _IN_ORDER:
        repair(draft)
    return draft


def finish(draft: Draft, *, compiles: bool) -> Repaired:
    """Makes the last edits, which would mislead an analysis of the graph and so come after it."""
    unplaceable.repair(draft)
    free_code = xla_code.add_freeing(draft) if compiles else Action(())
    if not draft.is_edited and not _defeats_the_loader(draft.model):
        return Repaired(b"", tuple(draft.actions), free_code)
    actions = (*_as_the_loader_would(draft), *draft.actions)
    return Repaired(draft.model.meta.graph_def.SerializeToString(), actions, free_code)
