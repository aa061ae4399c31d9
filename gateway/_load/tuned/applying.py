"""Decides which of a model's settings this process can follow, and says which it has followed."""

from collections.abc import Mapping

from msgspec.structs import replace

from gateway._backends.openvino import library
from gateway._backends.settings import BackendName, Settings, Step
from gateway._graph.saved_model import SavedModel
from gateway._load.tuned.fallbacks import TUNE_AGAIN, Fallbacks
from gateway._tf.runtime import runtime


def versions(settings: Settings) -> dict[str, str]:
    """Describes what runs these settings in this process."""
    found = {"tensorflow": runtime().wheel.version}
    if settings.uses("engine") and (installed := library.find()):
        found["openvino"] = installed.version
    return found | {"onednn": "on" if runtime().uses_onednn else "off"}


def _without(settings: Settings, backend: BackendName) -> Settings:
    def kept(step: Step) -> Step:
        return replace(step, backend="tensorflow") if step.backend == backend else step

    found = settings.signatures.items()
    return replace(
        settings,
        signatures={k: replace(t, backends=tuple(map(kept, t.backends))) for k, t in found},
    )


def possible(
    settings: Settings, model: SavedModel, checksum: int, fallbacks: Fallbacks
) -> Settings:
    """Returns the settings without those that cannot be followed, before the model loads."""
    checked = settings.checked
    if not checked or not settings.rewritten:
        return Settings()
    if set(checked.tags) != set(model.tags):
        fallbacks.add_quietly(
            f"Only its meta graph with the tags [{', '.join(checked.tags)}] is tuned. Load that "
            "one, or give the other tags to `gateway tune --tag`."
        )
        return Settings()
    if checked.checksum != checksum:
        fallbacks.add(f"Its graph or its assets have changed since it was tuned. {TUNE_AGAIN}")
        return Settings()
    if settings.uses("engine") and library.find() is None:
        fallbacks.add(f"It is tuned for OpenVINO, which is not installed. {library.how_to_add()}")
        return Settings()
    onednn = versions(settings)["onednn"]
    if settings.uses("frozen") and checked.versions.get("onednn") != onednn:
        # oneDNN rewrites other nodes once they are frozen, and can be wrong there.
        fallbacks.add(
            f"oneDNN is {onednn} in this process, and was not when it was tuned. {TUNE_AGAIN}",
            "without its frozen variables",
        )
        return _without(settings, "frozen")
    return settings


def followed(
    settings: Settings, left_out: Mapping[tuple[str, BackendName], int], fallbacks: Fallbacks
) -> dict[str, tuple[str, ...]]:
    """Names the backends of each tuned signature, given what `extending.extend` has returned."""
    for (key, _), count in left_out.items():
        fallbacks.add(
            f"Those partitions could give another answer than Python's. {TUNE_AGAIN}",
            f'{count} of the partitions of signature "{key}" on TensorFlow',
        )

    def name(key: str, backend: BackendName) -> str:
        if left_out.get((key, backend)) == len(settings.signatures[key].partitions):
            return "tensorflow"
        return "openvino" if backend == "engine" else backend

    return {
        key: tuple(dict.fromkeys(name(key, step.backend) for step in tuned.backends))
        for key, tuned in settings.rewritten.items()
    }
