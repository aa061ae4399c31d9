"""Runs the initialisers of an object graph in Python's order, where one depends on another.

The init op runs them all at once, so one that reads another's table may find it empty.
"""

import itertools

from gateway._graph.graph import callee, data_inputs
from gateway._load.repairs.draft import Draft
from gateway._tf import dtypes


def repair(draft: Draft) -> None:
    model = draft.model
    if not model.has_objects:
        return
    run = {node.name for node in model.graph.ancestors(model.init_ops)}
    # The exporter adds the calls in the order of the objects, as Python's loader makes them.
    calls = [
        node
        for name, node in model.graph.nodes.items()
        if name in run and callee(node) and dtypes.RESOURCE_CODE not in node.attr["Tout"].list.type
    ]
    resources = (
        {
            tensor
            for tensor, dtype in zip(data_inputs(call), call.attr["Tin"].list.type, strict=False)
            if dtype == dtypes.RESOURCE_CODE
        }
        for call in calls
    )
    if len(calls) > 1 and any(len(each) > 1 for each in resources):
        for earlier, later in itertools.pairwise(calls):
            later.input.append(f"^{earlier.name}")
        draft.is_edited = True
