"""The op libraries that a distribution, a file or a model stands for on the command line."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from gateway._errors import GatewayError, StatusCode
from gateway._load.read.saved_model import SavedModel
from gateway._ops import advice, distributions, index, resolve
from gateway._ops.distributions import Distribution
from gateway._ops.index import Library
from gateway._tf.runtime import runtime


def _sound(libraries: list[Library]) -> list[Library]:
    for library in libraries:
        if library.error:  # its cause may have been mended since
            (fresh,) = index.probed([library.path], again=True)
            if fresh.error:
                message = advice.cannot_load(replace(library, error=fresh.error))
                raise GatewayError(message, StatusCode.FAILED_PRECONDITION)
    fresh_ones = index.probed([library.path for library in libraries])
    return [
        replace(new, distribution=old.distribution)
        for new, old in zip(fresh_ones, libraries, strict=True)
    ]


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def of_distribution(name: str) -> tuple[Distribution, list[Library]]:
    found = next((x for x in distributions.installed() if _normal(x.name) == _normal(name)), None)
    libraries = index.op_libraries(sorted(found.libraries())) if found else []
    if found is None or not libraries:
        others = sorted({x.distribution.name for x in index.installed() if x.distribution})
        problem = "has no op library" if found else "is not installed here: install it with pip"
        raise GatewayError(
            f'The distribution "{name}" {problem}. '
            f"Those installed that have ops are: {', '.join(others) or 'none'}.",
            StatusCode.NOT_FOUND,
        )
    return found, _sound([replace(library, distribution=found) for library in libraries])


def of_files(paths: Sequence[str]) -> list[Library]:
    files = list(dict.fromkeys(map(os.path.abspath, paths)))
    for file in files:
        if not os.path.isfile(file):
            raise GatewayError(
                f'The op library "{file}" does not exist. Give the path of its .so file.',
                StatusCode.NOT_FOUND,
            )
    libraries = _sound(index.probed(files))
    for library in libraries:
        if not library.ops:
            raise GatewayError(
                f"{library} registers no op. Give the library that does: what it links to is "
                "found from there."
            )
    return libraries


def of_model(model: SavedModel, given: Sequence[Library]) -> list[Library]:
    """The installed libraries that it needs besides `given`. No library may be loaded yet."""
    custom = {op for op in model.graph.ops if not runtime().has_op(op)}
    missing = custom - resolve.providers(custom, given).keys()
    chosen = resolve.choose(missing, resolve.Needs.of(model)) if missing else {}
    return sorted(set(chosen.values()), key=lambda library: library.path)
