"""Learns what the untuned model does and what can be done with it, and words that as settings."""

import itertools
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import IO

from msgspec import structs

from gateway._api.model import Model
from gateway._backends.openvino import library
from gateway._backends.openvino.ops import HEAVY
from gateway._backends.settings import BackendName, Checked, Cut, Kept, Settings, Step, Tuned
from gateway._errors import GatewayError, StatusCode
from gateway._graph.flat.nodes import Tensor
from gateway._graph.specs import SignaturePlan
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.plan import Plan
from gateway._load.tuned import applying
from gateway._load.tuned.extending import Loaded
from gateway._sources.source import Source
from gateway._tune import generating, padded, probes, requests
from gateway._tune.precision import samples
from gateway._tune.precision.options import PrecisionOptions
from gateway._tune.precision.samples import Samples
from gateway._tune.requests import Request
from gateway._tune.search import Choice
from gateway._tune.splitting import cuts
from gateway._tune.splitting.cuts import Split
from gateway._tune.trials.checking import Checker, DiffersError
from gateway._tune.trials.trial import Trial

_UNTUNED = (Step(0, "tensorflow"),)


@dataclass(frozen=True)
class Survey:
    """Holds all that the search needs to know about one model."""

    plan: Plan
    timed: Sequence[Request]
    lent: Sequence[Request]
    """These are other signatures' requests, by which those that have none are checked."""
    generated: Sequence[Request]
    """These have the shapes of the requests, and none of their data. Only these are stored."""
    splits: Mapping[str, Split]
    checker: Checker
    tolerance: float
    advice: Sequence[str] = ()
    """These say why no request could be made up for a signature."""
    awkward: Collection[Request] = ()
    """These probes are far from any real call."""
    samples: Samples | None = None

    @property
    def unchecked(self) -> list[str]:
        """Lists the signatures for which there is no request."""
        return [s.key for s in self.plan.signatures if s.key not in self.splits and not s.refusal]

    @property
    def backends(self) -> set[BackendName]:
        """Lists what can be tried on this model and machine."""
        splits = [self.splits[request.signature] for request in self.timed]
        backends: set[BackendName] = (
            {"frozen"} if any(each.can_freeze for each in splits) else set()
        )
        if library.find() and any(each.partitions for each in splits):
            backends.add("engine")
        if any(each.fits_rows for each in splits):
            backends.add("rows")
        return backends

    @property
    def partitions(self) -> list[Cut]:
        return [cut for split in self.splits.values() for cut in split.partitions]

    def without(self, unwanted: Sequence[tuple[Cut, str]]) -> "Survey":
        """Leaves these partitions to TensorFlow, each for its reason."""

        def rest(split: Split) -> Split:
            own = [(cut, why) for cut, why in unwanted if cut in split.partitions]
            partitions = tuple(
                cut for cut in split.partitions if cut not in (each for each, _ in own)
            )
            kept = (
                Kept(op, n, f"in its partition, {why}")
                for cut, why in own
                for op, n in cut.ops.items()
                if op in HEAVY
            )
            return replace(
                split,
                partitions=partitions,
                kept=(*kept, *split.kept),
                fits_rows=split.fits_rows and bool(partitions),
            )

        return replace(self, splits={key: rest(split) for key, split in self.splits.items()})

    def computing_padding(self, failed: Sequence[tuple[Cut, str]]) -> "Survey":
        """Takes the packing from these partitions, each for its reason."""

        def plain(cut: Cut) -> Cut:
            why = next((f"in a trial {why}" for each, why in failed if each == cut), "")
            return structs.replace(cut, packing=None, computes_padding=why) if why else cut

        splits = {
            key: replace(split, partitions=tuple(map(plain, split.partitions)))
            for key, split in self.splits.items()
        }
        return replace(self, splits=splits)

    def _tuned(self, key: str, choice: Choice, twins: bool) -> Tuned:
        """With `twins`, a signature that has the ops of one that was timed runs as that does."""
        split, timed = self.splits[key], dict.fromkeys(request.signature for request in self.timed)
        alike = (each for each in timed if twins and self.splits[each].ops == split.ops)
        lender = key if key in timed else next(alike, None)
        can = {"tensorflow": True, "frozen": split.can_freeze}
        can |= {"engine": bool(split.partitions), "rows": split.fits_rows}
        steps = choice.steps(lender) if lender else _UNTUNED
        backends = tuple(
            step if can[step.backend] else Step(step.from_size, "tensorflow") for step in steps
        )
        return Tuned(backends, split.partitions, split.kept, split.vocabularies)

    def settings(self, choice: Choice, *, twins: bool) -> Settings:
        """Returns the settings for a choice, as yet with no stored calls."""
        signatures = {key: self._tuned(key, choice, twins) for key in self.splits}
        if not choice.used:
            return Settings(signatures=signatures)
        chosen = Settings(choice.engine_threads, signatures)
        checked = Checked(
            self.plan.tags, self.plan.checksum, 0, self.tolerance, applying.versions(chosen)
        )
        return structs.replace(chosen, checked=checked)

    def to_store(self, settings: Settings) -> list[Request]:
        """Picks the smallest generated request for each way in which a signature may run tuned."""
        found: dict[object, Request] = {}
        for request, plan in itertools.product(self.generated, (settings, settings.preferred())):
            step = plan.signatures[request.signature].step_at(request.size)
            if step.backend != "tensorflow":
                found.setdefault((request.signature, step.kind), request)
        return list(dict.fromkeys(found.values()))


