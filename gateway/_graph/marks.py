"""Finds the top-level nodes that write state, save or restore it, or have XLA compile.

The core looks for them among the nodes of each run, so a run by graph names is judged exactly as a
signature is.
"""

from dataclasses import dataclass

from gateway._graph import effects, traits
from gateway._graph.effects import Effect
from gateway._graph.graph import node_name
from gateway._graph.saved_model import SavedModel
from gateway._graph.uses import Uses
from gateway._tf.runtime import runtime


@dataclass(frozen=True)
class Marks:
    """Lists those nodes by name."""

    writers: tuple[str, ...]
    savers: tuple[str, ...]
    compilers: tuple[str, ...]


def _may_matter(op: str) -> bool:
    attributes = runtime().definition(op).attr
    return (
        effects.of_op(op) is Effect.WRITE
        or traits.is_xla_op(op)
        or any(each.name == "seed" or "func" in each.type for each in attributes)
    )


def find(model: SavedModel, uses: Uses) -> Marks:
    graph, saver = model.graph, model.meta.saver_def
    save, restore = node_name(saver.save_tensor_name), node_name(saver.restore_op_name)
    ops = {node.op for node in graph.nodes.values()}
    wanted = {op for op in ops if op in graph.functions or _may_matter(op)}
    writers, compilers = [], []
    # The saver's functions are long, and what they do is known.
    for name, node in graph.nodes.items():
        if name == restore:
            writers.append(name)
        elif name != save and node.op in wanted:
            own = uses.of_node(node)
            # Whether some ops write depends on the resources that their ancestors make.
            if any(use.seeded or effects.always_writes(use.op) for use in own) or (
                any(effects.of_op(use.op) is Effect.WRITE for use in own)
                and Effect.WRITE in effects.of_call(uses.of([name]))
            ):
                writers.append(name)
            if traits.compiles(own):
                compilers.append(name)
    return Marks(tuple(writers), (save, restore), tuple(compilers))
