"""Saves what the contenders need beside an exported model."""

import json
import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import tensorflow as tf

from bench import sentences

Request: TypeAlias = Mapping[str, Any]
SENTENCES = sentences.sample(12)
"""A text model of open length gets one request for each."""


def add_requests(folder: Path, requests: Sequence[Request]) -> None:
    """Writes them with the answers of TensorFlow's Python, and the first one for `gateway tune`."""
    loaded, calls = tf.saved_model.load(str(folder / "model")), []
    for inputs in requests:
        given = {name: tf.constant(value) for name, value in inputs.items()}
        (answer,) = loaded.signatures["serving_default"](**given).values()
        calls.append((inputs, answer.numpy()))
    first = {"inputs": {name: value.tolist() for name, value in requests[0].items()}}
    (folder / "request.json").write_text(json.dumps(first))
    (folder / "calls.pickle").write_bytes(pickle.dumps(calls))
