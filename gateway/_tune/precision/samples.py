"""Finds the signatures that take the samples, and divides those between calibration and judging."""

import contextlib
import itertools
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gateway._api.model import Model
from gateway._backends.openvino.ops import HEAVY
from gateway._errors import GatewayError
from gateway._graph.specs import SignaturePlan, TensorSpec
from gateway._load.tuned.extending import Loaded
from gateway._tune import inventing
from gateway._tune.precision import batches, gates, rows, scoring
from gateway._tune.precision.batches import Batch, Caller
from gateway._tune.precision.gates import Gate
from gateway._tune.precision.options import PrecisionOptions
from gateway._tune.precision.rows import Row
from gateway._tune.requests import Request, blaming, inputs_of

_CALIBRATED_SHARE = 4  # one row in so many
_MOST_CALIBRATED, _MOST_LARGE_CALIBRATED = 128, 32
_CALIBRATED_TOGETHER = (*[1] * 12, 4)  # rows in turn, so that calibration sees some padding
_NEAR = 4  # times as large or as small
_MOST_JUDGED = 2000  # unless a gate needs more


@dataclass(frozen=True)
class SampleSet:
    """Holds what one signature is calibrated and judged on."""

    changed: Mapping[str, TensorSpec]
    """A reduced precision could change these outputs."""
    gates: tuple[Gate, ...]
    calibration: Sequence[Request]
    judged: Sequence[Batch]
    caller: Caller
    rows: Mapping[int, Row]
    """These are the judged ones, by their numbers."""

    def alone(self, number: int) -> Request:
        return self.caller.request([self.rows[number]])

    def like(self, request: Request) -> list[Request]:
        """Returns the request and, if it has one row, single samples of other sizes near its own.

        Each new size needs new kernels, which a precision must pay for in its timing too.
        """
        every = (*self.calibration, *(batch.request for batch in self.judged))
        alike = (x for x in every if batches.row_counts([x, request]) == {1})
        near = (x for x in alike if 1 / _NEAR <= x.size / max(request.size, 1) <= _NEAR)
        return [request, *(each for each in near if each.size != request.size)]


@dataclass(frozen=True)
class Samples:
    """Holds a set for each signature that may get a reduced precision."""

    sets: Mapping[str, SampleSet]
    requests: Sequence[Request]
    """These are made of samples, for a user who has given no request."""
    unit: str
    """Samples are numbered by this: "line" or "record"."""


def _changed(loaded: Loaded, signature: SignaturePlan) -> list[TensorSpec]:
    """Lists the outputs that follow a matrix product or a convolution."""
    try:
        flat = loaded.flatten(signature.key)
    except GatewayError:
        return []
    reached = set[str]()
    for node in flat.nodes.values():
        if node.op in HEAVY or not reached.isdisjoint(tensor.node for tensor in node.inputs):
            reached.add(node.name)
    fetches = iter(flat.fetches)
    own = ((port.spec, [next(fetches).node for _ in port.tensors]) for port in signature.outputs)
    return [spec for spec, nodes in own if not reached.isdisjoint(nodes)]


