"""Prepares and checks all that a classpath offers, for the commands in Commands.java."""

import functools
import itertools
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gateway._backends.openvino import library
from gateway._errors import GatewayError
from gateway._files import cache, places
from gateway._java.wire import Record
from gateway._ops import index
from gateway._ops.packs import offers
from gateway._ops.packs.pack import Pack


def _row(name: str, check: Callable[[], str]) -> Record:
    try:
        return {"verdict": "ok", "name": name, "text": check()}
    except GatewayError as error:
        return {"verdict": "PROBLEM", "name": name, "text": str(error)}


def _pack(pack: Pack) -> str:
    try:
        pack.check_fit()
    except GatewayError as error:
        return f"passed over. {error}"
    ops = {op for library in pack.manifest.libraries for op in library.ops}
    offers.check(pack)
    return f"{pack.manifest.name}, with {len(ops)} ops"


def _installed() -> str:
    return f"{sum(len(library.ops) for library in index.installed())} from installed packages"


def _engine() -> str:
    found = library.find()
    if found is None:
        return f"none, so tuned models run on TensorFlow. {library.how_to_add()}"
    found.open()
    return f"OpenVINO {found.version}"


def _is_open(path: Path) -> bool:
    needed = stat.S_IROTH | (stat.S_IXOTH if path.is_dir() else 0)
    return path.name.startswith(".") or path.stat().st_mode & needed == needed


def _shared() -> Record:
    found = cache.find()
    if found is None:
        return {"verdict": "PROBLEM", "name": "cache", "text": f"There is none. {cache.CURE}"}
    for path in itertools.filterfalse(_is_open, [found.folder, *found.folder.rglob("*")]):
        text = (
            f"{found.folder} is ready for this user only, since others cannot read {path}. For "
            "them, unpack with the umask 022, into a folder that only its owner can write."
        )
        return {"verdict": "WARNING", "name": "cache", "text": text}
    text = f"{found.folder} is ready for any user who can reach it and names it as the cache"
    return {"verdict": "ok", "name": "cache", "text": text}


def rows(packs: Sequence[Pack], *, for_others: bool) -> Iterator[Record]:
    if not places.given.runtime:
        yield _row("ops", _installed)
    for pack in packs:
        yield _row("op pack", functools.partial(_pack, pack))
    yield _row("engine", _engine)
    if for_others:
        yield _shared()
