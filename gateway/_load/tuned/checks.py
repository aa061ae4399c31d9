"""Stores calls with TensorFlow's answers, and makes them again at each load.

The file is a TFRecord of the messages below. The settings' format version covers it.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from google.protobuf.message import DecodeError

from gateway import _native
from gateway._backends import CHECKS_FILE
from gateway._backends.settings import Settings
from gateway._errors import GatewayError, StatusCode
from gateway._load.plan import Plan
from gateway._load.tuned import applying, calls, comparing
from gateway._load.tuned.calls import Answer, Call
from gateway._tf import dtypes, protos, records, tensors
from gateway._tf.arguments import Part
from gateway._tf.protos import Message

_MESSAGES = {
    "Value": [
        (1, "name", "string"),
        (2, "form", "int32"),
        (3, "parts", ".tensorflow.TensorProto*"),
    ],
    "Check": [(1, "signature", "string"), (2, "inputs", "Value*"), (3, "outputs", "Value*")],
}


@functools.cache
def _check() -> Message:
    return protos.define("checks", _MESSAGES, "Check")


def _add(values: Message, name: str, parts: Sequence[Part], form: int = 0) -> None:
    value = values.add(name=name, form=form)
    for part in parts:
        tensors.fill(value.parts.add(), part)


def write(folder: Path, answered: Iterable[tuple[Call, Answer]]) -> None:
    written = []
    for call, answer in answered:
        check = _check()(signature=call.signature)
        for name, (form, parts) in call.inputs.items():
            _add(check.inputs, name, parts, form)
        for name, outputs in answer.items():
            _add(check.outputs, name, outputs)
        written.append(check.SerializeToString())
    records.write(folder / CHECKS_FILE, written)


def _parts(value: Message) -> list[Part]:
    """An empty list has no type."""
    return [
        tensors.of_proto(value.name, part)
        if part.dtype
        else (dtypes.OTHER.code, tuple(dim.size for dim in part.tensor_shape.dim), None)
        for part in value.parts
    ]


def read(folder: Path) -> Iterator[tuple[Call, Answer]]:
    for check in map(_check().FromString, records.read(folder / CHECKS_FILE)):
        inputs = {value.name: (value.form, _parts(value)) for value in check.inputs}
        yield Call(check.signature, inputs), {value.name: _parts(value) for value in check.outputs}


def _declined(ref: _native.ModelRef) -> int:
    return sum(declined for _, declined in ref.partition_counts())


def _changed(settings: Settings, call: Call) -> Mapping[str, float | None]:
    """Returns the tolerance of each output that a reduced precision changes in this call."""
    tuned = settings.signatures.get(call.signature)
    reduced = settings.precisions.get(tuned.step_at(call.size).precision) if tuned else None
    return reduced.tolerances.get(call.signature, {}) if reduced else {}


def repeat(ref: _native.ModelRef, plan: Plan, settings: Settings) -> None:
    """Raises GatewayError unless each answer is the stored one."""
    checked = settings.checked
    assert checked is not None
    try:
        stored = list(read(Path(plan.directory)))
    except (DecodeError, GatewayError, OSError):
        stored = []
    if len(stored) != checked.calls:
        raise GatewayError(f"{CHECKS_FILE} is missing or damaged.", StatusCode.DATA_LOSS)
    unchecked = set(settings.rewritten)
    for call, want in stored:
        before, changed = _declined(ref), _changed(settings, call)
        got = calls.answer(ref, plan, call)
        # If a partition has declined, TensorFlow has answered in its place.
        if _declined(ref) == before and set(changed.values()) != {None}:
            unchecked.discard(call.signature)
        for name in {**got, **want}:
            distance = comparing.difference(got, want, {}, name)
            if (allowed := changed.get(name, checked.tolerance)) is not None and distance > allowed:
                raise GatewayError(
                    f'Output "{name}" of signature "{call.signature}" differs by {distance:.1e} '
                    f"from the answer that `gateway tune` stored, and {allowed:.2g} is allowed.",
                    StatusCode.FAILED_PRECONDITION,
                )
    if unchecked and checked.versions != applying.versions(settings):
        raise GatewayError(
            f'It has no stored call of signature "{min(unchecked)}" that its backend answers, so '
            f"its tuning holds only for {', '.join(map(' '.join, checked.versions.items()))}.",
            StatusCode.FAILED_PRECONDITION,
        )
