"""Holds a model while it is being repaired."""

import functools
from collections.abc import Mapping

from gateway._graph import objects
from gateway._graph.saved_model import SavedModel
from gateway._graph.signatures import Signature
from gateway._load.plan import Action
from gateway._tf.builder import Builder
from gateway._tf.protos import Message


class Draft(Builder):
    """Adds nodes to a parsed model's graph, and collects what else the repairs decide."""

    def __init__(self, model: SavedModel, signatures: Mapping[str, Signature]) -> None:
        super().__init__(model.meta.graph_def, model.graph.nodes)
        self.model = model
        self.signatures = dict(signatures)
        self.actions: list[Action] = []
        """These run after the init op."""
        self.asset_feeds = tuple({tensor: str(path) for tensor, path in model.assets}.items())
        self.inlines_functions = False
        """This says that the session is to inline function calls as Python does."""
        self.is_edited = False
        """A repair that changes a node sets this."""

    def add(self, op: str, *inputs: str, **types: int | list[int]) -> Message:
        self.is_edited = True
        return super().add(op, *inputs, **types)

    @functools.cached_property
    def bound(self) -> dict[int, str]:
        """Maps the id of an object to the top-level tensor that functions capture for it."""
        return objects.bound_tensors(self.model)

    @functools.cached_property
    def checkpoint_objects(self) -> Message:
        return objects.in_checkpoint(self.model)

    @functools.cached_property
    def called(self) -> frozenset[str]:
        """Lists the top-level nodes that some signature's outputs depend on."""
        roots = (root for signature in self.signatures.values() for root in signature.roots)
        return frozenset(node.name for node in self.model.graph.ancestors(roots))

    @functools.cached_property
    def called_functions(self) -> list[Message]:
        """Lists the functions that some signature may run, sorted by name."""
        graph = self.model.graph
        names = graph.functions_under(graph.nodes[name] for name in self.called)
        return [graph.functions[name] for name in sorted(names)]

    def set_saver(self, prefix: str, save: str, restore: str) -> None:
        """Makes these nodes the model's saver. `save` is a node that has no output."""
        saver = self.model.meta.saver_def
        saver.filename_tensor_name, saver.restore_op_name = f"{prefix}:0", restore
        saver.save_tensor_name = f"{self.copy_of_string(prefix, after=save)}:0"
        saver.version = saver.V2
