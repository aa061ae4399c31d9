"""Writes the copies of signatures that are added to a tuned model's graph."""

from collections.abc import Iterable, Mapping, Sequence

from gateway._backends import partitions
from gateway._backends.partitions import Partition
from gateway._graph.flat import writing
from gateway._graph.flat.nodes import Flat, Node, Tensor
from gateway._tf import protos
from gateway._tf.arguments import Part


class _Copy:
    """Writes one copy, whose nodes all have one prefix."""

    def __init__(self, into: "Copies", flat: Flat, prefix: str) -> None:
        self._into, self._flat, self._prefix = into, flat, prefix
        self._nodes = into.graph.node
        self._replaced: dict[Tensor, str] = {}
        self._finished: dict[str, str] = {}

    def tensor(self, tensor: Tensor) -> str:
        if tensor in self._replaced:
            return self._replaced[tensor]
        if not self._flat.nodes[tensor.node].is_shared:
            return f"{self._prefix}/nodes/{tensor}"
        self._into.taken[str(tensor)] = None
        return str(tensor)

    def _controls(self, names: Iterable[str]) -> list[str]:
        nodes = (self._finished.get(name, f"{self._prefix}/nodes/{name}") for name in names)
        return [f"^{name}" for name in dict.fromkeys(nodes)]

    def freeze(self, nodes: Iterable[Node], values: Mapping[str, Part]) -> None:
        written = self._into.frozen
        for node in nodes:
            if node.variable and node.variable in values:
                name = self._replaced[Tensor(node.name)] = f"gateway/frozen/{node.variable}"
                if name not in written:
                    written.add(name)
                    dtype = node.outputs[0].dtype
                    writing.constant(self._nodes, name, dtype, values[node.variable])

    def leave_out(self, partition: Partition, index: int) -> None:
        """Points the other nodes at the outputs that `write_partition` will add."""
        for slot, tensor in enumerate(partition.outputs):
            merged = f"{self._prefix}/part_{index}/output_{slot}"
            self._replaced[tensor] = self._finished[tensor.node] = merged
        self._finished |= {loop.name: merged for loop in partition.loops}

    def feed(self, tensor: Tensor, name: str) -> None:
        self._replaced[tensor] = self._finished[tensor.node] = name

    def _write_fallback(self, partition: Partition, name: str) -> str:
        """Runs the partition's nodes as a function, if its backend has declined."""
        nodes, given = self._nodes, list(partition.output_types)
        arguments = [self.tensor(tensor) for tensor in partition.arguments]
        taken = list(map(self._flat.dtype, partition.arguments))
        writing.add(nodes, "Switch", f"{name}/declined", arguments[0], name, T=taken[0])
        inputs = (f"{name}/declined:0", *arguments[1:])
        call = f"{name}/on_tensorflow"
        node = writing.add(nodes, "StatefulPartitionedCall", call, *inputs, Tin=taken, Tout=given)
        function = node.attr["f"].func.name = name.replace("/", "_")
        partitions.write_function(partition, self._into.graph.library.function.add(), function)
        return call

    def write_partition(
        self, partition: Partition, index: int, number: int, *, falls_back: bool
    ) -> None:
        """Unless it `falls_back`, a run in which its backend declines fails for lack of outputs."""
        name, nodes = f"{self._prefix}/part_{index}", self._nodes
        taken, given = list(map(self._flat.dtype, partition.inputs)), list(partition.output_types)
        inputs = (*map(self.tensor, partition.inputs), *self._controls(partition.controls))
        engine = writing.add(nodes, "GatewayPart", name, *inputs, Tin=taken, Tout=given)
        engine.attr["part"].i = number
        calls = [self._write_fallback(partition, name)] if falls_back else []
        for slot, dtype in enumerate(given):
            answer = f"{name}/answered_{slot}"
            writing.add(nodes, "Switch", answer, f"{name}:{slot + 1}", name, T=dtype)
            either = (f"{answer}:1", *(f"{call}:{slot}" for call in calls))
            merged = f"{name}/output_{slot}"
            # Without a rank, TensorFlow's optimiser writes warnings about the nodes that follow.
            if (shape := self._flat.declared_shape(partition.outputs[slot])) is not None:
                ranked = writing.add(nodes, "EnsureShape", merged, merged := f"{merged}_", T=dtype)
                writing.rank(ranked.attr["shape"].shape, shape)
            writing.add(nodes, "Merge", merged, *either, T=dtype).attr["N"].i = len(either)

    def write_nodes(self, roots: Iterable[str]) -> None:
        """Copies the nodes that these need, short of what has been replaced."""
        needed, pending = set(), list(roots)
        while pending:
            node = self._flat.nodes[pending.pop()]
            is_replaced = node.name in self._finished or Tensor(node.name) in self._replaced
            if node.name not in needed and not (node.is_shared or is_replaced):
                needed.add(node.name)
                pending += node.parents
        for name, node in self._flat.nodes.items():
            if name in needed:
                inputs = [*map(self.tensor, node.inputs), *self._controls(node.controls)]
                writing.copy(self._nodes, node, f"{self._prefix}/nodes/{name}", inputs)

    def write_outputs(self) -> tuple[str, ...]:
        """Each is a node of its own, since TensorFlow's optimiser may fuse a fetched op away."""
        names = []
        for index, tensor in enumerate(self._flat.fetches):
            names.append(f"{self._prefix}/output_{index}")
            inputs = (self.tensor(tensor), *self._controls(self._flat.effects))
            writing.add(self._nodes, "Identity", names[-1], *inputs, T=self._flat.dtype(tensor))
        return tuple(names)


