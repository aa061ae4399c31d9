"""Reads the file in which TensorFlow Serving keeps a model's batching parameters."""

import functools
from pathlib import Path

from google.protobuf import text_format

from gateway import _log
from gateway._errors import GatewayError
from gateway._tf import protos
from gateway._tf.protos import Message

FILE = "assets.extra/batching_params.pbtxt"

_MAX_BYTES = 1 << 20
# No wheel has this message. It is from Serving's session_bundle_config.proto.
_MESSAGES = {
    "Number": [(1, "value", "int64")],
    "Flag": [(1, "value", "bool")],
    "Text": [(1, "value", "string")],
    "BatchingParameters": [
        (1, "max_batch_size", "Number"),
        (2, "batch_timeout_micros", "Number"),
        (3, "max_enqueued_batches", "Number"),
        (4, "num_batch_threads", "Number"),
        (5, "thread_pool_name", "Text"),
        (6, "allowed_batch_sizes", "int64*"),
        (7, "pad_variable_length_inputs", "bool"),
        (8, "enable_large_batch_splitting", "Flag"),
        (9, "max_execution_batch_size", "Number"),
    ],
}


@functools.cache
def _parameters() -> Message:
    return protos.define("batching", _MESSAGES, "BatchingParameters")


def read(folder: Path, title: str) -> Message:
    """Returns the parameters, none of which is set if there is no file."""
    path, cure = folder / FILE, "Write it as in: max_batch_size { value: 32 }"
    if not path.exists():
        return _parameters()()
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise OSError("It is over 1 MiB.")
        text = path.read_text(encoding="utf-8-sig")
        known = text_format.Parse(text, _parameters()(), allow_unknown_field=True)
    except (OSError, RecursionError, UnicodeDecodeError, text_format.ParseError) as error:
        raise GatewayError(f"{title} has a {FILE} that cannot be read: {error}\n{cure}") from None
    try:
        text_format.Parse(text, _parameters()())
    except text_format.ParseError as error:  # TensorFlow Serving adds fields from time to time
        _log.log("WARNING", f"{title} has a field in {FILE} that is ignored: {error}")
    return known
