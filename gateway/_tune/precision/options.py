"""Holds what the user has asked of reduced precision, and refuses what is incomplete."""

import importlib.util
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gateway._backends.settings import Precision
from gateway._errors import GatewayError, StatusCode
from gateway._files import places
from gateway._tune.precision import gates
from gateway._tune.precision.gates import Gate

_TRIED: Mapping[str, tuple[Precision, ...]] = {
    "auto": ("int8", "bfloat16", "int8_dynamic"),
    "bfloat16": ("bfloat16",),
    "int8": ("int8", "int8_dynamic"),
}


@dataclass(frozen=True)
class PrecisionOptions:
    """Holds the flags --precision, --samples and --accept."""

    precisions: tuple[Precision, ...]
    samples: io.BufferedReader | None
    gates: tuple[Gate, ...]


def of_flags(
    precision: str | None, samples: io.BufferedReader | None, accepted: Sequence[str]
) -> PrecisionOptions | None:
    if precision is None:
        if samples or accepted:
            raise GatewayError(
                "--samples and --accept are for a reduced precision. Add --precision auto, or "
                "leave them out to stay in float32."
            )
        return None
    wanted = PrecisionOptions(_TRIED[precision], samples, tuple(map(gates.parse, accepted)))
    if not all(map(importlib.util.find_spec, ("nncf", "openvino"))):
        jars = "The jars cannot quantize, although they run the result. " * bool(
            places.given.runtime
        )
        raise GatewayError(
            f"--precision needs NNCF and OpenVINO. {jars}Install them with Python: "
            'pip install "savedmodel-gateway[quantize]"',
            StatusCode.FAILED_PRECONDITION,
        )
    return wanted
