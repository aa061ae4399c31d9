"""Initialises the local variables and tables that a TensorFlow 1 model's init op leaves out."""

from gateway._load import traits
from gateway._load.plan import Action
from gateway._load.read.graph import node_name
from gateway._load.read.uses import Uses
from gateway._load.repairs.draft import Draft


def _can_run(draft: Draft, name: str) -> bool:
    """Says whether it needs no input. One that does was left behind by training."""
    graph = draft.model.graph
    needed = graph.ancestors([name], (tensor for tensor, _ in draft.asset_feeds))
    return name in graph.nodes and not any(node.op == "Placeholder" for node in needed)


def repair(draft: Draft) -> None:
    model, graph = draft.model, draft.model.graph
    tables = model.collection("table_initializer")
    if not model.init_ops:
        local = [variable.initializer_name for variable in model.variables("local_variables")]
        names = dict.fromkeys(map(node_name, [*local, *tables]))
        if targets := tuple(name for name in names if _can_run(draft, name)):
            draft.actions.append(Action(targets, draft.asset_feeds))
        return
    # Python runs the init op alone, and then fails each call that reads a table which it left out.
    # Filling such a table changes no answer that Python gives, so long as nothing else is written.
    uses = Uses(graph)
    done = {node.name for node in graph.ancestors(model.init_ops)}
    for name in dict.fromkeys(map(node_name, tables)):
        if name in done or not _can_run(draft, name):
            continue
        if not traits.writes_state(uses.of([name])):
            filled = {n.name for n in graph.ancestors([name]) if n.op.startswith("HashTable")}
            is_needed = bool(filled & draft.called - done)
            draft.actions.append(Action((name,), draft.asset_feeds, optional=not is_needed))
