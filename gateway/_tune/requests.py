"""Gathers the requests that a model is tuned for."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from gateway._api.encode import encode
from gateway._api.model import Model
from gateway._api.values import Array
from gateway._errors import GatewayError
from gateway._graph.specs import SignaturePlan
from gateway._load import warmup
from gateway._load.plan import Plan
from gateway._load.tuned.calls import Call
from gateway._load.warmup.requests import of_record
from gateway._predict import predict
from gateway._predict.inputs import as_arrays
from gateway._tf import dtypes, records
from gateway._tf.arguments import Part
from gateway._tune import inventing

_MOST_TIMED = 8
"""So many sizes of one signature are timed at most."""


@dataclass(frozen=True, eq=False)
class Request:
    """Holds one call, as Python values."""

    label: str
    """Messages call it this."""
    signature: str
    inputs: Mapping[str, Any]
    is_made_up: bool = False

    @functools.cached_property
    def call(self) -> Call:
        return Call(self.signature, {name: encode(value) for name, value in self.inputs.items()})

    @functools.cached_property
    def size(self) -> int:
        return self.call.size


def as_array(part: Part) -> Array:
    """Widens bfloat16, which numpy lacks, to float32."""
    code, shape, data = part
    dtype = dtypes.of(code)
    if dtype is dtypes.STRING:
        return np.array(data, object).reshape(shape)
    if dtype is dtypes.BFLOAT16:
        return (np.array(data, np.uint32) << 16).view(np.float32).reshape(shape)
    return np.frombuffer(data, dtype.name).reshape(shape)


def _of_file(model: Model, file: IO[bytes], label: str) -> Request:
    signature, inputs = predict.call_of(model, file)
    signature(**inputs)
    return Request(label, signature.key, as_arrays(signature, inputs))


def _of_warm_up(model: Model, file: Path) -> Iterator[Request]:
    for number, record in enumerate(records.read(file), 1):
        for recorded in of_record(record):
            signature = predict.choose(model, recorded.signature)
            inputs = {name: as_array(part) for name, part in recorded.inputs.items()}
            # One that asks for some outputs alone may fail on the others.
            with contextlib.suppress(*[GatewayError] * bool(recorded.outputs)):
                signature(**inputs)
                yield Request(f"warm-up record {number}", signature.key, inputs)


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except GatewayError as error:
        raise GatewayError(f"{name}: {error}", error.code) from None


def read(model: Model, files: Sequence[IO[bytes]], folder: Path) -> list[Request]:
    """Reads the files or, if there are none, the model's warm-up. It runs each request once."""
    predict.require_signature(model)
    found = []
    for file in files:
        with blaming(label := str(file.name)):
            found.append(_of_file(model, file, label))
    if not files and (folder / warmup.FILE).exists():
        with blaming(warmup.FILE):
            found += _of_warm_up(model, folder / warmup.FILE)
    return found


def inputs_of(signature: SignaturePlan) -> tuple[tuple[str, str], ...]:
    return tuple((port.spec.name, str(port.spec)) for port in signature.inputs)


def _invented(model: Model, signature: SignaturePlan) -> list[Request]:
    key = signature.key
    if signature.reaches_out or signature.waits:
        raise GatewayError(
            f'Signature "{key}" prints, writes a file or waits, so it is not called with made-up '
            "inputs. Give a file with a predict request."
        )
    for attempt in inventing.attempts(signature):
        try:
            for inputs in attempt.values():
                model.signatures[key](**inputs)
        except GatewayError as error:
            said = str(error).splitlines()[0][:300].rstrip(".")
            continue
        return [
            Request(f"a made-up request{f' of {rows} rows' * (rows > 1)}", key, inputs, True)
            for rows, inputs in attempt.items()
        ]
    why = f"it refuses made-up values ({said})"
    raise inventing.needs_example(key, inventing.suspects(signature), why)


def made_up(model: Model, plan: Plan) -> tuple[list[Request], list[str]]:
    """Makes requests for the default signature, and then for the others that have no side effects.

    Also returns why some of those have none. A signature that can borrow requests gets none.
    """
    default = plan.signatures[plan.default_signature] if plan.default_signature >= 0 else None
    found = _invented(model, default) if default and not default.refusal else []
    covered = {inputs_of(default)} if default and found else set()
    advice = []
    for signature in plan.signatures:
        if signature.repeatable and not signature.refusal and inputs_of(signature) not in covered:
            try:
                found += _invented(model, signature)
                covered.add(inputs_of(signature))
            except GatewayError as error:
                advice.append(str(error))
    if not found:
        raise GatewayError(
            "\n".join(advice)
            or "No signature is free of side effects. Give a file with a predict request."
        )
    return found, advice


def borrowed(plan: Plan, given: Sequence[Request]) -> list[Request]:
    """Lends requests to the signatures that have none, from one that has the same inputs."""
    inputs = {signature.key: inputs_of(signature) for signature in plan.signatures}
    lenders = dict.fromkeys(request.signature for request in given)
    lent = []
    callable_ = (s.key for s in plan.signatures if not (s.refusal or s.reaches_out))
    for key in (key for key in callable_ if key not in lenders):
        lender = next((each for each in lenders if inputs[each] == inputs[key]), None)
        lent += [replace(r, signature=key) for r in timed(given) if r.signature == lender]
    return lent


def timed(given: Sequence[Request]) -> list[Request]:
    """Picks one request of each size, by signature and rising size. Of many it picks a spread."""
    found: list[Request] = []
    for key in dict.fromkeys(request.signature for request in given):
        by_size = {r.size: r for r in reversed(given) if r.signature == key}
        sizes = sorted(by_size)
        places = np.linspace(0, len(sizes) - 1, min(len(sizes), _MOST_TIMED)).round()
        found += (by_size[sizes[int(place)]] for place in places)
    return found
