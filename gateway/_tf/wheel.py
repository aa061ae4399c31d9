"""Finds the installed TensorFlow wheel without importing it."""

import functools
import importlib.util
import sys
from dataclasses import dataclass
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._tf import machine

SUPPORTED = ("2.18", "2.19", "2.20", "2.21", "2.22")
INSTALL = 'pip install "tensorflow>=2.18,<2.23"'


def release_of(version: str) -> str:
    """Returns "2.21" for "2.21.1". Op libraries are built for one release."""
    return ".".join(version.split(".")[:2])


@dataclass(frozen=True)
class Wheel:
    """Says where the installed TensorFlow is, and which version it has."""

    folder: Path
    version: str

    @property
    def release(self) -> str:
        return release_of(self.version)

    @property
    def library(self) -> Path:
        return self.folder / "libtensorflow_cc.so.2"

    @property
    def framework(self) -> Path:
        return self.folder / "libtensorflow_framework.so.2"

    def unexpected(self, what: str) -> GatewayError:
        """Makes the error for a wheel that is not laid out inside as those that we tested are."""
        return _refuse(
            f"TensorFlow {self.version} at {self.folder} is not built as savedmodel-gateway "
            f"expects: {what}. Upgrade savedmodel-gateway, or install a wheel from PyPI:\n"
            f"  {INSTALL}"
        )


def _refuse(message: str) -> GatewayError:
    return GatewayError(message, StatusCode.FAILED_PRECONDITION)


def _version(folder: Path) -> str | None:
    for name in ("tensorflow", "tensorflow_cpu", "tf_nightly", "tf_nightly_cpu"):
        for info in folder.parent.glob(f"{name}-*.dist-info"):
            return info.stem.partition("-")[2]
    return None


@functools.cache
def find() -> Wheel:
    machine.check()
    spec = importlib.util.find_spec("tensorflow")
    if spec is None or spec.origin is None:
        raise _refuse(f"TensorFlow is not installed for {sys.executable}. Install it:\n  {INSTALL}")
    folder = Path(spec.origin).parent
    wheel = Wheel(folder, _version(folder) or "of unknown version")
    if wheel.release not in SUPPORTED or not wheel.library.is_file():
        raise _refuse(
            f"TensorFlow {wheel.version} at {folder} is not a pip wheel of a supported release "
            f"({SUPPORTED[0]} to {SUPPORTED[-1]}). Install one:\n  {INSTALL}"
        )
    return wheel
