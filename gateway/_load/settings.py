"""Reads, writes and applies the settings file that `gateway tune` puts into a model.

Users store tuned models, so every format of it must stay readable.
"""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from gateway import _log
from gateway._errors import GatewayError, StatusCode
from gateway._tf import runtime, thread_pools, wheel
from gateway._tf.protos import Message
from gateway._tf.session_config import MOST_THREADS

FILE = "assets.extra/gateway_settings.json"
FORMAT_VERSION = 1
ONEDNN_VARIABLE = "TF_ENABLE_ONEDNN_OPTS"

_MAX_BYTES = 1 << 16
_TYPES = {"xla": (bool,), "onednn": (bool, type(None)), "intra_op_threads": (int,)}
_FORM = (
    "xla is true or false, onednn true, false or null, and intra_op_threads a whole number from 0 "
    f"to {MOST_THREADS}"
)


@dataclass(frozen=True)
class Settings:
    """Holds the choices that `gateway tune` found to be quickest."""

    xla: bool = False
    onednn: bool | None = None
    """None leaves it to TensorFlow, which decides by the processor."""
    intra_op_threads: int = 0
    """0 leaves it to TensorFlow."""


def write(settings: Settings, folder: Path) -> None:
    (folder / FILE).parent.mkdir(exist_ok=True)
    content = {"format_version": FORMAT_VERSION, **asdict(settings)}
    (folder / FILE).write_text(json.dumps(content, indent=2) + "\n")


def read(folder: Path, name: str) -> Settings:
    def refuse(why: str) -> GatewayError:
        return GatewayError(
            f'Model "{name}" has a file {FILE} that {why}, or delete it to run with the defaults.',
            StatusCode.FAILED_PRECONDITION,
        )

    if not (folder / FILE).exists():
        return Settings()
    if (folder / FILE).stat().st_size > _MAX_BYTES:
        raise refuse(f"is over {_MAX_BYTES} bytes. Tune the model again")
    try:
        content = json.loads((folder / FILE).read_bytes())
    except (RecursionError, ValueError) as error:
        raise refuse(f"is not JSON ({error}). Correct it") from None
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    if version != FORMAT_VERSION:
        raise refuse(
            f"has format_version {json.dumps(version)}, and this release reads {FORMAT_VERSION}. "
            + ("Upgrade savedmodel-gateway" if type(version) is int else "Correct it")
        )
    for key, value in content.items():
        if type(value) not in _TYPES.get(key, ()) or not 0 <= (value or 0) <= MOST_THREADS:
            raise refuse(f'sets "{key}" to {json.dumps(value)}. Correct it ({_FORM})')
    return Settings(**content)


def _choose_onednn(wanted: bool) -> bool:
    """Asks for oneDNN on or off, and returns whether that is how it is.

    TensorFlow reads the variable once, as it is opened. A value that the user has set stands.
    """
    if os.path.realpath(wheel.find().framework) not in runtime.mapped_files():
        os.environ.setdefault(ONEDNN_VARIABLE, str(int(wanted)))
    return runtime.runtime().uses_onednn() == wanted


def apply(settings: Settings, config: Message, name: str) -> None:
    """Fills in what the user's config leaves open, and warns of each setting that comes too late.

    It must come before TensorFlow is opened, if oneDNN is to be chosen.
    """
    late = []
    if settings.onednn is not None and not _choose_onednn(settings.onednn):
        late.append(f"oneDNN {'on' if settings.onednn else 'off'}")
    if settings.intra_op_threads and not config.intra_op_parallelism_threads:
        if thread_pools.intra_op_size() in (None, settings.intra_op_threads):
            config.intra_op_parallelism_threads = settings.intra_op_threads
        else:
            late.append(f"intra_op_threads {settings.intra_op_threads}")
    optimiser = config.graph_options.optimizer_options
    if settings.xla and not optimiser.global_jit_level:
        optimiser.global_jit_level, optimiser.cpu_global_jit = optimiser.ON_1, True
    for setting in late:
        _log.log(
            "WARNING",
            f'Model "{name}" is tuned for {setting}, which belongs to the whole process and is '
            "already fixed otherwise. It runs without it, and may be slower. Load this model "
            "before any other use of TensorFlow.",
        )
