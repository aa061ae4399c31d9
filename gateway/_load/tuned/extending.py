"""Gives a loaded model the shortcuts that its settings ask for."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from gateway import _native
from gateway._backends import final_partitions, shared_partitions
from gateway._backends.backend import Backend, Target
from gateway._backends.copies import Copies
from gateway._backends.loops import scans
from gateway._backends.lowering import lowering
from gateway._backends.openvino import reduced
from gateway._backends.openvino.backend import OpenVino
from gateway._backends.partitions import Partition
from gateway._backends.plan import Extension, Shortcut
from gateway._backends.rows.backend import Rows
from gateway._backends.settings import BackendName, Settings, Step, Tuned
from gateway._errors import GatewayError, StatusCode
from gateway._graph.flat import inlining
from gateway._graph.flat.nodes import Flat, Tensor
from gateway._graph.flat.variables import Variables
from gateway._graph.graph import Graph
from gateway._graph.saved_model import SavedModel
from gateway._graph.specs import SignaturePlan
from gateway._load.plan import Plan
from gateway._load.tuned import calls
from gateway._tf import protos
from gateway._tf.arguments import Part

BACKENDS: Mapping[BackendName, Backend] = {"engine": OpenVino(), "rows": Rows()}
MAX_BYTES = 1 << 30
"""This limits the variables that one graph takes as constants. A protobuf message holds 2 GB."""


class Loaded:
    """Joins a model that has loaded with its parsed graph, as the repairs have left that."""

    def __init__(self, ref: _native.ModelRef, plan: Plan, model: SavedModel) -> None:
        self.ref, self.plan = ref, plan
        self.graph = Graph(model.meta.graph_def)
        self.variables = Variables(self.graph)
        outputs = (t for each in plan.signatures for port in each.outputs for t in port.tensors)
        targets = (target for each in plan.signatures for target in each.targets)
        self._readers = self.variables.fixed([*outputs, *targets])

    def signature(self, key: str) -> SignaturePlan:
        return self.plan.signatures[self.ref.signature(key)]

    def flatten(self, key: str) -> Flat:
        return inlining.flatten(self.graph, self.signature(key), self._readers)

    def lowered(self, flat: Flat) -> Flat:
        return lowering.lower(flat, self.graph.functions, self._readers, BACKENDS["engine"].ops)

    def partitions(self, flat: Flat, tuned: Tuned) -> tuple[Flat, list[Partition]]:
        """Finds the stored partitions of a signature, and returns the graph that they are in."""
        lowered = self.lowered(flat)
        edges = (
            x for cut in tuned.partitions for x in (*(i.tensor for i in cut.inputs), *cut.outputs)
        )
        # An earlier release may have cut at a node that is now lowered away.
        if all(Tensor.of(name).node in lowered.nodes for name in edges):
            flat = lowered
        return flat, [Partition.of(flat, cut) for cut in tuned.partitions]

    def scans_in(self, flat: Flat) -> list[scans.Scan]:
        return list(scans.find(flat, self.graph.functions, self._readers, BACKENDS["engine"].ops))

    def values(self, variables: Iterable[str]) -> dict[str, Part]:
        """Reads them from the session, so a copy always has what the checkpoint had."""
        if not (names := list(dict.fromkeys(variables))):
            return {}
        values = calls.fetch(self.ref, [self._readers[name] for name in names])
        return dict(zip(names, values, strict=True))


class _Extender:
    """Collects the new nodes of one model, and compiles its partitions."""

    def __init__(self, loaded: Loaded, settings: Settings, compiled: _native.Partitions) -> None:
        self._loaded, self._compiled = loaded, compiled
        config = protos.message("ConfigProto").FromString(loaded.plan.config)
        asked = settings.engine_threads or config.intra_op_parallelism_threads
        self._target = Target(loaded.graph.producer, asked, loaded.graph.functions)
        self._reduced = reduced.backends(Path(loaded.plan.directory), settings)
        self._numbers: dict[object, int] = {}
        self._frozen_bytes = 0
        self.copies = Copies(loaded.graph.producer)
        self.copied: set[str] = set()
        self.left_out: dict[tuple[str, BackendName], int] = {}

    def _values(self, variables: Iterable[str], taken: int = 0) -> tuple[dict[str, Part], int]:
        values = self._loaded.values(variables)
        self.copied.update(values)
        taken += sum(memoryview(data).nbytes for _, _, data in values.values())
        if taken > MAX_BYTES:
            raise GatewayError(
                f"It would copy over {MAX_BYTES >> 30} GiB of variables.",
                StatusCode.RESOURCE_EXHAUSTED,
            )
        return values, taken

    def _compile(self, partition: Partition, values: Mapping[str, Part], backend: Backend) -> int:
        """Signatures often have the same partition, whose weights are then held only once."""
        plan = backend.plan(partition, values, self._target)
        bare = replace(plan, graph=b"", weights=b"", fixed=())
        digests = (hashlib.blake2b(each).digest() for each in (plan.graph, plan.weights))
        key = *digests, bare, partition.cut.sizes
        if key not in self._numbers:
            try:
                self._numbers[key] = self._compiled.compile(plan)
            except GatewayError as error:
                said = " ".join(str(error).split())[-300:]
                raise GatewayError(f"A backend refused a partition: {said}", error.code) from None
        return self._numbers[key]

    def _with_partitions(self, key: str, flat: Flat, tuned: Tuned, step: Step) -> Shortcut:
        backend = self._reduced.get(step.precision, BACKENDS[step.backend])
        flat, stored = self._loaded.partitions(flat, tuned)
        wrong = backend.wrong_nodes(flat).keys()
        partitions = [p for p in stored if wrong.isdisjoint(node.name for node in p.nodes)]
        if len(partitions) < len(stored):
            self.left_out[key, step.backend] = len(stored) - len(partitions)
        values, _ = self._values(name for partition in partitions for name in partition.variables)
        numbered = [
            (partition, self._compile(partition, values, backend)) for partition in partitions
        ]
        final = shared = None
        # If a partition declines outside the session, the whole call is repeated.
        signature = self._loaded.signature(key)
        is_finite = not signature.loops or final_partitions.leaves_no_loop(flat, numbered)
        if numbered and signature.repeatable and is_finite:
            places = [list(self._numbers.values()).index(number) for _, number in numbered]
            final = final_partitions.add(
                self.copies, flat, numbered, places[-1], tuned.vocabularies
            )
            packed = [
                at for at, partition in enumerate(partitions) if shared_partitions.fits(partition)
            ]
            if packed and isinstance(backend, OpenVino) and self._loaded.plan.batching:
                shared = shared_partitions.add(
                    self.copies, flat, numbered, packed[0], places[packed[0]]
                )
        return Shortcut(
            0,
            self.copies.add(flat, partitions=numbered),
            has_partitions=bool(numbered),
            final_partition=final,
            shared_partition=shared,
        )

    def _shortcut(self, key: str, flat: Flat, tuned: Tuned, step: Step) -> Shortcut:
        if step.backend == "tensorflow":
            return Shortcut(0, ())
        if step.backend in BACKENDS:
            return self._with_partitions(key, flat, tuned, step)
        variables = (node.variable for node in flat.nodes.values() if node.variable)
        values, self._frozen_bytes = self._values(variables, self._frozen_bytes)
        return Shortcut(0, self.copies.add(flat, frozen=values))

    def shortcuts(self, key: str, tuned: Tuned) -> tuple[Shortcut, ...]:
        flat, kinds = self._loaded.flatten(key), {step.kind: step for step in tuned.backends}
        made = {kind: self._shortcut(key, flat, tuned, step) for kind, step in kinds.items()}
        return tuple(replace(made[step.kind], from_size=step.from_size) for step in tuned.backends)


def extend(loaded: Loaded, settings: Settings) -> dict[tuple[str, BackendName], int]:
    """Raises GatewayError if the settings cannot be followed. The model is then to be closed.

    Returns how many partitions of a signature a backend has left out, as it could get them wrong.
    """
    compiled = _native.Partitions()
    try:
        extender = _Extender(loaded, settings, compiled)
        made = {key: extender.shortcuts(key, tuned) for key, tuned in settings.rewritten.items()}
        extension = Extension(
            graph=extender.copies.graph.SerializeToString(),
            taken=tuple(extender.copies.taken),
            shortcuts=tuple(made.get(each.key, ()) for each in loaded.plan.signatures),
            writers=tuple(loaded.variables.writers(extender.copied)),
        )
        loaded.ref.extend(extension, compiled)
        return extender.left_out
    except (LookupError, ValueError) as error:
        raise GatewayError(
            f"Its settings do not fit its graph ({error!r}).", StatusCode.FAILED_PRECONDITION
        ) from None
    finally:
        compiled.clear()  # a traceback would keep them
