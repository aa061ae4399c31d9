"""Decides which of a model's settings this process can follow, before the model loads."""

import os
from dataclasses import replace

from gateway import _log
from gateway._load.read.saved_model import SavedModel
from gateway._load.settings import Settings, Step, Way
from gateway._load.tuned import engine
from gateway._tf import runtime, thread_pools, wheel
from gateway._tf.protos import Message

ONEDNN_VARIABLE = "TF_ENABLE_ONEDNN_OPTS"


def warn_untuned(name: str, why: str) -> None:
    _log.log(
        "WARNING",
        f'Model "{name}" runs on TensorFlow without its tuning, and may be slower. {why} Tune it '
        "again, on this kind of machine.",
    )


def lasting(settings: Settings) -> str:
    """Words what is left of settings that are dropped once TensorFlow is open."""
    if not settings.onednn or os.environ.get(ONEDNN_VARIABLE) != "1":
        return ""
    return (
        " oneDNN stays on, since it belongs to the process, and it can change answers: to run "
        f"without it, set {ONEDNN_VARIABLE}=0."
    )


def _choose_onednn(wanted: bool) -> bool:
    """Asks for oneDNN on or off, and returns whether that is how it is.

    TensorFlow reads the variable once, as it is opened. A value that the user has set stands.
    """
    if os.path.realpath(wheel.find().framework) not in runtime.mapped_files():
        os.environ.setdefault(ONEDNN_VARIABLE, str(int(wanted)))
    return runtime.runtime().uses_onednn() == wanted


def _without(settings: Settings, way: Way) -> Settings:
    def kept(step: Step) -> Step:
        return replace(step, way="tensorflow") if step.way == way else step

    found = settings.signatures.items()
    return replace(
        settings, signatures={k: replace(t, ways=tuple(map(kept, t.ways))) for k, t in found}
    )


def _warn_late(name: str, setting: str) -> None:
    _log.log(
        "WARNING",
        f'Model "{name}" is tuned for {setting}, which belongs to the whole process and is '
        "already fixed otherwise. It runs without it, and may be slower. Load this model "
        "before any other use of TensorFlow.",
    )


def possible(settings: Settings, model: SavedModel, checksum: int) -> Settings:
    """Returns the settings without those that cannot be followed, and warns of each of those.

    It must come before TensorFlow is opened, if oneDNN is to be chosen.
    """
    name = model.source.name
    if settings.checked and set(settings.checked.tags) != set(model.tags):
        return Settings()  # they are another meta graph's
    if settings.checked and settings.checked.checksum != checksum:
        warn_untuned(name, "Its graph or its assets have changed since it was tuned.")
        return Settings()
    if settings.uses("engine") and engine.find() is None:
        _log.log(
            "WARNING",
            f'Model "{name}" is tuned for OpenVINO, which is not installed. It runs on TensorFlow, '
            f"and is slower. {engine.how_to_add()}",
        )
        return Settings()
    if settings.onednn is not None and not _choose_onednn(settings.onednn):
        _warn_late(name, f"oneDNN {'on' if settings.onednn else 'off'}")
        if settings.checked:
            # oneDNN rewrites other nodes once they are frozen or compiled, and can be wrong there.
            settings = replace(_without(settings, "frozen"), xla=False)
    return settings


def configure(settings: Settings, config: Message, name: str) -> None:
    """Fills in what the user's config leaves open."""
    if settings.intra_op_threads and not config.intra_op_parallelism_threads:
        if thread_pools.intra_op_size() in (None, settings.intra_op_threads):
            config.intra_op_parallelism_threads = settings.intra_op_threads
        else:
            _warn_late(name, f"intra_op_threads {settings.intra_op_threads}")
    optimiser = config.graph_options.optimizer_options
    if settings.xla and not optimiser.global_jit_level:
        optimiser.global_jit_level, optimiser.cpu_global_jit = optimiser.ON_1, True
