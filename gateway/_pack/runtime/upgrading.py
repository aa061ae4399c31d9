"""Moves a runtime jar that an earlier release packed to this release.

A runtime holds the gateway's own code, which must match the core jar. What its user chose is kept:
the version of TensorFlow, the op packs, the fast engine and the added licences.
"""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._files import archive, scratch
from gateway._ops.packs import manifest
from gateway._pack.runtime import layer, packing
from gateway._tf import machine, wheel

_UNREADABLE: tuple[type[Exception], ...] = (*archive.DAMAGE, KeyError, OSError, ValueError)
_LISTS = f"{layer.ROOT}{machine.PLATFORM}/"


def _check(old: Path, listing: str) -> None:
    lines = [line.split(" ") for line in listing.splitlines()]
    if ["format", str(layer.FORMAT)] not in lines:
        raise GatewayError(f'"{old}" is of a later format. Upgrade savedmodel-gateway.')
    components = (line[1:] for line in lines if line[0] == "component")
    versions = (version for name, version in components if name.startswith(("tensorflow", "tf-")))
    if (version := next(versions, "")) != wheel.find().version:
        raise GatewayError(
            f'"{old}" holds TensorFlow {version}, and {wheel.find().version} is installed here. '
            f"Install TensorFlow {version}, and upgrade it again.",
            StatusCode.FAILED_PRECONDITION,
        )


def wanted_by(old: Path, folder: Path, *, keeps_tensorflow: bool) -> packing.Wanted:
    """Reads the jar, and writes its added licences into `folder`."""
    try:
        with zipfile.ZipFile(old) as jar:
            names = [name for name in jar.namelist() if not name.endswith("/")]
            _check(old, jar.read(f"{_LISTS}base.txt").decode())
            ours = (name for name in names if name.startswith(manifest.ROOT))
            given = (name for name in names if "/licenses/given/" in name)
            return packing.Wanted(
                licenses=[jar.extract(x, folder) for x in given if x.startswith(layer.ROOT)],
                keeps_tensorflow=keeps_tensorflow,
                needs_engine=f"{_LISTS}engine.txt" in names,
                packs={x: jar.read(x) for x in ours if not x.startswith(layer.ROOT)},
            )
    except _UNREADABLE as error:
        raise GatewayError(
            f'"{old}" is not a whole runtime jar for {machine.PLATFORM} ({error}). Give a jar that '
            "`gateway runtime pack` wrote."
        ) from None


def upgrade(old: Path, new: Path, *, keeps_tensorflow: bool) -> Iterator[str]:
    with scratch.temporary() as folder:
        wanted = wanted_by(old, folder, keeps_tensorflow=keeps_tensorflow)
        yield from packing.write_runtime(wanted, new)
