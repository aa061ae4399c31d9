"""Judges the rows of a running model, for Spark and other callers that make their own batches."""

from collections.abc import Collection

from gateway._graph.axes.verdict import Verdict, not_shown
from gateway._load import loader
from gateway._load.plan import Origin
from gateway._load.scheduling import joining


def judge(origin: Origin, key: str, outputs: Collection[str] = ()) -> Verdict:
    """Reads the graph again, since a running model keeps no copy of it."""
    if not (read := loader.read_again(origin)):
        return not_shown("the model's folder has been changed or removed since the load")
    model, plan = read
    signature = next(each for each in plan.signatures if each.key == key)
    return joining.for_own_batches(model.graph, signature, outputs)
