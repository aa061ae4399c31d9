"""Reads and writes the settings file that `gateway tune` puts into a model.

Users store tuned models, so every format of it must stay readable. Format 1 has only the keys
in `_PROCESS_KEYS`.
"""

import json
import types
import typing
from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from gateway._errors import GatewayError, StatusCode
from gateway._tf.session_config import MOST_THREADS

FILE = "assets.extra/gateway_settings.json"
CHECKS_FILE = "assets.extra/gateway_checks"
TUNING_FILES = (FILE, CHECKS_FILE)
FORMAT_VERSION = 2

_MAX_BYTES = 1 << 24
_FORM = f"engine_threads is a whole number from 0 to {MOST_THREADS}; `gateway tune` writes the rest"
_PROCESS_KEYS = {"xla": False, "onednn": None, "intra_op_threads": 0}
"""Both formats have these, and no load follows them: a model must not change its process."""

Way: TypeAlias = Literal["tensorflow", "frozen", "engine", "rows"]
"""With "engine" OpenVINO runs the parts, and with "rows" the core's row engine does."""


@dataclass(frozen=True)
class Step:
    """Says how the calls run that feed this many elements or more, up to the next step."""

    from_size: int
    way: Way


@dataclass(frozen=True)
class CutInput:
    """Names a tensor that enters a part, and says for which of its values the part was checked."""

    tensor: str
    shape: tuple[int, ...]
    """A negative number stands for any size but zero, and for the same one wherever it recurs."""
    limit: float
    """This bounds the magnitude of a float."""


@dataclass(frozen=True)
class Cut:
    """Describes a part that the engine runs, by the tensors at its edges."""

    inputs: tuple[CutInput, ...]
    outputs: tuple[str, ...]
    ops: Mapping[str, int] = field(default_factory=dict)
    """This counts its nodes by their op, for reports."""
    sizes: tuple[int, ...] = ()
    """It is also compiled with each of these in place of its open size."""


@dataclass(frozen=True)
class Kept:
    """Says, for reports, why the nodes of one op stay on TensorFlow."""

    op: str
    """This is "" if the reason is that of the whole signature."""
    count: int
    reason: str


@dataclass(frozen=True)
class Tuned:
    """Says how one signature runs."""

    ways: tuple[Step, ...]
    parts: tuple[Cut, ...] = ()
    kept: tuple[Kept, ...] = ()
    vocabularies: tuple[str, ...] = ()
    """These tables give ids to an embedding, and have no negative one."""

    def way_at(self, size: int) -> Way:
        return next((s.way for s in reversed(self.ways) if s.from_size <= size), "tensorflow")


@dataclass(frozen=True)
class Checked:
    """Records what the checks of `gateway tune` rested on, beside the settings themselves."""

    tags: tuple[str, ...]
    checksum: int
    """This covers the graph and the assets."""
    calls: int
    """So many calls are stored with their answers."""
    tolerance: float
    versions: Mapping[str, str]
    """These are of TensorFlow and the engine, and say under "onednn" whether that was on."""


@dataclass(frozen=True)
class Settings:
    """Holds the choices that `gateway tune` found to be quickest."""

    engine_threads: int = 0
    """One call has so many threads in the engine. 0 gives it as many as TensorFlow has."""
    signatures: Mapping[str, Tuned] = field(default_factory=dict)
    checked: Checked | None = None

    @property
    def rewritten(self) -> dict[str, Tuned]:
        """Lists the signatures that do not always run the model's own nodes."""
        found = self.signatures.items()
        return {key: each for key, each in found if any(s.way != "tensorflow" for s in each.ways)}

    def uses(self, way: Way) -> bool:
        return any(step.way == way for each in self.signatures.values() for step in each.ways)


def write(settings: Settings, folder: Path) -> None:
    (folder / FILE).parent.mkdir(exist_ok=True)
    content = {"format_version": FORMAT_VERSION, **_PROCESS_KEYS, **asdict(settings)}
    (folder / FILE).write_text(json.dumps(content, indent=2) + "\n")


class _WrongValueError(Exception):
    """Reports a key, and its value."""


def _typed(value: Any, kind: Any, key: str) -> Any:
    """Returns a value from JSON as the type that its field is annotated with."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _typed(value, arguments[0], key)
    if origin is tuple and type(value) is list:
        return tuple(_typed(item, arguments[0], key) for item in value)
    if origin is Mapping and type(value) is dict:
        return {name: _typed(item, arguments[1], name) for name, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and type(value) is dict:
        kinds = {each.name: each.type for each in fields(kind)}
        if all(f.name in value for f in fields(kind) if f.default is f.default_factory is MISSING):
            return kind(**{k: _typed(item, kinds.get(k), k) for k, item in value.items()})
    if kind is int and type(value) is int:
        least = -(2**31) if key == "shape" else 0
        if least <= value <= (MOST_THREADS if key.endswith("_threads") else 2**62):
            return value
    elif kind is float and type(value) in (int, float) and 0 <= value < 1e300:
        return float(value)
    elif (type(value) is kind and kind is not float) or (origin is Literal and value in arguments):
        return value
    raise _WrongValueError(key, value)


def read(folder: Path, name: str) -> Settings:
    def refuse(why: str) -> GatewayError:
        return GatewayError(
            f'Model "{name}" has a file {FILE} that {why}, or delete it to run with the defaults.',
            StatusCode.FAILED_PRECONDITION,
        )

    if not (folder / FILE).exists():
        return Settings()
    if (folder / FILE).stat().st_size > _MAX_BYTES:
        raise refuse(f"is over {_MAX_BYTES} bytes. Tune the model again")
    try:
        content = json.loads((folder / FILE).read_bytes())
    except (RecursionError, ValueError) as error:
        raise refuse(f"is not JSON ({error}). Correct it") from None
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        raise refuse(
            f"has format_version {json.dumps(version)}, and this release reads 1 to "
            f"{FORMAT_VERSION}. "
            + ("Upgrade savedmodel-gateway" if type(version) is int else "Correct it")
        )
    onednn = content.get("onednn")
    content = {key: value for key, value in content.items() if key not in _PROCESS_KEYS}
    try:
        settings: Settings = _typed(content, Settings, "")
    except _WrongValueError as error:
        key, value = error.args
        raise refuse(f'sets "{key}" to {json.dumps(value)[:200]}. Correct it ({_FORM})') from None
    if settings.rewritten and not settings.checked:
        raise refuse('has "signatures" without "checked". Tune the model again')
    if settings.checked and isinstance(onednn, bool):  # the checks were made under that setting
        versions = {**settings.checked.versions, "onednn": "on" if onednn else "off"}
        return replace(settings, checked=replace(settings.checked, versions=versions))
    return settings
