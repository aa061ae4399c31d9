"""Decides which of a model's settings this process can follow, before the model loads."""

from msgspec.structs import replace

from gateway import _log
from gateway._backends.openvino import library
from gateway._backends.settings import BackendName, Settings, Step
from gateway._graph.saved_model import SavedModel
from gateway._tf.runtime import runtime


def warn_untuned(name: str, why: str) -> None:
    _log.log(
        "WARNING",
        f'Model "{name}" runs on TensorFlow without its tuning, and may be slower. {why} Tune it '
        "again, on this kind of machine.",
    )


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


def possible(settings: Settings, model: SavedModel, checksum: int) -> Settings:
    """Returns the settings without those that cannot be followed, and warns of each of those."""
    name, checked = model.source.name, settings.checked
    if not checked or not settings.rewritten or set(checked.tags) != set(model.tags):
        return Settings()  # they change nothing, or are another meta graph's
    if checked.checksum != checksum:
        warn_untuned(name, "Its graph or its assets have changed since it was tuned.")
        return Settings()
    if settings.uses("engine") and library.find() is None:
        _log.log(
            "WARNING",
            f'Model "{name}" is tuned for OpenVINO, which is not installed. It runs on TensorFlow, '
            f"and is slower. {library.how_to_add()}",
        )
        return Settings()
    onednn = versions(settings)["onednn"]
    if settings.uses("frozen") and checked.versions.get("onednn") != onednn:
        # oneDNN rewrites other nodes once they are frozen, and can be wrong there.
        _log.log(
            "WARNING",
            f'Model "{name}" runs without its frozen variables, and may be slower: oneDNN is '
            f"{onednn} in this process, and was not when it was tuned. Tune it again, on this kind "
            "of machine.",
        )
        return _without(settings, "frozen")
    return settings
