"""Tries once, at load, whether rows that the user has vouched for change in a batch."""

import array
import contextlib
import itertools
import math
import random
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError

from gateway import _native
from gateway._errors import GatewayError
from gateway._graph.specs import SignaturePlan, TensorSpec
from gateway._load import warmup
from gateway._load.plan import Plan
from gateway._load.tuned import calls, checks
from gateway._load.tuned.calls import Call
from gateway._load.warmup import requests
from gateway._tf import dtypes, records
from gateway._tf.arguments import Part, dense

_MOST_REQUESTS = 8
_ROWS = 4
_OPEN_SIZE = 8


def _recorded(ref: _native.ModelRef, plan: Plan, uses_warm_up: bool) -> Iterator[Call]:
    folder = Path(plan.directory)
    if uses_warm_up and (folder / warmup.FILE).exists():
        for record in records.read(folder / warmup.FILE):
            for request in requests.of_record(record):
                key = plan.signatures[ref.signature(request.signature)].key
                yield Call(key, {name: dense(part) for name, part in request.inputs.items()})
    # Most models have no such file, and a damaged one has been warned of.
    with contextlib.suppress(DecodeError, GatewayError, OSError):
        yield from (call for call, _ in checks.read(folder))


def _made_up(spec: TensorSpec, draw: random.Random) -> Part:
    """The core converts the numbers to the input's type."""
    shape = (_ROWS, *(_OPEN_SIZE if size is None else size for size in (spec.shape or ())[1:]))
    places = range(math.prod(shape))
    if spec.dtype == "string":
        return dtypes.STRING.code, shape, [" ".join("a" * draw.randint(1, 5)) for _ in places]
    if "float" in spec.dtype:
        return dtypes.FLOAT32.code, shape, array.array("f", (draw.random() for _ in places))
    dtype = dtypes.BOOL if spec.dtype == "bool" else dtypes.INT32
    return dtype.code, shape, array.array(dtype.array_code, (draw.randrange(2) for _ in places))


def _generated(signature: SignaturePlan) -> Call:
    specs, draw = (port.spec for port in signature.inputs), random.Random(0)
    inputs = {spec.name: dense(_made_up(spec, draw)) for spec in specs if not spec.optional}
    return Call(signature.key, inputs)


def run(ref: _native.ModelRef, plan: Plan, route: int, *, uses_warm_up: bool) -> str:
    """Returns how a batch differs from its rows alone, or nothing.

    It takes the rows of the model's recorded requests, and then made-up ones. The core leaves out
    those that fail alone.
    """
    signature = plan.signatures[route]
    own = (call for call in _recorded(ref, plan, uses_warm_up) if call.signature == signature.key)
    found = []
    for call in (*itertools.islice(own, _MOST_REQUESTS), _generated(signature)):
        with contextlib.suppress(GatewayError):  # it may be for another meta graph
            found.append(calls.prepared(ref, call))
    return ref.try_rows(route, found)
