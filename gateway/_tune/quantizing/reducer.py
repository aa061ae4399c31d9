"""Writes a model's partitions at reduced precisions. It runs in a child process."""

import contextlib
import functools
import hashlib
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gateway import _native
from gateway._backends.backend import Target
from gateway._backends.copies import Copies
from gateway._backends.openvino import reduced
from gateway._backends.openvino.backend import OpenVino
from gateway._backends.partitions import Partition
from gateway._backends.plan import Extension, PartitionInput, PartitionPlan
from gateway._backends.settings import Precision, Tuned
from gateway._errors import GatewayError
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.tuned import calls
from gateway._load.tuned.calls import Call
from gateway._load.tuned.extending import Loaded
from gateway._sources import source
from gateway._tf import dtypes
from gateway._tune.quantizing import network
from gateway._tune.quantizing.libraries import Model
from gateway._tune.quantizing.network import Feed, Network
from gateway._tune.quantizing.sensitivity import Meter
from gateway._tune.requests import as_array
from gateway._tune.trials import child

_GROUP = 32
"""With "int8_dynamic", so many values of one token share a scale. No two rows do."""
_HEADROOM = 1.25
"""An input may be this many times as large as in calibration, before TensorFlow takes the call."""


@dataclass
class _Shared:
    """Holds one partition, which several signatures may have."""

    plan: PartitionPlan
    network: Network
    feeders: dict[str, Callable[[Sequence[Call]], Iterator[Feed]]] = field(default_factory=dict)
    """For each signature, this turns its calls into the partition's inputs."""
    checksums: dict[str, int] = field(default_factory=dict)
    whole: dict[Precision, Model] = field(default_factory=dict)
    """These forms have no layer left in float32."""
    meters: dict[Precision, Meter] = field(default_factory=dict)


def _group(precision: Precision, *, has_vnni: bool) -> int:
    """Without VNNI, no operand is quantized during a call. Nor may it be on another machine."""
    return _GROUP if precision == "int8_dynamic" and has_vnni else 0


def _speed_up(precision: Precision, *, has_vnni: bool) -> int:
    """Estimates that of a layer. Attention gets none, so narrower bins are then cheaper."""
    return 3 if precision == "int8" and has_vnni else 2


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the libraries raise many types
        said = " ".join(str(error).split())[-300:]
        raise GatewayError(f"quantizing failed ({type(error).__name__}: {said})") from None


def _limited(shared: _Shared, inputs: Sequence[PartitionInput]) -> Iterator[PartitionInput]:
    """Static int8 clips what is beyond its calibration. A power of two reveals no sample."""
    for place, stated in enumerate(inputs):
        name = f"input_{place}:0"
        if stated.dtype == dtypes.FLOAT32.code and shared.network.is_clipped(name):
            most = _HEADROOM * max(float(np.abs(feed[name]).max()) for feed in shared.network.feeds)
            stated = replace(
                stated, limit=min(stated.limit, most and 2 ** math.ceil(math.log2(most)))
            )
        yield stated


def _tolerance(shared: _Shared, model: Model, group: int) -> float:
    """Two compilations may each be as far from float32 as this one."""
    pairs = shared.network.paired(model, group, len(shared.plan.outputs))
    floats = ((got.tobytes(), want.tobytes()) for got, want in pairs if want.dtype == np.float32)
    found = (2 * _native.difference(dtypes.FLOAT32.code, *pair, 0)[0] for pair in floats)
    return max(_native.TOLERANCE, *filter(math.isfinite, found), 0)


