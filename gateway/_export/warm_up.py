"""Writes example inputs as TensorFlow Serving's warm-up requests."""

from collections.abc import Sequence
from pathlib import Path

import tensorflow as tf

from gateway._api.values import taken_apart
from gateway._errors import GatewayError
from gateway._export.examples import Call
from gateway._load import warmup
from gateway._load.plan import Plan
from gateway._load.warmup import messages
from gateway._tf import records


def check(calls: Sequence[Call]) -> None:
    if not 0 < len(calls) <= records.MAX_RECORDS:
        raise GatewayError(
            f"warm_up=True writes a request for each example and signature, and there are "
            f"{len(calls)}. Give examples that make 1 to {records.MAX_RECORDS}."
        )


def _record(plan: Plan, call: Call) -> bytes:
    """Makes a request. It holds only dense tensors, so a ragged or sparse input goes as parts."""
    inputs = {}
    for port in next(each.inputs for each in plan.signatures if each.key == call.key):
        _, parts = taken_apart(call.inputs[port.spec.name])
        for name, part in zip(port.flat_names or (port.spec.name,), parts, strict=True):
            inputs[name] = tf.make_tensor_proto(part.numpy(), part.dtype)
    return messages.predict_record(call.key, inputs)


def write(plan: Plan, calls: Sequence[Call], folder: Path) -> None:
    records.write(folder / warmup.FILE, (_record(plan, call) for call in calls))
