"""Tunes a test model to run in a given way, whether or not that is the quickest."""

import contextlib
import dataclasses
import functools
import io
import json
import pickle

import numpy as np

import gateway
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.read import source
from gateway._tune import output, survey
from gateway._tune.search import Candidate, Choice
from gateway._tune.trials.trial import Trial
from support.models import model


@functools.cache
def recorded(name):
    """The calls of a model in tests/models/tuning.py, and their outcomes by signature and call."""
    return pickle.loads((model(name) / "calls.pickle").read_bytes())


def request(inputs, signature=""):
    columns = {name: np.array(value).tolist() for name, value in inputs.items()}
    return json.dumps({"signature_name": signature, "inputs": columns})


@contextlib.contextmanager
def surveyed(name, requests):
    files = [io.BytesIO(text.encode()) for text in requests]
    for number, file in enumerate(files):
        file.name = f"request {number}"
    with source.visited(model(name)) as found, Trial(found.folder, Options(), None) as untuned:
        yield survey.take(found, files, untuned, Options(), 1e-4, lambda _: None)


def force(name, folder, requests, ways):
    """`ways` has one for each timed request, or one for all."""
    with surveyed(name, requests) as taken:
        listed = [ways] * len(taken.timed) if isinstance(ways, str) else ways
        plans = dict(zip(taken.timed, map(Candidate, listed), strict=True))
        chosen = taken.settings(Choice(plans), twins=True)
        stored = taken.checker.answers(taken.to_store(chosen))
    checked = dataclasses.replace(chosen.checked, calls=len(stored))
    output.copy(model(name), folder, link=False)
    answered = [(each.call, answer) for each, answer in stored]
    output.add_tuning(folder, dataclasses.replace(chosen, checked=checked), answered)
    return folder


def ranker(folder):
    calls, _ = recorded("tuning/ranker")
    requests = [request(calls["usual"], "rank"), request({"text": ["a", "b"]})]
    return force("tuning/ranker", folder, requests, "engine")


def load(folder, **options):
    """Fails, where `gateway.load` would go on without the tuning."""
    return gateway.Model(*loader.load(folder, Options(falls_back=False, **options)))


def part_counts(loaded):
    return loaded._versions.hold.part_counts(loaded._versions.current.id)


def engine_runs(loaded):
    """How many runs of parts the engine has answered, and how many it has declined."""
    return np.array([(0, 0), *part_counts(loaded)]).sum(0)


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


def _is_close(ours, theirs):
    if ours.shape != theirs.shape or theirs.dtype.kind != "f":
        return np.array_equal(ours, theirs)
    largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return np.allclose(ours, theirs, rtol=0, atol=1e-4 * largest, equal_nan=True)


def differences(function, inputs, want):
    """Compares a call with its outcome in TensorFlow's Python: outputs, or the code of an error."""
    got = outcome(function, inputs)
    if isinstance(got, dict) and isinstance(want, dict):
        return [name for name in want if not _is_close(got[name], want[name])]
    codes = [0 if isinstance(got, dict) else got.value, 0 if isinstance(want, dict) else want]
    return [] if codes[0] == codes[1] else codes
