"""Finds what a library links to, beyond TensorFlow and what every Linux has."""

import os
import re
import subprocess

from gateway._errors import GatewayError, StatusCode
from gateway._ops import elf
from gateway._ops.packs import manifest
from gateway._tf import wheel

# A process has one copy of each of these, which is not a pack's to choose.
_PROVIDED = re.compile(
    r"(ld-linux-(x86-64|aarch64)|lib(c|m|mvec|dl|rt|pthread|util|resolv|nsl|anl|gcc_s|stdc\+\+|z"
    r"|cuda|tensorflow_cc|tensorflow_framework))\.so(\.\d+)*"
)


def locations(library: str) -> dict[str, str]:
    """Asks the dynamic linker where it finds each name."""
    done = subprocess.run(["ldd", library], capture_output=True, check=False)
    return dict(re.findall(r"^\t(\S+) => (/.*) \(0x\w+\)$", os.fsdecode(done.stdout), re.MULTILINE))


def closure(library: str) -> dict[str, str]:
    """Returns the real path of each file to carry along, by the name that it is linked by."""
    tensorflow = os.path.realpath(wheel.find().folder) + os.sep
    known = locations(library)
    found: dict[str, str] = {}
    pending = [library]
    while pending:
        user = pending.pop(0)
        for name in elf.needed(user):
            if name in found or _PROVIDED.fullmatch(name):
                continue
            if not re.fullmatch(manifest.NAME, name):
                raise GatewayError(
                    f'{user} links to "{name}", which is not a plain file name, so it cannot be '
                    "moved. Link that library with -Wl,-soname,NAME, and this one again.",
                    StatusCode.FAILED_PRECONDITION,
                )
            if name not in known:
                raise GatewayError(
                    f"{user} links to {name}, which was not found. Install it, or put its folder "
                    "in LD_LIBRARY_PATH.",
                    StatusCode.NOT_FOUND,
                )
            path = os.path.realpath(known[name])
            if not path.startswith(tensorflow):
                found[name] = path
                pending.append(path)
    return found
