"""Asks libraries which ops they register, in a child process.

Loading a library cannot be undone, and may crash. The child opens TensorFlow once, and forks for
each library.
"""

import json
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from gateway._errors import GatewayError, StatusCode
from gateway._tf.runtime import runtime

_SECONDS_EACH = 60


@dataclass(frozen=True)
class Probe:
    """Holds the ops that one library registered, or why it did not load."""

    ops: tuple[str, ...] = ()
    error: str = ""


def probe(libraries: Sequence[str]) -> list[Probe]:
    import subprocess

    from gateway._files import children

    child = subprocess.run(
        children.command("gateway._ops.probe:serve"),
        input=json.dumps(libraries).encode(),
        capture_output=True,
        check=False,
    )
    if child.returncode != 0:
        detail = child.stderr.decode(errors="replace").strip()[-1000:]
        raise GatewayError(
            f"The process that lists op libraries ({sys.executable}) ended with status "
            f"{child.returncode}. Run `gateway doctor`.\n{detail}",
            StatusCode.INTERNAL,
        )
    replies = json.loads(child.stdout.splitlines()[-1])
    return [Probe(tuple(ops), error) for ops, error in replies]


def _load_and_report(library: str, pipe: int) -> None:
    os.dup2(2, 1)  # the library may print
    signal.alarm(_SECONDS_EACH)
    reply: tuple[tuple[str, ...], str]
    try:
        reply = runtime().load_library(library), ""
    except GatewayError as error:
        reply = (), str(error).removeprefix(f"{library}: ")
    with open(pipe, "w") as file:
        json.dump(reply, file)


def _in_fork(library: str) -> object:
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            _load_and_report(library, writer)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as file:
        reply = file.read()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if reply and status == 0:
        return json.loads(reply)
    if status == -signal.SIGALRM:
        return (), f"it hung for {_SECONDS_EACH} s while loading"
    how = signal.Signals(-status).name if status < 0 else f"exit status {status}"
    return (), f"it crashed while loading ({how})"


def serve() -> None:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    runtime().has_op("NoOp")  # builds the registry once, for all forks
    print("\n" + json.dumps([_in_fork(library) for library in json.load(sys.stdin)]))
