"""Forces a generated network onto each backend, and calls it far from what it was tuned on."""

import base64
import json

from differential.networks import Network
from support import tuning

_CALLS = [
    (1, 5, 1),
    (3, 3, 1),
    (2, 4, 30),
    (4, 8, 1),
    (2, 16, 1000),
    (8, 1, 1),
    (3, 7, 0),
    (1, 2, 1e-3),
]


def _request(x):
    listed = (
        [{"b64": base64.b64encode(each).decode()} for each in x]
        if x.dtype == object
        else x.tolist()
    )
    return json.dumps({"inputs": {"x": listed}})


def export(rng, folder):
    network = Network(rng, folder / "model", for_batches=False)
    network.request = network.sample(rng, rng.choice([1, 2]), rng.choice([5, 5, 1]))
    assert not isinstance(network.in_python(network.request), int)
    return network


def compare(rng, folder, network):
    """None of the checks of `gateway tune` protects these plans, but for those of a load."""
    with tuning.surveyed(folder / "model", [_request(network.request)]) as taken:
        tuned = {
            backend: tuning.write(taken, folder / backend, backend)
            for backend in sorted(taken.backends)
        }
    for backend, path in tuned.items():
        with tuning.load(path) as loaded:
            for sizes in _CALLS:
                x = network.sample(rng, *sizes)
                network.require_same(
                    x, tuning.outcome(loaded, {"x": x}), f"on {backend}, at {sizes}"
                )
            answered, _ = tuning.engine_runs(loaded)
        assert backend == "frozen" or answered > 0, f"{backend} left every call to TensorFlow"
        network.traits.append(f"on {backend}")
