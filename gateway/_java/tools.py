"""Prepares a child process for the commands that Tools.java passes on, such as `tune`."""

import contextlib
import importlib.util
import shutil
import sys
import zipfile
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._files import children, places, scratch
from gateway._java.callback import Callback
from gateway._java.wire import Record
from gateway._ops.packs import manifest
from gateway._ops.packs.pack import Pack
from gateway._tf import machine


def _require_tools() -> None:
    if places.given.runtime and importlib.util.find_spec("click") is None:
        raise GatewayError(
            "This command needs the tools in savedmodel.gateway:gateway-fast, with the classifier "
            f"{machine.PLATFORM}. Add that jar to the classpath, which `java -jar` ignores. It "
            f"must be of this release, and for the runtime's Python {sys.version_info.major}."
            f"{sys.version_info.minor}. For a runtime that you have packed, write it in the same "
            "environment with `gateway runtime pack-fast`.",
            StatusCode.FAILED_PRECONDITION,
        )


def _copied(pack: Pack, path: Path) -> Path:
    """Only Java can read a jar inside a jar, so the child gets a copy."""
    with zipfile.ZipFile(path, "w") as jar, pack.opened() as open_file:
        jar.writestr(pack.folder + manifest.FILE_NAME, pack.content)
        for name in pack.manifest.files:
            with open_file(name) as source, jar.open(pack.folder + name, "w") as target:
                shutil.copyfileobj(source, target)
    return path


def run(java: Callback) -> Record:
    """Has Java run the child, since Java has the user's arguments, streams and signals."""
    _require_tools()
    packs = java.packs()
    nested = [pack for pack in packs if pack.container == Path()]
    with contextlib.ExitStack() as stack:
        paths = [pack.container for pack in packs if pack not in nested]
        if nested:
            folder = stack.enter_context(scratch.temporary())
            paths += (_copied(pack, folder / f"{at}.jar") for at, pack in enumerate(nested))
        places.given.op_packs = tuple(dict.fromkeys(paths))
        return java.ask("run", command=children.command("gateway._cli.tools:main"))
