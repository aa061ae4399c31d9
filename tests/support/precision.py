"""Tunes a test model to a reduced precision, whether or not that is the quickest."""

import contextlib
import io
import pickle
from unittest import mock

import numpy as np

from gateway._cli.main import main
from gateway._tune import search
from gateway._tune.precision import options
from gateway._tune.trials.timing import Clock, Timing
from support.models import model


def _only_openvino(tried, *_):
    return search.Candidate("engine") if len(tried) == 1 else None


def tune(name, out, *gates, precisions=("int8",), samples="samples.jsonl", requests=()):
    """Runs the command in this process, where each plan counts as twice as fast as its rival."""
    folder, printed = model(f"precision/{name}"), io.StringIO()
    flags = [
        "--precision",
        "auto",
        "--samples",
        folder / samples,
        *(f"--accept={x}" for x in gates),
    ]
    with (
        mock.patch.object(Clock, "time", return_value=Timing(0.001, 2.0)),
        mock.patch.object(search, "next_to_try", _only_openvino),
        mock.patch.dict(options._TRIED, auto=precisions),
        contextlib.redirect_stdout(printed),
    ):
        main(list(map(str, ["tune", folder, *requests, "-o", out, *flags])), standalone_mode=False)
    return printed.getvalue()


def others(name):
    """The inputs of rows that tuning has not seen, and the answers of TensorFlow's Python."""
    return pickle.loads((model(f"precision/{name}") / "others.pickle").read_bytes())


def lowest_cosine(got, want):
    return ((got * want).sum(1) / np.linalg.norm(got, axis=1) / np.linalg.norm(want, axis=1)).min()
