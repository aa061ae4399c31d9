"""Reads and writes the settings file that `gateway tune` puts into a model.

Users store tuned models, so every format of the file must stay readable. Format 1 has only the keys
in `_PROCESS_KEYS`, format 2 lacks `Cut.packing`, and format 3 lacks reduced precisions.
"""

import json
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, field, structs

from gateway._backends import SETTINGS_FILE
from gateway._errors import GatewayError, StatusCode
from gateway._tf.session_config import MOST_THREADS

FORMAT_VERSION = 4

_MAX_BYTES = 1 << 24
_PROCESS_KEYS = {"xla": False, "onednn": None, "intra_op_threads": 0}
"""All formats have these keys. A load ignores them, since a model must not change its process."""

BackendName: TypeAlias = Literal["tensorflow", "frozen", "engine", "rows"]
"""These are the stored names. "engine" is OpenVINO, and "frozen" is TensorFlow with constants."""
Precision: TypeAlias = Literal["float32", "bfloat16", "int8", "int8_dynamic"]
"""With "int8_dynamic", only the weights are quantized ahead of a call."""
_Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**62)]
_Magnitude: TypeAlias = Annotated[float, Meta(ge=0, lt=1e300)]


class _Stored(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Is one object of the file."""


class Step(_Stored, frozen=True):
    """Chooses the backend for calls with at least this many input elements, up to the next step."""

    from_size: _Count
    backend: BackendName = field(name="way")
    precision: Precision = "float32"

    @property
    def kind(self) -> tuple[BackendName, Precision]:
        return self.backend, self.precision


class CutInput(_Stored, frozen=True):
    """Names a tensor that enters a partition, and says which of its values were checked."""

    tensor: str
    shape: tuple[Annotated[int, Meta(ge=-(2**31), le=2**62)], ...]
    """A negative number stands for any size but zero, and for the same size wherever it recurs."""
    limit: _Magnitude
    """The largest magnitude of a float."""


class Mask(_Stored, frozen=True):
    """Names an input of a partition, by its place, that says which positions are padding."""

    input: _Count
    padding: Literal[0, 1]
    """It has this at padding, and the other at a real position."""


class Packing(_Stored, frozen=True):
    """Lets a partition skip padding. Each load shows again, from the graph, that it may."""

    masks: tuple[Mask, ...]
    limits: tuple[_Magnitude, ...]
    """Nothing is skipped in a call that has a float of larger magnitude in one of the inputs."""


class Cut(_Stored, frozen=True):
    """Describes a partition by the tensors at its edges."""

    inputs: tuple[CutInput, ...]
    outputs: tuple[str, ...]
    ops: dict[str, _Count] = field(default_factory=dict)
    """The number of its nodes with each op, for reports."""
    sizes: tuple[_Count, ...] = ()
    """The partition is also compiled with each of these in place of its open size."""
    packing: Packing | None = None
    computes_padding: str = ""
    """If it has masks but no packing, this says why, for reports."""


class Kept(_Stored, frozen=True):
    """Says, for reports, why the nodes of one op stay on TensorFlow."""

    op: str
    """This is "" if the reason applies to the whole signature."""
    count: _Count
    reason: str


class Tuned(_Stored, frozen=True):
    """Says how one signature runs."""

    backends: tuple[Step, ...] = field(name="ways")
    partitions: tuple[Cut, ...] = field(default=(), name="parts")
    kept: tuple[Kept, ...] = ()
    vocabularies: tuple[str, ...] = ()
    """The tables that give ids to an embedding, and have no negative id."""
    reduced: tuple[Step, ...] = ()
    """These replace `backends`, which are all float32, on a machine that can follow them."""

    def step_at(self, size: int) -> Step:
        steps = (step for step in reversed(self.backends) if step.from_size <= size)
        return next(steps, Step(0, "tensorflow"))


class Reduced(_Stored, frozen=True):
    """Says what one reduced precision needs, and how accurate it was."""

    instructions: tuple[str, ...]
    """The processor must have these. `openvino.instructions` names them."""
    graphs: _Count
    """The number of its partitions in `GRAPHS_FILE`."""
    tolerances: dict[str, dict[str, _Magnitude | None]]
    """By signature, how far each output that it changes may be from a stored answer. With None,
    that is not compared."""
    layers: _Count = 0
    float32_layers: _Count = 0
    """So many of its layers were too sensitive. This, `layers` and `accuracy` are for reports."""
    accuracy: tuple[str, ...] = ()


class Checked(_Stored, frozen=True):
    """Records the conditions under which `gateway tune` checked the settings."""

    tags: tuple[str, ...]
    checksum: _Count
    """The checksum of the graph and the assets."""
    calls: _Count
    """The number of calls that are stored with their answers."""
    tolerance: _Magnitude
    versions: dict[str, str]
    """The versions of TensorFlow and OpenVINO. The key "onednn" says whether oneDNN was on."""


class Settings(_Stored, frozen=True):
    """Holds the choices that `gateway tune` found to be fastest."""

    engine_threads: Annotated[int, Meta(ge=0, le=MOST_THREADS)] = 0
    """OpenVINO's threads for one call, or 0 for as many as TensorFlow has."""
    signatures: dict[str, Tuned] = field(default_factory=dict)
    checked: Checked | None = None
    precisions: dict[Precision, Reduced] = field(default_factory=dict)

    def in_float32(self) -> "Settings":
        """Returns the plan for a machine that cannot run the reduced precisions."""
        signatures = {k: structs.replace(t, reduced=()) for k, t in self.signatures.items()}
        return structs.replace(self, signatures=signatures, precisions={})

    def preferred(self) -> "Settings":
        """Returns the plan with its reduced precisions, if it has any, in `backends`."""
        signatures = {
            key: structs.replace(tuned, backends=tuned.reduced or tuned.backends, reduced=())
            for key, tuned in self.signatures.items()
        }
        return structs.replace(self, signatures=signatures)

    @property
    def rewritten(self) -> dict[str, Tuned]:
        """Lists the signatures that do not always run the model's own nodes."""
        return {
            key: tuned
            for key, tuned in self.signatures.items()
            if any(step.backend != "tensorflow" for step in tuned.backends)
        }

    def uses(self, backend: BackendName) -> bool:
        steps = (s for each in self.signatures.values() for s in (*each.backends, *each.reduced))
        return any(step.backend == backend for step in steps)


def write(settings: Settings, folder: Path) -> None:
    (folder / SETTINGS_FILE).parent.mkdir(exist_ok=True)
    content = {"format_version": FORMAT_VERSION, **_PROCESS_KEYS, **msgspec.to_builtins(settings)}
    (folder / SETTINGS_FILE).write_text(json.dumps(content, indent=2) + "\n")


def read(folder: Path, name: str) -> Settings:
    def refuse(why: str) -> GatewayError:
        return GatewayError(
            f'Model "{name}" has a file {SETTINGS_FILE} that {why}, or delete it to run with the '
            "defaults.",
            StatusCode.FAILED_PRECONDITION,
        )

    if not (folder / SETTINGS_FILE).exists():
        return Settings()
    if (folder / SETTINGS_FILE).stat().st_size > _MAX_BYTES:
        raise refuse(f"is over {_MAX_BYTES} bytes. Tune the model again")
    try:
        content = json.loads((folder / SETTINGS_FILE).read_bytes())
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
        settings = msgspec.convert(content, Settings)
    except msgspec.ValidationError as error:
        raise refuse(f"has a wrong value ({str(error)[:300]}). Correct it") from None
    if (settings.rewritten or settings.precisions) and not settings.checked:
        raise refuse('has "signatures" without "checked". Tune the model again')
    for tuned in settings.signatures.values():
        if {step.precision for step in tuned.backends} - {"float32"} or (
            {step.precision for step in tuned.reduced} - {"float32", *settings.precisions}
        ):
            raise refuse('has a "precision" that was not measured. Tune the model again')
    if settings.checked and isinstance(onednn, bool):  # the checks were made under that setting
        versions = {**settings.checked.versions, "onednn": "on" if onednn else "off"}
        checked = structs.replace(settings.checked, versions=versions)
        return structs.replace(settings, checked=checked)
    return settings
