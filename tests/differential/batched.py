"""Batches a generated network under concurrent callers, of whom a few send rare values."""

from concurrent.futures import ThreadPoolExecutor

import gateway
from differential.networks import Network
from gateway._load import loader
from gateway._load.options import Options
from support import tuning

_CALLERS, _CALLS = 8, 32


def export(rng, folder):
    return Network(rng, folder / "model", for_batches=True)


def compare(rng, folder, network):
    scale = lambda: rng.choice([1] * 12 + [0, 255, 1e4])
    calls = [
        network.sample(rng, rng.choice([1, 1, 1, 2, 3]), rng.choice([3, 3, 5]), scale())
        for _ in range(_CALLS)
    ]
    ref, plan = loader.load(folder / "model", Options(batching=True, batch_delay=0.002))
    with gateway.Model(ref, plan) as loaded, ThreadPoolExecutor(_CALLERS) as callers:
        found = list(callers.map(lambda x: tuning.outcome(loaded, {"x": x}), calls))
        metrics = loaded.signatures["serving_default"].metrics()
    for number, (x, got) in enumerate(zip(calls, found, strict=True)):
        network.require_same(x, got, f"call {number}")
    (joining,) = plan.joinings
    truth = "mixes" if network.mixes else "pads" if network.pads else "is independent"
    verdict = (
        "not shown" if joining.obstacle else "same length" if joining.lengths else "independent"
    )
    network.traits += [f"{truth}: {verdict}", *["joined"] * (0 < metrics.batches < _CALLS)]
    assert not network.mixes or joining.obstacle, "its rows were shown to be independent"
