"""Finds the op libraries that a user means by a distribution's name or by files. It loads none."""

import re
from collections.abc import Sequence
from dataclasses import replace

from gateway._errors import GatewayError, StatusCode
from gateway._ops import advice, distributions, index, resolve
from gateway._ops.distributions import Distribution
from gateway._ops.index import Library


def _sound(libraries: list[Library]) -> list[Library]:
    for library in libraries:
        if library.error:  # its cause may have been fixed since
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
    files = list(dict.fromkeys(map(resolve.existing, paths)))
    libraries = _sound(index.probed(files))
    for library in libraries:
        if not library.ops:
            raise GatewayError(
                f"{library} registers no op. Give the library that does: what it links to is "
                "found from there."
            )
    return libraries
