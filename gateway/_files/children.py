"""Words the command for a child process that finds modules and files where this process does."""

import pickle
import sys

from gateway._files import places

_CODE = """
import importlib, pickle, sys
sys.path[:], given = pickle.loads(bytes.fromhex(sys.argv.pop(1)))
from gateway._files import places
vars(places.given).update(given)
module, function = sys.argv.pop(1).split(":")
getattr(importlib.import_module(module), function)()
"""


def command(function: str) -> list[str]:
    """The child calls "MODULE:FUNCTION", with any further words in `sys.argv[1:]`.

    It ignores the variables of any other Python, and does not import from the working folder, which
    may be a model's.
    """
    state = pickle.dumps(([entry for entry in sys.path if entry], vars(places.given)))
    return [sys.executable, "-I", "-X", "utf8", "-c", _CODE, state.hex(), function]
