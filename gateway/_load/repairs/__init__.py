"""Does at load what Python's loader does, and TensorFlow's C API does not.

Each module here has a function `repair`, which looks at a parsed model and returns a step for the
core to run, or None. A new one goes into `_IN_ORDER`.
"""

from gateway._load.plan import Repair
from gateway._load.read.saved_model import SavedModel
from gateway._load.repairs import tables, variables

_IN_ORDER = (variables.repair, tables.repair)


def needed_by(model: SavedModel) -> tuple[Repair, ...]:
    return tuple(step for repair in _IN_ORDER if (step := repair(model)))
