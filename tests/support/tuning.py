"""Tunes a test model to run on a given backend, whether or not that is the quickest."""

import contextlib
import functools
import io
import json
import pickle
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import gateway
from gateway._backends import settings
from gateway._load.options import Options
from gateway._sources import source
from gateway._tune import output, survey
from gateway._tune.requests import Request
from gateway._tune.search import Candidate, Choice
from gateway._tune.trials.child import Child
from gateway._tune.trials.trial import Trial
from support.models import model


@functools.cache
def recorded(name):
    """The calls of a model in tests/models/tuning.py, and their outcomes by signature and call."""
    return pickle.loads((model(name) / "calls.pickle").read_bytes())


def request(inputs, signature=""):
    columns = {name: np.array(value).tolist() for name, value in inputs.items()}
    return json.dumps({"signature_name": signature, "inputs": columns})


def call(signature, inputs):
    return Request("", signature, inputs).call


class InProcess(Child):
    """Stands in for a Trial, without the time that its process takes to start."""

    patience = None

    def ask(self, method, *arguments, patience=None):
        return getattr(self, method)(*arguments)

    def reload(self):
        self.unload()
        self.load(Path(self._plan.directory), Options())


@contextlib.contextmanager
def surveyed(name, requests):
    """`name` is that of a test model, or the path of any other."""
    files = [io.BytesIO(text.encode()) for text in requests]
    for number, file in enumerate(files):
        file.name = f"request {number}"
    with contextlib.ExitStack() as opened:
        found = opened.enter_context(
            source.visited(name if isinstance(name, Path) else model(name))
        )
        if isinstance(name, Path):
            (untuned := InProcess()).load(name, Options())
            opened.callback(untuned.unload)
        else:
            untuned = opened.enter_context(Trial(found.folder, Options(), None))
        yield survey.take(found, files, untuned, Options(), 1e-4, lambda _: None)


def write(taken, folder, backends):
    """`backends` has one for each timed request, or one for all."""
    listed = [backends] * len(taken.timed) if isinstance(backends, str) else backends
    plans = dict(zip(taken.timed, map(Candidate, listed), strict=True))
    chosen = taken.settings(Choice(plans), twins=True)
    stored = taken.checker.answers(taken.to_store(chosen))
    checked = replace(chosen.checked, calls=len(stored))
    output.copy(Path(taken.plan.directory), folder, link=False)
    answered = [(each.call, answer) for each, answer in stored]
    output.add_tuning(folder, replace(chosen, checked=checked), answered)
    return folder


def force(name, folder, requests, backends):
    with surveyed(name, requests) as taken:
        return write(taken, folder, backends)


def ranker(folder):
    calls, _ = recorded("tuning/ranker")
    requests = [request(calls["usual"], "rank"), request({"text": ["a", "b"]})]
    return force("tuning/ranker", folder, requests, "engine")


def load(folder, **options):
    """Fails, where `gateway.load` would go on without the tuning."""
    return gateway.load(folder, require_tuned=True, **options)


def partition_counts(loaded):
    return loaded._versions.ref.partition_counts()


def engine_runs(loaded):
    """How many runs of parts the engine has answered, and how many it has declined."""
    return np.array([(0, 0), *partition_counts(loaded)]).sum(0)


def answered(loaded, action, /, *arguments, **named):
    """How many runs of parts an engine answers during the action."""
    before = engine_runs(loaded)[0]
    action(*arguments, **named)
    return engine_runs(loaded)[0] - before


def outcome(function, inputs):
    try:
        return function(**inputs)
    except gateway.GatewayError as error:
        return error.code


def is_close(ours, theirs, noise=0):
    """Values above a million are masks, and do not count for the size of the others."""
    if ours.shape != theirs.shape or theirs.dtype.kind != "f":
        return np.array_equal(ours, theirs)
    sizes = np.abs(theirs[np.isfinite(theirs)], dtype=float)
    floor = (sizes[sizes < 1e6] if (sizes < 1e6).any() else sizes).max(initial=0)
    return np.allclose(ours, theirs, rtol=1e-4, atol=1e-4 * floor + noise, equal_nan=True)


def differences(function, inputs, want):
    """Compares a call with its outcome in TensorFlow's Python: outputs, or the code of an error."""
    got = outcome(function, inputs)
    if isinstance(got, dict) and isinstance(want, dict):
        return [name for name in want if not is_close(got[name], want[name])]
    codes = [0 if isinstance(got, dict) else got.value, 0 if isinstance(want, dict) else want]
    return [] if codes[0] == codes[1] else codes


def force_recorded(name, folder, backend="engine"):
    """Tunes each signature by its call "usual", and returns the settings of them all."""
    calls, outcomes = recorded(name)
    requests = [request(calls["usual"], key) for key, call in outcomes if call == "usual"]
    return settings.read(force(model(name), folder, requests, backend), "").signatures


def wrong_answers(name, folder):
    """Lists the recorded calls that differ from Python's. Each partition must have had its part."""
    calls, outcomes = recorded(name)
    with load(folder) as loaded:
        wrong = [
            (key, call)
            for (key, call), want in outcomes.items()
            if differences(loaded.signatures[key], calls[call], want)
        ]
        assert all(answered >= 3 for answered, _ in partition_counts(loaded))
    return wrong
