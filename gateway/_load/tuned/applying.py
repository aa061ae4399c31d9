"""Decides which of a model's settings this process can follow, and says which it has followed."""

from collections.abc import Mapping

from msgspec.structs import replace

from gateway._backends.openvino import instructions, library
from gateway._backends.settings import BackendName, Settings, Step, Tuned
from gateway._graph.saved_model import SavedModel
from gateway._load.plan import Running
from gateway._load.tuned.fallbacks import IN_FLOAT32, TUNE_AGAIN, Fallbacks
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

    def rest(tuned: Tuned) -> Tuned:
        backends, reduced = (tuple(map(kept, steps)) for steps in (tuned.backends, tuned.reduced))
        return replace(tuned, backends=backends, reduced=reduced)

    return replace(settings, signatures={k: rest(t) for k, t in settings.signatures.items()})


def _plans(settings: Settings, fallbacks: Fallbacks) -> list[Settings]:
    for precision, reduced in settings.precisions.items():
        if lacking := instructions.lacking(reduced.instructions):
            fallbacks.add(
                f"Its plan for {precision} needs a processor with {lacking}, which OpenVINO cannot "
                f"use here. {TUNE_AGAIN}",
                IN_FLOAT32,
            )
            return [settings.in_float32()]
    return [*[settings.preferred()] * bool(settings.precisions), settings.in_float32()]


def possible(
    settings: Settings, model: SavedModel, checksum: int, fallbacks: Fallbacks
) -> list[Settings]:
    """Lists the plans that the load is to try in turn, as far as is known before it starts."""
    checked = settings.checked
    if not checked or not settings.preferred().rewritten:
        return []
    if set(checked.tags) != set(model.tags):
        fallbacks.add_quietly(
            f"Only its meta graph with the tags [{', '.join(checked.tags)}] is tuned. Load that "
            "one, or give the other tags to `gateway tune --tag`."
        )
        return []
    if checked.checksum != checksum:
        fallbacks.add(f"Its graph or its assets have changed since it was tuned. {TUNE_AGAIN}")
        return []
    if settings.uses("engine") and library.find() is None:
        fallbacks.add(f"It is tuned for OpenVINO, which is not installed. {library.how_to_add()}")
        return []
    onednn = versions(settings)["onednn"]
    if settings.uses("frozen") and checked.versions.get("onednn") != onednn:
        # oneDNN rewrites other nodes once they are frozen, and can be wrong there.
        fallbacks.add(
            f"oneDNN is {onednn} in this process, and was not when it was tuned. {TUNE_AGAIN}",
            "without its frozen variables",
        )
        settings = _without(settings, "frozen")
    return [plan for plan in _plans(settings, fallbacks) if plan.rewritten]


def followed(
    settings: Settings, left_out: Mapping[tuple[str, BackendName], int], fallbacks: Fallbacks
) -> dict[str, Running]:
    """Says how each tuned signature runs, given what `extending.extend` has returned."""
    for (key, _), count in left_out.items():
        fallbacks.add(
            f"Those partitions could give another answer than Python's. {TUNE_AGAIN}",
            f'{count} of the partitions of signature "{key}" on TensorFlow',
        )

    def names(key: str, step: Step) -> tuple[str, str]:
        if left_out.get((key, step.backend)) == len(settings.signatures[key].partitions):
            return "tensorflow", "float32"
        return "openvino" if step.backend == "engine" else step.backend, step.precision

    def running(key: str, tuned: Tuned) -> Running:
        columns = zip(*(names(key, step) for step in tuned.backends), strict=True)
        return Running(*(tuple(dict.fromkeys(column)) for column in columns))

    return {key: running(key, tuned) for key, tuned in settings.rewritten.items()}