class Reducer:
    """Has the methods that the parent may call."""

    def load(self, folder: Path, options: Options) -> None:
        with source.visited(folder) as found:
            self._loaded = Loaded(*loader.load_untuned(found, options))
        self._shared: dict[bytes, _Shared] = {}
        self._numbers = itertools.count()

    def _feeds(
        self, partition: Partition, plan: PartitionPlan, given: Sequence[Call]
    ) -> Iterator[Feed]:
        """Yields what the core would give OpenVINO for each call, unless it would decline that."""
        ref, name = self._loaded.ref, f"gateway/calibration_{next(self._numbers)}"
        copies = Copies(self._loaded.graph.producer, name)
        fetches = copies.add(replace(partition.flat, fetches=partition.inputs, effects=()))
        ref.add_nodes(Extension(copies.graph.SerializeToString(), tuple(copies.taken)))
        for call in given:
            parts = [part for (part,) in calls.run(ref, *calls.prepared(ref, call, fetches))]
            pairs = list(zip(map(as_array, parts), partition.stated_inputs, strict=True))
            if all(x.size and x.ndim == len(stated.shape) for x, stated in pairs) and all(
                np.abs(x).max() <= stated.limit for x, stated in pairs if x.dtype == np.float32
            ):
                fed = calls.with_bins(plan.packing, parts) if plan.packing else parts
                if fed:
                    yield {f"input_{at}:0": as_array(part) for at, part in enumerate(fed)}

    @_explained()
    def add(self, key: str, tuned: Tuned, given: Sequence[Call], scratch: Path) -> None:
        """Takes the partitions of a signature, with its calls for calibration."""
        loaded = self._loaded
        target = Target(loaded.graph.producer, 0, loaded.graph.functions)
        for partition in loaded.partitions(loaded.flatten(key), tuned)[1]:
            if partition.loops:
                continue
            values = loaded.values(partition.variables)
            plan = OpenVino().plan(partition, values, target)
            digest = hashlib.blake2b(
                plan.graph + repr((plan.inputs, plan.packing)).encode()
            ).digest()
            bare = replace(plan, graph=b"", fixed=tuple(replace(x, graph=b"") for x in plan.fixed))
            feeder = functools.partial(self._feeds, partition, bare)
            if digest not in self._shared:
                (file := scratch / "partition.pb").write_bytes(plan.graph)
                own = {k: v for k, v in plan.properties if k != "LEAST_CACHE_CAPACITY"}
                self._shared[digest] = _Shared(bare, Network(file, list(feeder(given)), own))
                file.unlink()
            self._shared[digest].feeders[key] = feeder
            name = reduced.name_of(partition.cut)
            self._shared[digest].checksums[name] = reduced.checksum(partition, values)

    def _usable(self, precision: Precision) -> list[_Shared]:
        every = self._shared.values()
        return [each for each in every if each.network.feeds and each.network.layers(precision)]

    def count(self, precision: Precision) -> int:
        """Counts the layers that the precision applies to."""
        return sum(len(each.network.layers(precision)) for each in self._usable(precision))

    def _ranked(self, precision: Precision) -> list[tuple[float, int, str]]:
        """Lists each layer's squared error, partition and name, the most sensitive first."""
        meters = enumerate(each.meters.get(precision) for each in self._usable(precision))
        found = ((error, at, name) for at, x in meters if x for name, error in x.errors())
        return sorted(found, reverse=True)

    @_explained()
    def count_kept(
        self, precision: Precision, kept: int, share: float, has_vnni: bool, worst: Sequence[Call]
    ) -> int:
        """Says how many layers must stay in float32, to leave that share of the error with `kept`.

        `write` must have been called with a count of zero. The `worst` calls have failed a gate,
        perhaps through values that calibration did not see, so they count in the ranking too.
        """
        before = {(at, name) for _, at, name in self._ranked(precision)[:kept]}
        for each in self._usable(precision):
            if precision not in each.meters:
                whole, layers = each.whole.pop(precision), each.network.layers(precision)
                group = _group(precision, has_vnni=has_vnni)
                each.meters[precision] = Meter(each.network, whole, layers, group)
            for call in (call for call in worst if call.signature in each.feeders):
                for feed in filter(each.network.takes, each.feeders[call.signature]([call])):
                    each.meters[precision].add(feed)
        ranked = self._ranked(precision)
        errors = [error for error, _, _ in ranked]
        wanted = share * sum(error for error, at, name in ranked if (at, name) not in before)
        counts = range(2 * kept + 1, len(errors))  # so that there are few tries
        return next((n for n in counts if sum(errors[n:]) < wanted), len(errors))

    def _graph(
        self,
        shared: _Shared,
        precision: Precision,
        kept: Collection[str],
        has_vnni: bool,
        folder: Path,
    ) -> reduced.Graph:
        plan, model = shared.plan, shared.network.reduced(precision, kept, has_vnni=has_vnni)
        if not kept:
            shared.whole[precision] = model
        model = shared.network.finished(model, precision, kept, has_vnni=has_vnni)
        general, weights = network.serialized(model, {}, folder)
        forms = {plan.inputs: general}
        for fixed in plan.fixed:
            shapes = {f"input_{at}:0": each.shape for at, each in enumerate(fixed.inputs)}
            form, own = network.serialized(model, shapes, folder)
            if own == weights:
                forms[fixed.inputs] = form
        inputs = (tuple(_limited(shared, each)) if precision == "int8" else each for each in forms)
        group = _group(precision, has_vnni=has_vnni)
        tolerance = _tolerance(shared, model, group)
        packing = plan.packing and replace(
            plan.packing,
            token_work=plan.packing.token_work // _speed_up(precision, has_vnni=has_vnni),
        )
        header = reduced.Header(
            precision, shared.checksums, tuple(inputs), packing, group, tolerance
        )
        return reduced.Graph(header, weights, list(forms.values()))

    @_explained()
    def write(self, precision: Precision, count: int, has_vnni: bool, folder: Path) -> int:
        """Keeps the `count` most sensitive layers in float32. Returns the number of graphs."""
        usable, top = self._usable(precision), self._ranked(precision)[:count]
        kept = [{name for _, at, name in top if at == place} for place in range(len(usable))]
        graphs = [
            self._graph(each, precision, own, has_vnni, folder)
            for each, own in zip(usable, kept, strict=True)
            if len(own) < len(each.network.layers(precision))
        ]
        reduced.write(folder, graphs)
        return len(graphs)


def serve() -> None:
    child.serve(Reducer())
