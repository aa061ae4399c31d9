"""Finds OpenVINO's C library. Its Python, which has telemetry, is never imported."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._files import places, scratch
from gateway._tf import machine, processors

_INSTALL = 'pip install "savedmodel-gateway[fast]"'


def how_to_add() -> str:
    if places.given.runtime:
        return (
            "Add the dependency savedmodel.gateway:gateway-fast, with the classifier "
            f"{machine.PLATFORM}, or give the model to `gateway runtime pack --model`."
        )
    return f"Install it: {_INSTALL}"


def _temporary() -> str:
    try:
        return str(scratch.parent())
    except FileNotFoundError:  # on a read-only host, the core keeps the graphs in memory
        return ""


@dataclass(frozen=True)
class Library:
    """Says where the installed OpenVINO is, and which version it has."""

    library: Path
    version: str

    def open(self) -> None:
        try:
            _native.open_openvino(str(self.library), _temporary())
        except GatewayError as error:
            raise GatewayError(
                f"OpenVINO {self.version} cannot be opened ({error}). {how_to_add()}",
                StatusCode.FAILED_PRECONDITION,
            ) from None


def find() -> Library | None:
    spec = importlib.util.find_spec("openvino")
    if spec is None or spec.origin is None:
        return None
    folder = Path(spec.origin).parent
    library = next(folder.glob("libs/libopenvino_c.so*"), None)
    versions = (info.stem.partition("-")[2] for info in folder.parent.glob("openvino-*.dist-info"))
    return Library(library, next(versions, "of unknown version")) if library else None


def properties(threads: int) -> dict[str, str]:
    """Returns OpenVINO's settings for at most that many threads per call, where 0 means all."""
    count = processors.count()
    threads = min(threads or count, count)
    return {
        "INFERENCE_PRECISION_HINT": "f32",  # it would take bfloat16 where the processor has that
        "EXECUTION_MODE_HINT": "ACCURACY",
        "ENABLE_CPU_PINNING": "NO",  # it would pin the caller's own thread
        "INFERENCE_NUM_THREADS": str(count // threads * threads),
        "NUM_STREAMS": str(count // threads),  # the core adds more under concurrent calls
    }
