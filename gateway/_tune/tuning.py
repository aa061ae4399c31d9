"""Takes a model through tuning, from the user's request to the folder that is written."""

import contextlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from gateway._api.model import Model
from gateway._api.signature import Signature
from gateway._errors import GatewayError, StatusCode
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.read import saved_model, source
from gateway._predict import predict
from gateway._tune import output, search, trial
from gateway._tune.search import Candidate


def _as_arrays(signature: Signature, inputs: dict[str, Any]) -> dict[str, Any]:
    """Makes arrays of the inputs, so that a trial times the model and not the reading of lists."""
    signature(**inputs)  # the core has now found them valid
    dense = {name: s.dtype for name, s in signature.inputs.items() if s.kind == "dense"}
    return {
        name: np.array(value, dense[name])
        if dense.get(name) not in (None, "string", "bfloat16") and np.size(value)
        else value
        for name, value in inputs.items()
    }


@dataclass(frozen=True)
class Outcome:
    """Holds every plan that was tried, with the defaults first, and says which was written."""

    plans: list[Candidate]
    winner: Candidate
    signature: str


def tune(
    path: str,
    request: IO[bytes],
    target: str,
    options: Options,
    goal: str,
    tolerance: float,
    seconds: float,
    track: search.Track,
) -> Outcome:
    out = Path(target)
    if os.path.lexists(out):
        raise GatewayError(f'"{out}" exists already. Give a new folder.', StatusCode.ALREADY_EXISTS)
    with source.visited(path) as found, contextlib.ExitStack() as cleanup:
        if out.resolve().is_relative_to(found.folder.resolve()):
            raise GatewayError(f'"{out}" lies inside the model. Give a folder outside it.')
        with Model(*loader.load(found.folder, options)) as loaded:
            frozen = output.frozen_graph(saved_model.read(found, options.tags), loaded)
            signature, inputs = predict.call_of(loaded, request)
            inputs = _as_arrays(signature, inputs)
        threads = 1 if goal == "latency" else len(os.sched_getaffinity(0))
        job = trial.Job(options, signature.key, inputs, threads, seconds)
        # The work is done beside `out`, so that the result appears whole, by a rename.
        out.absolute().parent.mkdir(parents=True, exist_ok=True)
        work = Path(
            cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix=".gateway-", dir=out.absolute().parent)
            )
        )

        def measure(plan: Candidate, timeout: float | None) -> trial.Measurement:
            with tempfile.TemporaryDirectory(dir=work) as folder:
                tried = output.write(
                    found.folder, frozen, plan, Path(folder, found.name), link=True
                )
                return trial.run(tried, job, timeout)

        plans = search.candidates(can_freeze=frozen is not None)
        winner = search.search(plans, measure, tolerance, track)
        output.write(found.folder, frozen, winner, work / "result", link=False).rename(out)
    return Outcome(plans, winner, signature.key)
