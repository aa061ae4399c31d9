"""Saves what the contenders need beside an exported model."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def add_request(folder: Path, inputs: Mapping[str, Any]) -> None:
    """Writes one request for `folder`/model, and the answer of TensorFlow's Python."""
    loaded = tf.saved_model.load(str(folder / "model"))
    answer = loaded.signatures["serving_default"](**{k: tf.constant(v) for k, v in inputs.items()})
    request = {"inputs": {name: value.tolist() for name, value in inputs.items()}}
    (folder / "request.json").write_text(json.dumps(request))
    np.savez(folder / "inputs.npz", **inputs)
    np.savez(folder / "expected.npz", **{name: value.numpy() for name, value in answer.items()})
