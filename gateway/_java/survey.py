"""Prepares and checks all that a classpath offers, for the commands in Commands.java."""

import functools
import stat
from collections.abc import Callable, Iterator, Sequence

from gateway._errors import GatewayError
from gateway._files import cache, places
from gateway._java.wire import Record
from gateway._load.tuned import engine
from gateway._ops import index
from gateway._ops.packs import offers
from gateway._ops.packs.pack import Pack


def _row(name: str, check: Callable[[], str]) -> Record:
    try:
        return {"ok": True, "name": name, "text": check()}
    except GatewayError as error:
        return {"ok": False, "name": name, "text": str(error)}


def _pack(pack: Pack) -> str:
    try:
        pack.check_fit()
    except GatewayError as error:
        return f"passed over. {error}"
    ops = {op for library in pack.manifest.libraries for op in library.ops}
    offers.libraries_for(ops, [pack])
    return f"{pack.manifest.name}, with {len(ops)} ops"


def _installed() -> str:
    return f"{sum(len(library.ops) for library in index.installed())} from installed packages"


def _engine() -> str:
    found = engine.find()
    if found is None:
        return f"none, so tuned models run on TensorFlow. {engine.how_to_add()}"
    found.open()
    return f"OpenVINO {found.version}"


def _shared() -> str:
    found = cache.find()
    if found is None:
        raise GatewayError(f"There is no cache folder. {cache.CURE}")
    for path in found.folder, *found.folder.rglob("*"):
        if not path.name.startswith(".") and not path.stat().st_mode & stat.S_IROTH:
            return (
                f"{found.folder} is ready for this user. Others cannot read {path}. For them, "
                "unpack with the umask 022, into a folder that only its owner can write."
            )
    return f"{found.folder} is ready for any user who can reach it and names it as the cache"


def rows(packs: Sequence[Pack], *, for_others: bool) -> Iterator[Record]:
    if not places.given.runtime:
        yield _row("ops", _installed)
    for pack in packs:
        yield _row("op pack", functools.partial(_pack, pack))
    yield _row("engine", _engine)
    if for_others:
        yield _row("cache", _shared)
