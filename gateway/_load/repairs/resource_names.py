"""Names resources so that a session shares those that Python shares, and no others.

Python makes each resource of an object graph once. A session runs the node that makes it in every
call, and finds the same resource again only by its name.
"""

import collections
import re
from collections.abc import Iterator

from gateway._errors import GatewayError, StatusCode
from gateway._graph.graph import Graph, callee, node_name, shared_name
from gateway._graph.tables import INITIALISER
from gateway._load.repairs.draft import Draft
from gateway._tf import dtypes
from gateway._tf.protos import Message

_ANONYMOUS_TABLE = re.compile(r"Anonymous(.*HashTable.*)")
ANONYMOUS_NAME = b"cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # TensorFlow's word for "no name"
_KEEPS_STATE = re.compile(r"Mutable.*HashTable.*|VarHandleOp|Variable(V2)?|.*Queue(V2)?")


def _rename(draft: Draft, node: Message, name: str) -> None:
    node.attr["shared_name"].s = f"gateway/{name}".encode()
    draft.is_edited = True


def _makers(draft: Draft) -> Iterator[Message]:
    """Yields the top-level nodes, and those of the functions that they call to make a resource."""
    graph = draft.model.graph
    for node in graph.nodes.values():
        if not callee(node):
            yield node
        elif dtypes.RESOURCE_CODE in node.attr["Tout"].list.type:
            yield from graph.all_under([node.name], node.input)


def _name_anonymous(draft: Draft) -> None:
    for number, node in enumerate(_makers(draft)):
        if table := _ANONYMOUS_TABLE.fullmatch(node.op):
            node.op = f"{table[1]}V2"
        elif node.op.startswith("Anonymous") and node.name in draft.called:
            raise GatewayError(
                f"{draft.model.title} keeps a resource made by {node.op}, which only Python can "
                "carry from one call to the next. Make it inside the function, or with an op that "
                "has a shared_name, and export again.",
                StatusCode.UNIMPLEMENTED,
            )
        elif node.op != "VarHandleOp" or shared_name(node) != ANONYMOUS_NAME:
            continue
        _rename(draft, node, f"anonymous/{number}")


def _is_shared_by_node(node: Message) -> bool:
    return "use_node_name_sharing" in node.attr and node.attr["use_node_name_sharing"].b


def _name_inside_functions(draft: Draft, bodies: list[list[Message]]) -> None:
    """Python names such a resource after its node. A session has one for each call site."""
    for node in (node for body in bodies for node in body):
        is_static = node.op == "HashTableV2" and _is_shared_by_node(node)
        if (is_static or _KEEPS_STATE.fullmatch(node.op)) and not shared_name(node):
            _rename(draft, node, f"node/{node.name}")


def _filling(graph: Graph, filler: Message) -> object:
    """Returns what tells apart the contents that initialisers give to tables of one name.

    TensorFlow names a table after its file, so for those only the way of reading it can differ.
    """
    nodes = graph.all_under([filler.name], filler.input) if callee(filler) else [filler]
    fillers = [node for node in nodes if INITIALISER.fullmatch(node.op)]
    if len(fillers) != 1 or "FromTextFile" not in fillers[0].op:
        return object()
    attributes = fillers[0].attr
    return tuple(sorted((key, str(attributes[key])) for key in attributes if key[0] != "_"))


def _separate_tables(draft: Draft, bodies: list[list[Message]]) -> None:
    """Python gives each static table's node its own table, even where two have one name.

    Those that are filled alike go on sharing, since a vocabulary can be large.
    """
    model, graph = draft.model, draft.model.graph
    run = graph.ancestors([*model.init_ops, *model.collection("table_initializer")])
    fillings = collections.defaultdict[bytes, dict[object, int]](dict)
    for body in [run, *bodies]:
        tables = {n.name: n for n in body if n.op == "HashTableV2" and not _is_shared_by_node(n)}
        for filler in body if tables else ():
            if not INITIALISER.fullmatch(filler.op) and not (body is run and callee(filler)):
                continue
            for table in (tables.pop(node_name(tensor), None) for tensor in filler.input):
                if table is not None and (name := shared_name(table)):
                    ways = fillings[name]
                    if number := ways.setdefault(_filling(graph, filler), len(ways)):
                        _rename(draft, table, f"table/{number}/{name.hex()}")


def repair(draft: Draft) -> None:
    if draft.model.has_objects:
        _name_anonymous(draft)
    ops = draft.model.graph.function_ops
    has_makers = "HashTableV2" in ops or any(map(_KEEPS_STATE.fullmatch, ops))
    bodies = [list(function.node_def) for function in draft.called_functions] if has_makers else []
    _name_inside_functions(draft, bodies)
    _separate_tables(draft, bodies)
