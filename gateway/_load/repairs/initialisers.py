"""Initialises the local variables and tables that a TensorFlow 1 model's init op leaves out."""

from gateway._graph import effects, fillers
from gateway._graph.graph import node_name
from gateway._graph.uses import Uses
from gateway._load.plan import Action
from gateway._load.repairs.draft import Draft


def _can_run(draft: Draft, name: str) -> bool:
    """Says whether it needs no input. One that does was left behind by training."""
    return name in draft.model.graph.nodes and not fillers.needs_input(draft.model, name)


def _in_place_of_init_op(draft: Draft, tables: list[str]) -> None:
    needed, spare = list(tables), list[str]()
    for variable in draft.model.variables("local_variables"):
        is_needed = node_name(variable.variable_name) in draft.called
        (needed if is_needed else spare).append(variable.initializer_name)
    for names in (needed, spare):
        if targets := [n for n in dict.fromkeys(map(node_name, names)) if _can_run(draft, n)]:
            draft.actions.append(Action((*targets,), draft.asset_feeds, optional=names is spare))


def repair(draft: Draft) -> None:
    model, graph = draft.model, draft.model.graph
    tables = model.collection("table_initializer")
    if not model.init_ops:
        _in_place_of_init_op(draft, tables)
        return
    # Python runs the init op alone, and then fails each call that reads a table which it left out.
    # Filling such a table changes no answer that Python gives, so long as nothing else is written.
    uses = Uses(graph)
    done = {node.name for node in graph.ancestors(model.init_ops)}
    for name in dict.fromkeys(map(node_name, tables)):
        if name in done or not _can_run(draft, name):
            continue
        if effects.Effect.WRITE not in effects.of_call(uses.of([name])):
            filled = {n.name for n in graph.ancestors([name]) if n.op.startswith("HashTable")}
            is_needed = bool(filled & draft.called - done)
            draft.actions.append(Action((name,), draft.asset_feeds, optional=not is_needed))