def _divided(found: Sequence[Row], gate: Gate) -> tuple[Sequence[Row], Sequence[Row]]:
    is_large = bool(found) and found[0].size >= inventing.LARGE_ROW
    most = _MOST_LARGE_CALIBRATED if is_large else _MOST_CALIBRATED
    needed = gate.rows_needed + min((gate.rows_needed - 1) // (_CALIBRATED_SHARE - 1), most)
    if len(found) < needed:
        raise GatewayError(
            f"It has {len(found)} different samples, and the gate {gate} needs {needed}: "
            f"{gate.rows_needed} to judge it, and the rest to calibrate. Give more samples."
        )
    count = min(len(found) // _CALIBRATED_SHARE, most, len(found) - gate.rows_needed)
    return found[:count], found[count:][: max(_MOST_JUDGED, gate.rows_needed)]


class _Sampler:
    """Applies one file of samples to one model."""

    def __init__(self, wanted: PrecisionOptions, model: Model, loaded: Loaded) -> None:
        self._wanted, self._model, self._loaded = wanted, model, loaded
        every = loaded.plan.signatures
        safe = (each for each in every if each.repeatable and not (each.refusal or each.waits))
        self.changed = {each.key: found for each in safe if (found := _changed(loaded, each))}
        self.unit = rows.unit_of(wanted.samples) if wanted.samples else ""

    def require_flags(self, keys: Iterable[str]) -> None:
        wanted, every = self._wanted, self._loaded.plan.signatures
        names = dict.fromkeys(port.spec.name for each in every for port in each.outputs)
        for gate in (gate for gate in wanted.gates if gate.output not in names):
            raise GatewayError(
                f"--accept {gate} names no output of the model. Use one of: {', '.join(names)}."
            )
        changed = {spec.name: spec for key in keys for spec in self.changed[key]}
        missing = gates.missing(wanted.gates, list(changed.values()))
        flags = ["--samples FILE.jsonl"] * (not wanted.samples)
        if flags := [*flags, *(f"--accept {shlex.quote(str(gate))}" for gate in missing)]:
            raise GatewayError(
                "A reduced precision changes the answers, so it needs samples of real inputs and a "
                f"gate for each float output that could change. Add, for example: {' '.join(flags)}"
                "\nThe metrics are cosine for embeddings, top1 for classes, rank for scores, and "
                "error for the largest absolute error."
            )

    def caller(self, key: str) -> Caller:
        return Caller(self._model.signatures[key], self._loaded, self.changed[key], self.unit)

    def rows(self, key: str, entries: Iterable[tuple[int, Any]]) -> Iterator[Row]:
        signature, nodes = self._model.signatures[key], self._loaded.flatten(key).nodes.values()
        parses = len(signature.inputs) == 1 and any("Example" in node.op for node in nodes)
        for number, entry in entries:
            with blaming(f"{self.unit.title()} {number}"):
                yield rows.of_instance(signature, number, entry, parses=parses)

    def takers(self, keys: Sequence[str], first: Sequence[tuple[int, Any]]) -> list[str]:
        """Finds the first of these that takes the first sample, and each with the same inputs."""
        refusals = []
        for key in keys:
            try:
                list(self.caller(key).batches(list(self.rows(key, first)), [1]))
            except GatewayError as error:
                refusals.append(error)
            else:
                own = inputs_of(self._loaded.signature(key))
                alike = (x for x in self.changed if inputs_of(self._loaded.signature(x)) == own)
                return list(dict.fromkeys([key, *alike]))
        raise refusals[0]

    def gates(self, keys: Iterable[str]) -> dict[str, tuple[Gate, ...]]:
        """Leaves out a signature that has a float output without a gate."""
        given, changed = self._wanted.gates, self.changed
        gated = (key for key in keys if not gates.missing(given, changed[key]))
        return {key: gates.of_outputs(given, changed[key]) for key in gated}


def take(
    wanted: PrecisionOptions,
    model: Model,
    loaded: Loaded,
    given: Sequence[Request],
    report: Callable[[str], None],
) -> Samples:
    """`given` are the user's requests, if there are any."""
    sampler, plan = _Sampler(wanted, model, loaded), loaded.plan
    defaults = [plan.signatures[plan.default_signature].key] * (plan.default_signature >= 0)
    named = [each.signature for each in given] or defaults or sampler.changed
    asked = [key for key in dict.fromkeys(named) if key in sampler.changed]
    if not (asked and wanted.samples):
        sampler.require_flags(asked[:1])
        return Samples({}, (), "")
    report("Reading the samples")
    name = f'The samples in "{wanted.samples.name}"'
    with contextlib.closing(rows.entries(wanted.samples)) as entries:
        with blaming(name):
            takers = sampler.takers(asked, first := list(itertools.islice(entries, 1)))
        sampler.require_flags(key for key in takers if key in asked)
        gated = sampler.gates(takers)
        hardest = max(itertools.chain(*gated.values()), key=lambda gate: gate.rows_needed)
        most = _MOST_CALIBRATED + max(_MOST_JUDGED, hardest.rows_needed)
        with blaming(name):
            drawn = rows.drawn(sampler.rows(takers[0], itertools.chain(first, entries)), most)
            calibrated, judged = _divided(drawn, hardest)
            made = [] if given else sampler.caller(takers[0]).as_requests(calibrated)
    usual = batches.row_counts([r for r in given if r.signature in takers])
    counts, sets = sorted({1, inventing.batch_size(judged[0].size), *usual}), {}
    for key, own in gated.items():
        report(f'Taking TensorFlow\'s answers to {len(judged)} samples, for "{key}"')
        caller, changed = sampler.caller(key), {spec.name: spec for spec in sampler.changed[key]}
        with blaming(name):
            calibration = [
                each.request for each in caller.batches(calibrated, _CALIBRATED_TOGETHER)
            ]
            answered, numbered = list(caller.batches(judged, counts)), {x.number: x for x in judged}
        sets[key] = SampleSet(changed, own, calibration, answered, caller, numbered)
        for gate in own:
            answers = (each.rows_of(each.answer, changed[gate.output]) for each in sets[key].judged)
            scoring.require_meaning(gate, list(itertools.chain.from_iterable(answers)))
    return Samples(sets, made, sampler.unit)