def _answerable(model: Model, lent: Sequence[Request]) -> list[Request]:
    refusing = set()
    for request in lent:
        try:
            model.signatures[request.signature](**request.inputs)
        except GatewayError:
            refusing.add(request.signature)
    return [request for request in lent if request.signature not in refusing]


def _learnt(
    checker: Checker, given: Sequence[Request], lent: Sequence[Request]
) -> tuple[Sequence[Request], Sequence[Request]]:
    """Returns both, but for signatures that never answer alike twice and that nobody asked for."""
    while True:
        try:
            checker.learn_requests([*given, *lent])
            return given, lent
        except DiffersError as error:
            key = error.request.signature
            if key == given[0].signature or (error.request in given and not given[0].is_made_up):
                raise GatewayError(
                    f"Two runs of the untuned model disagree ({error}), so no plan can be checked. "
                    "Give its random ops a seed, or raise --tolerance."
                ) from None
            given, lent = (
                [each for each in some if each.signature != key] for some in (given, lent)
            )


def _widths(loaded: Loaded, signature: SignaturePlan) -> set[int]:
    """Lists the sizes that the last axes of the signature's products and convolutions have."""
    try:
        flat = loaded.flatten(signature.key)
    except GatewayError:
        return set()
    shapes = (flat.declared_shape(Tensor(n.name)) for n in flat.nodes.values() if n.op in HEAVY)
    return {shape[-1] for shape in shapes if shape and shape[-1] > 0}


def take(
    found: Source,
    files: Sequence[IO[bytes]],
    untuned: Trial,
    options: Options,
    tolerance: float,
    report: Callable[[str], None],
    wanted: PrecisionOptions | None = None,
) -> Survey:
    report("Loading the model")
    start = time.monotonic()
    ref, plan, parsed = loader.load_untuned(found, options)
    with Model(ref, plan) as model:
        read = requests.read(model, files, found.folder)
        loaded, paused = Loaded(ref, plan, parsed), time.monotonic()
        sampled = samples.take(wanted, model, loaded, read, report) if wanted else None
        start += time.monotonic() - paused
        read = read or list(sampled.requests if sampled else ())
        given, advice = (read, []) if read else requests.made_up(model, plan)
        offered = _answerable(model, requests.borrowed(plan, given))
        seconds = time.monotonic() - start
        report("Taking TensorFlow's answers to the requests")
        checker = Checker(untuned, plan, tolerance)
        steady, lent = _learnt(checker, given, offered)
        timed = requests.timed(steady)
        smallest = {request.signature: request for request in reversed((*timed, *lent))}
        bases = [(smallest[each.key], each) for each in plan.signatures if each.key in smallest]
        sized = [probe for base in bases for probe in probes.of_other_sizes(*base)]
        sized += [
            p for base in bases for p in probes.of_equal_sizes(*base, _widths(loaded, base[1]))
        ]
        awkward = [probe for request, _ in bases for probe in probes.of_other_scales(request)]
        awkward += [probe for base in bases for probe in probes.awkward(*base)]
        awkward += [probe for base in bases for probe in padded.like(*base)]
        report(f"Taking its answers to {len(sized + awkward)} variants of them")
        checker.learn_probes(sized + awkward, seconds)
        attempts = (generating.like(request, plan) for request in (*timed, *lent))
        generated = [made for each in attempts if (made := checker.first_answered(each, seconds))]
        untuned.patience = 30 + 10 * seconds
        report("Splitting the graph")
        sized = [p for p in sized if not isinstance(checker.probes.get(p), StatusCode | None)]
        usual, variants = ([each.call for each in some] for some in ((*timed, *lent), sized))
        splits = cuts.find(loaded, usual, variants)
    return Survey(
        plan, timed, lent, generated, splits, checker, tolerance, advice, awkward, sampled
    )
