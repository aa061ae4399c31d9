"""Finds the nodes that fill the lookup tables of a TensorFlow 1 graph."""

import collections
import re
from collections.abc import Iterator, Mapping, Sequence

from gateway._graph.graph import Graph, data_inputs, node_name, shared_name
from gateway._graph.saved_model import SavedModel
from gateway._graph.tables import INITIALISER
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime

_TABLE = re.compile(r"(Mutable(Dense)?)?HashTable(OfTensors)?(V2)?")
_FILLING = re.compile(rf"{INITIALISER.pattern}|LookupTableInsert(V2)?")
_PASSING = re.compile(r"(Ref)?(Identity|Enter|Exit|Merge|NextIteration|Switch)|IdentityN")
_NESTING = ("Enter", "RefEnter", "Switch", "RefSwitch")
_EMPTYING = ("DestroyResourceOp", "LookupTableRemoveV2")
_GROUP = re.compile(r"(.*/)?init_all_tables(_\d+)?")
VARIABLES = ("VarHandleOp", "Variable", "VariableV2")


def is_mutable(table: Message) -> bool:
    return bool(table.op.startswith("Mutable"))


def readers(graph: Graph) -> Mapping[str, list[Message]]:
    """Maps each top-level node to those that take one of its outputs."""
    found = collections.defaultdict[str, list[Message]](list)
    for node in graph.nodes.values():
        for tensor in data_inputs(node):
            found[node_name(tensor)].append(node)
    return found


def users(name: str, reading: Mapping[str, list[Message]]) -> Iterator[Message]:
    """Yields the nodes that use a node's handle, and do not only pass it on."""
    pending, seen = [name], {name}
    while pending:
        for node in reading.get(pending.pop(), ()):
            if node.name not in seen:
                seen.add(node.name)
                if _PASSING.fullmatch(node.op):
                    pending.append(node.name)
                else:
                    yield node


def _may_fill(node: Message, graph: Graph) -> bool:
    if called := graph.functions_under([node]):
        bodies = (graph.functions[name].node_def for name in called)
        return any(_FILLING.fullmatch(inner.op) for body in bodies for inner in body)
    # An op that gives nothing is there for its effect, as a custom op's initialiser is.
    has_effect = node.op not in _EMPTYING and not runtime().definition(node.op).output_arg
    return has_effect or bool(_FILLING.fullmatch(node.op))


def of_tables(graph: Graph) -> dict[str, list[Message]]:
    """Maps each top-level table to the nodes that fill it, or else a table of the same name.

    It leaves out a table that a function knows by name, and so may fill.
    """
    if not any(map(_TABLE.fullmatch, graph.ops)):
        return {}
    bodies = (function.node_def for function in graph.functions.values())
    inner = {shared_name(n) for body in bodies for n in body if _TABLE.fullmatch(n.op)} - {b""}
    tables = [n for n in graph.nodes.values() if _TABLE.fullmatch(n.op)]
    reading, by_name = readers(graph), collections.defaultdict[bytes, list[Message]](list)
    own = {t.name: [n for n in users(t.name, reading) if _may_fill(n, graph)] for t in tables}
    for table in filter(shared_name, tables):
        by_name[shared_name(table)] += own[table.name]
    return {
        table.name: own[table.name] or by_name[shared_name(table)]
        for table in tables
        if own[table.name] or shared_name(table) not in inner
    }


def needs_checkpoint(model: SavedModel, filler: str) -> bool:
    """Says whether it restores its table, or reads a variable that freezing left without value."""
    ops = {node.op for node in model.graph.ancestors([filler])}
    is_restored = not ops.isdisjoint(("Restore", "RestoreSlice", "RestoreV2"))
    return is_restored or (model.is_frozen and not ops.isdisjoint(VARIABLES))


def needs_input(model: SavedModel, name: str) -> bool:
    needed = model.graph.ancestors([name], (tensor for tensor, _ in model.assets))
    return any(node.op in ("Placeholder", "PlaceholderV2") for node in needed)


def _grouped(graph: Graph) -> list[str]:
    """Lists what `tf.tables_initializer` runs, which may set up the resources of custom ops too."""
    found, seen = [], set()
    pending = [name for name in graph.nodes if _GROUP.fullmatch(name)]
    pending = [name for name in pending if graph.nodes[name].op == "NoOp"]
    while pending:
        if (name := node_name(pending.pop())) not in seen and name in graph.nodes:
            seen.add(name)
            if graph.nodes[name].op == "NoOp":
                pending += graph.nodes[name].input
            else:
                found.append(name)
    return found


def unlisted(model: SavedModel, roots: Sequence[str]) -> list[str]:
    """Lists the nodes that must run at load for `roots` to find their tables filled, and that the
    model does not ask to be run. Without roots, it does so for all tables.
    """
    if model.has_objects or model.is_imported:
        return []
    graph = model.graph
    tables, grouped = of_tables(graph), _grouped(graph) if model.is_frozen else []
    if not tables and not grouped:
        return []

    def can_run(name: str) -> bool:
        return not needs_input(model, name) and not needs_checkpoint(model, name)

    listed = [*model.init_ops, *model.collection("table_initializer"), *roots]
    done = set() if model.is_frozen else {node.name for node in graph.ancestors(listed)}
    known = {filler.name for each in tables.values() for filler in each}
    found = [name for name in grouped if name not in known and can_run(name)]
    wanted = roots or list(tables)
    # An initialiser may itself read a table.
    while needed := [n for n in graph.ancestors([*wanted, *found]) if n.name in tables]:
        for table in needed:
            names = [filler.name for filler in tables.pop(table.name)]
            # A SavedModel restores its mutable tables.
            if done.isdisjoint(names) and (model.is_frozen or not is_mutable(table)):
                found += filter(can_run, [name for name in names if name in grouped] or names)
    return list(dict.fromkeys(found))


def detach(graph: Graph, names: Sequence[str]) -> bool:
    """Stops calls from running the initialisers of static tables among these, which a load has run.

    Making outputs wait for the initialisers is the usual way to keep them in a frozen graph. It
    returns whether it has changed the graph.
    """
    tables = of_tables(graph)
    static = {n.name for t in tables if not is_mutable(graph.nodes[t]) for n in tables[t]}
    # One in a branch or a loop may not have run.
    controls = {
        f"^{name}"
        for name in static.intersection(names)
        if not any(node.op in _NESTING for node in graph.ancestors([name]))
    }
    waiting = [node for node in graph.nodes.values() if not controls.isdisjoint(node.input)]
    for node in waiting:
        node.input[:] = [tensor for tensor in node.input if tensor not in controls]
    return bool(waiting)
