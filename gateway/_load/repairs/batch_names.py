"""Gives each function that BatchFunction runs a queue of its own.

Nodes with one shared_name share a queue, and all its batches run the function of whichever node
came first. Python names every such node "batch/", so two signatures get each other's answers.
"""

import collections

from gateway._graph.graph import shared_name
from gateway._load.repairs.draft import Draft


def repair(draft: Draft) -> None:
    graph = draft.model.graph
    if "BatchFunction" not in graph.ops:
        return
    inner = (node for function in graph.functions.values() for node in function.node_def)
    queues = collections.defaultdict[bytes, int](int)
    for node in (*graph.nodes.values(), *inner):
        if node.op == "BatchFunction":
            # Even one function differs by the tensors that it captures, so no two nodes share.
            name = shared_name(node) or node.name.encode()
            if queues[name]:
                node.attr["shared_name"].s = b"gateway/batch/%d/%s" % (queues[name], name)
                draft.is_edited = True
            queues[name] += 1
