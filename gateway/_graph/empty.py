"""Finds the tables and variables that a run needs, and that a load leaves empty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gateway._graph import effects, fillers
from gateway._graph.saved_model import SavedModel
from gateway._graph.uses import Uses
from gateway._tf import dtypes
from gateway._tf.protos import Message


@dataclass(frozen=True)
class Empty:
    """Describes one table or variable."""

    node: str
    said: str
    """This gives the cause and the cure, and follows the name of the model."""
    can_be_filled: bool = False
    """This says that it is meant to be filled by a run of the user's."""
    refuses_graph: bool = False
    """This says that a run would not fail, or that the graph is not frozen at all."""


def _table(
    model: SavedModel, table: Message, filling: list[Message], run: set[str]
) -> Iterator[Empty]:
    names = [filler.name for filler in filling]
    if model.is_frozen:
        names = [name for name in names if not fillers.needs_checkpoint(model, name)]
    elif fillers.is_mutable(table):
        return
    if any(name in run or not fillers.needs_input(model, name) for name in names):
        return
    reads = f'reads the table "{table.name}"'
    if names:
        yield Empty(
            table.name,
            f'{reads}, which is empty until you run the node "{names[0]}" with its inputs.',
            can_be_filled=True,
        )
    elif fillers.is_mutable(table):
        yield Empty(
            table.name,
            f"{reads}, which is mutable. Freezing dropped its contents, so each lookup would give "
            "the default value. Export the model as a SavedModel, which keeps them.",
            refuses_graph=True,
        )
    else:
        yield Empty(
            table.name,
            f"{reads}, whose initialiser is not in the graph. Call tf.compat.v1.tables_initializer"
            '(), and freeze the graph again with "init_all_tables" among its output nodes.',
        )


def _variables(model: SavedModel, variables: list[Message], run: set[str]) -> Iterator[Empty]:
    """A variable that the run itself writes is state, which the user resets. Others are weights."""
    reading, uses = fillers.readers(model.graph), Uses(model.graph)
    for variable in variables:
        users = (node for node in fillers.users(variable.name, reading) if node.name in run)
        if any(effects.always_writes(use.op) for node in users for use in uses.of_node(node)):
            yield Empty(
                variable.name,
                f'keeps state in the variable "{variable.name}", which has no value until you run '
                "the node that initialises it.",
                can_be_filled=True,
            )
        else:
            yield Empty(
                variable.name,
                f'is not fully frozen: it reads the variable "{variable.name}", whose value is in '
                "a checkpoint and not in the graph. Restore the checkpoint, and freeze the graph "
                "with tf.compat.v1.graph_util.convert_variables_to_constants.",
                refuses_graph=True,
            )


def _is_captured(node: Message) -> bool:
    return bool(node.op == "Placeholder" and node.attr["dtype"].type == dtypes.RESOURCE_CODE)


def needed_by(model: SavedModel, roots: Sequence[str], fed: Sequence[str] = ()) -> list[Empty]:
    """Lists them, for a TensorFlow 1 graph. Only a frozen graph can lack more than a table."""
    tables = fillers.of_tables(model.graph)
    nodes = model.graph.ancestors(roots, fed) if tables or model.is_frozen else []
    run = {node.name for node in nodes}
    found = [e for n in nodes if n.name in tables for e in _table(model, n, tables[n.name], run)]
    if not model.is_frozen:
        return found
    if variables := [node for node in nodes if node.op in fillers.VARIABLES]:
        found += _variables(model, variables, run)
    for node in filter(_is_captured, nodes):
        said = (
            f'needs a table or a variable for its input "{node.name}", which '
            "convert_variables_to_constants_v2 left outside the graph. Export the function as a "
            "SavedModel instead, with gateway.export.save."
        )
        found.append(Empty(node.name, said))
    return found
