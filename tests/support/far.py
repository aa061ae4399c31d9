"""Commands that run the models in another process, for the setting gateway.process."""

import os
import shlex
import shutil
from pathlib import Path

from support import roots
from support.paths import BUILD
from support.processes import java_command

SHELL_TOOLS = "sh", "id", "mkdir", "mktemp", "head", "mv", "rm", "sha256sum"


def command(*words):
    return " ".join(f'"{word}"' for word in words)


def stdio():
    return java_command("savedmodel.gateway.Gateway", "stdio")


def blind(*hidden):
    """The far side has this machine's Python, but neither the tests' models nor those folders."""
    folders = (word for folder in (BUILD / "models", *hidden) for word in ("--tmpfs", folder))
    return command(roots.bubblewrap(), "--dev-bind", "/", "/", *folders, *stdio())


def container(volume):
    """Runs a shell in a root that has only what a stock JRE image has, and that folder to keep."""
    tools = {f"/bin/{name}": Path(shutil.which(name)).resolve() for name in SHELL_TOOLS}
    libraries = {path: path for path in roots.linked_to(*tools.values())}
    env = {"PATH": "/bin:/jre/bin", "GATEWAY_CACHE_DIR": "/volume"}
    volume.mkdir(parents=True, exist_ok=True)
    if os.geteuid() == 0:
        os.chown(volume, roots.USER, roots.USER)
    words = roots.only_java(read=tools | libraries, env=env)
    at = words.index("--remount-ro")
    words[at:at] = "--bind", volume, "/volume"
    words.remove("--die-with-parent")  # which is the thread that started it
    return [*words[:-1], "/bin/sh"]


def stand_in(folder, name, words):
    """Writes a program that records its arguments, and runs that command. Returns the record."""
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / f"{name}.arguments"
    script = (
        f"printf '%s\\n' \"$@\" > {shlex.quote(str(record))}\nexec {shlex.join(map(str, words))}"
    )
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return record
