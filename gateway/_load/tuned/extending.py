"""Gives a loaded model the shortcuts that its settings ask for."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gateway import _log, _native
from gateway._errors import GatewayError, StatusCode
from gateway._load.arguments import Part
from gateway._load.plan import Extension, Plan, Shortcut, SignaturePlan
from gateway._load.read.graph import Graph
from gateway._load.read.saved_model import SavedModel
from gateway._load.settings import Settings, Tuned, Way
from gateway._load.tuned import calls, engine, held, inlining, parts, rows, tails
from gateway._load.tuned.copies import Copies
from gateway._load.tuned.nodes import Flat
from gateway._load.tuned.parts import Piece
from gateway._load.tuned.variables import Variables
from gateway._tf import kernel_caches, protos

MAX_BYTES = 1 << 30
"""This limits the variables that one graph takes as constants. A protobuf message holds 2 GB."""


class Loaded:
    """Joins a model that has loaded with its parsed graph, as the repairs have left that."""

    def __init__(self, hold: _native.Hold, plan: Plan, model: SavedModel) -> None:
        self.hold, self.plan = hold, plan
        self.graph = Graph(model.meta.graph_def)
        self.variables = Variables(self.graph)
        outputs = (t for each in plan.signatures for port in each.outputs for t in port.tensors)
        targets = (target for each in plan.signatures for target in each.targets)
        self._readers = self.variables.fixed([*outputs, *targets])

    def signature(self, key: str) -> SignaturePlan:
        return self.plan.signatures[self.hold.signature(0, key)]

    def flatten(self, key: str) -> Flat:
        return inlining.flatten(self.graph, self.signature(key), self._readers)

    def values(self, variables: Iterable[str]) -> dict[str, Part]:
        """Reads them from the session, so a copy always has what the checkpoint had."""
        if not (names := list(dict.fromkeys(variables))):
            return {}
        route = self.hold.by_names(0, [], [self._readers[name] for name in names], [])
        values = calls.run(self.hold, route, [])
        return {name: value for name, (value,) in zip(names, values, strict=True)}


class _Extender:
    """Collects the new nodes of one model, and compiles its parts."""

    def __init__(self, loaded: Loaded, settings: Settings, compiled: _native.Parts) -> None:
        self._loaded, self._compiled = loaded, compiled
        config = protos.message("ConfigProto").FromString(loaded.plan.config)
        asked = settings.engine_threads or config.intra_op_parallelism_threads
        self._properties = engine.properties(asked)
        self._numbers: dict[object, int] = {}
        self._frozen_bytes = 0
        self.copies = Copies(loaded.graph.producer)
        self.copied: set[str] = set()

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

    def _compile(self, piece: Piece, values: Mapping[str, Part], way: Way) -> int:
        """Signatures often have the same part, whose weights are then held once."""
        if way == "rows":
            plan = rows.for_rows(piece, values)
        else:
            cache = {"CPU_RUNTIME_CACHE_CAPACITY": str(kernel_caches.for_openvino(piece.cut.ops))}
            producer = self._loaded.graph.producer
            plan = parts.for_engine(piece, values, producer, self._properties | cache)
        bare = replace(plan, graph=b"", fixed=())
        key = hashlib.blake2b(plan.graph).digest(), bare, piece.cut.sizes
        if key not in self._numbers:
            try:
                self._numbers[key] = self._compiled.compile(plan)
            except GatewayError as error:
                said = " ".join(str(error).split())[-300:]
                raise GatewayError(f"An engine refused a part: {said}", error.code) from None
        return self._numbers[key]

    def _with_parts(self, key: str, flat: Flat, tuned: Tuned, way: Way) -> Shortcut:
        stored, unfit = [Piece.of(flat, cut) for cut in tuned.parts], held.find(flat).keys()
        pieces = [each for each in stored if unfit.isdisjoint(node.name for node in each.nodes)]
        if len(pieces) < len(stored):
            _log.log(
                "WARNING",
                f'Model "{self._loaded.plan.name}" runs {len(stored) - len(pieces)} of the '
                f'partitions of signature "{key}" on TensorFlow, and may be slower: they could '
                "give another answer than Python's. Tune it again.",
            )
        values, _ = self._values(name for piece in pieces for name in piece.variables)
        numbered = [(piece, self._compile(piece, values, way)) for piece in pieces]
        tail = None
        # A call whose tail declines is made again.
        if numbered and self._loaded.signature(key).repeatable:
            place = list(self._numbers.values()).index(numbered[-1][1])
            tail = tails.add(self.copies, flat, numbered, place, tuned.vocabularies)
        return Shortcut(
            0, self.copies.add(flat, pieces=numbered), has_parts=bool(numbered), tail=tail
        )

    def _shortcut(self, key: str, flat: Flat, tuned: Tuned, way: Way) -> Shortcut:
        if way == "tensorflow":
            return Shortcut(0, ())
        if way != "frozen":
            return self._with_parts(key, flat, tuned, way)
        variables = (node.variable for node in flat.nodes.values() if node.variable)
        values, self._frozen_bytes = self._values(variables, self._frozen_bytes)
        return Shortcut(0, self.copies.add(flat, frozen=values))

    def shortcuts(self, key: str, tuned: Tuned) -> tuple[Shortcut, ...]:
        flat, ways = self._loaded.flatten(key), dict.fromkeys(step.way for step in tuned.ways)
        made = {way: self._shortcut(key, flat, tuned, way) for way in ways}
        return tuple(replace(made[step.way], from_size=step.from_size) for step in tuned.ways)


def extend(loaded: Loaded, settings: Settings) -> None:
    """Raises GatewayError if the settings cannot be followed. The model is then to be closed."""
    if settings.uses("engine") and (found := engine.find()):
        found.open()
    compiled = _native.Parts()
    try:
        extender = _Extender(loaded, settings, compiled)
        made = {key: extender.shortcuts(key, tuned) for key, tuned in settings.rewritten.items()}
        extension = Extension(
            graph=extender.copies.graph.SerializeToString(),
            taken=tuple(extender.copies.taken),
            shortcuts=tuple(made.get(each.key, ()) for each in loaded.plan.signatures),
            writers=tuple(loaded.variables.writers(extender.copied)),
        )
        loaded.hold.extend(extension, compiled)
    except (LookupError, ValueError) as error:
        raise GatewayError(
            f"Its settings do not fit its graph ({error!r}).", StatusCode.FAILED_PRECONDITION
        ) from None
    finally:
        compiled.clear()  # a traceback would keep them