class Copies:
    """Collects new nodes for one model, in a GraphDef of their own."""

    def __init__(self, producer: int, prefix: str = "gateway") -> None:
        self._prefix = prefix
        self.graph = protos.message("GraphDef")()
        self.graph.versions.producer = producer
        self.taken: dict[str, None] = {}
        """These are the model's tensors that the new nodes use."""
        self.frozen: set[str] = set()
        """These constants are written once, for all the copies."""
        self._count = 0

    def add_values_of(self, table: Node) -> str:
        """Returns the name of a tensor with all the values of one of the model's tables."""
        self._count += 1
        name, handle = f"gateway/table_{self._count}", str(Tensor(table.name))
        keys, values = (table.attribute(each).type for each in ("key_dtype", "value_dtype"))
        writing.add(
            self.graph.node, "LookupTableExportV2", name, handle, Tkeys=keys, Tvalues=values
        )
        self.taken[handle] = None
        return f"{name}:1"

    def add_placeholder(self, flat: Flat, like: Tensor) -> str:
        self._count += 1
        name = f"{self._prefix}/fed_{self._count}"
        node = writing.add(self.graph.node, "Placeholder", name, dtype=flat.dtype(like))
        # Without a rank, TensorFlow's optimiser writes warnings about the nodes that follow.
        if (shape := flat.declared_shape(like)) is not None:
            writing.rank(node.attr["shape"].shape, shape)
        return name

    def add(
        self,
        flat: Flat,
        frozen: Mapping[str, Part] | None = None,
        partitions: Sequence[tuple[Partition, int]] = (),
        fed: Mapping[Tensor, str] | None = None,
        *,
        falls_back: bool = True,
    ) -> tuple[str, ...]:
        """Copies a signature, and returns the names of the copy's outputs.

        `frozen` has the values of variables that become constants. Each of `partitions` comes
        with the number of its compiled form. `fed` has the placeholders that replace some tensors.
        """
        self._count += 1
        copy = _Copy(self, flat, f"{self._prefix}/copy_{self._count}")
        copy.freeze(flat.nodes.values(), frozen or {})
        for tensor, name in (fed or {}).items():
            copy.feed(tensor, name)
        roots = [*(tensor.node for tensor in flat.fetches), *flat.effects]
        for index, (partition, _) in enumerate(partitions):
            copy.leave_out(partition, index)
            roots += [*(tensor.node for tensor in partition.inputs), *partition.controls]
        for index, (partition, number) in enumerate(partitions):
            copy.write_partition(partition, index, number, falls_back=falls_back)
        copy.write_nodes(roots)
        return copy.write_outputs()
