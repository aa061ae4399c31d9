"""Compiles a runtime's Python, since a cache may be read-only and a start should not compile."""

import pickle
import subprocess
import sys
from collections.abc import Mapping
from importlib.util import MAGIC_NUMBER
from pathlib import Path

_NEVER_CHECKED = b"\1\0\0\0" + bytes(8)

# How code is marshalled depends on what else the interpreter holds, so a new one does it.
_CHILD = """
import marshal, pickle, sys
sources = pickle.load(sys.stdin.buffer)
compiled = [marshal.dumps(compile(text, name, "exec")) for name, text in sources]
pickle.dump(compiled, sys.stdout.buffer)
"""


def compiled(sources: Mapping[str, Path]) -> dict[str, bytes]:
    """Returns the .pyc file for each .py file, by its name in a folder of `sys.path`."""
    names = sorted(sources)
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-W", "ignore", "-c", _CHILD],
        input=pickle.dumps([(name, sources[name].read_bytes()) for name in names]),
        stdout=subprocess.PIPE,
        check=True,
    )
    pairs = zip(names, pickle.loads(done.stdout), strict=True)
    return {f"{name}c": MAGIC_NUMBER + _NEVER_CHECKED + code for name, code in pairs}
