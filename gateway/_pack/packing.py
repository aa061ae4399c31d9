"""Chooses the libraries for a new op pack and writes it, for `gateway ops pack`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gateway._errors import GatewayError
from gateway._files import output
from gateway._graph import saved_model
from gateway._graph.saved_model import SavedModel
from gateway._load import custom_ops
from gateway._ops import resolve, selection
from gateway._ops.index import Library
from gateway._pack import contents, jar
from gateway._pack.jar import Coordinates
from gateway._tf import wheel
from gateway._tf.runtime import runtime


def needed_by(model: SavedModel, given: Sequence[Library]) -> list[Library]:
    """Returns the installed libraries that it needs besides `given`. None may be loaded yet."""
    custom = {op for op in model.graph.ops if not runtime().has_op(op)}
    missing = custom - resolve.providers(custom, given).keys()
    chosen = resolve.choose(missing, custom_ops.needs_of(model)) if missing else {}
    return sorted(set(chosen.values()), key=lambda library: library.path)


def select(
    distribution: str | None, model: str | None, tags: Sequence[str], files: Sequence[str]
) -> tuple[list[Library], Coordinates]:
    """Returns the libraries, and the name that their pack has by default."""
    given = selection.of_files(files)
    version = wheel.find().version
    if distribution:
        found, libraries = selection.of_distribution(distribution)
        return given + libraries, Coordinates.default(found.name, found.version)
    if not model:
        return given, Coordinates.default(Path(given[0].path).name.partition(".")[0], version)
    with saved_model.at(model, tags) as parsed:
        libraries = given + needed_by(parsed, given)
        if not libraries:
            raise GatewayError(f"{parsed.title} uses no custom op, so it needs no pack.")
        return libraries, Coordinates.default(parsed.source.name, version)


def write(
    libraries: Sequence[Library], name: Coordinates | str, licenses: Sequence[str], path: Path
) -> Iterator[str]:
    """Writes the pack, and yields the lines of a report."""
    coordinates = Coordinates.parse(name) if isinstance(name, str) else name
    gathered = contents.gather(libraries, licenses)
    with output.replacing(path) as file:
        jar.write(gathered, coordinates, file)
    yield f"Wrote {path}: {coordinates}, for TensorFlow {wheel.find().release}"
    for library in gathered.libraries:
        yield f"  {library.file}: {', '.join(library.ops)}"
        yield from (f"    links to {name}" for name in library.needs)
    if gathered.unlicensed:
        yield (
            f"No licence text was found for {', '.join(gathered.unlicensed)}. Add it with "
            "--license FILE before you pass the pack on."
        )
