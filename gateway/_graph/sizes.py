"""Records the sizes of a model's assets, by which a watch knows that a copy of them is whole.

A cut graph or checkpoint fails to load. A cut vocabulary loads, and gives wrong answers.
"""

import json
from pathlib import Path

from gateway._graph import files
from gateway._sources.layouts import MODEL_FILES

FILE = "gateway_sizes.json"
_FORMAT_VERSION = 1


def _measured(folder: Path, *entries: str) -> dict[str, int]:
    found = (path for entry in entries for path in files.under(folder, entry))
    return {str(path): (folder / path).stat().st_size for path in found}


def record(folder: Path) -> None:
    (folder / FILE).unlink(missing_ok=True)
    if assets := _measured(folder, "assets"):
        graph = _measured(folder, *MODEL_FILES)
        content = {"format_version": _FORMAT_VERSION, "graph": graph, "assets": assets}
        (folder / FILE).write_text(json.dumps(content, indent=2) + "\n")


def recorded(folder: Path) -> dict[str, int]:
    """Returns nothing if the record is missing, is not whole, or was made for another graph."""
    try:
        content = json.loads((folder / FILE).read_bytes())
        is_ours = content["format_version"] == _FORMAT_VERSION
        if is_ours and content["graph"] == _measured(folder, *MODEL_FILES):
            return {path: int(size) for path, size in content["assets"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    return {}
