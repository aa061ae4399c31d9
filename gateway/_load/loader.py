"""Loads a model: path, parsed model, resolved ops, plan, session. Both languages come here."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._load import planner, settings, warmup
from gateway._load.plan import Plan, RunOn
from gateway._load.read import saved_model, source
from gateway._ops import resolve
from gateway._tf import session_config
from gateway._tf.runtime import runtime


@dataclass(frozen=True)
class Options:
    tags: Sequence[str] = ()
    libraries: Sequence[str | os.PathLike[str]] = ()
    allow_model_libraries: bool = False
    config: session_config.Config = b""
    run_options: bytes = b""
    wants_meta_graph: bool = False
    op_packs: Sequence[str | os.PathLike[str]] = ()
    classpath: Sequence[Any] = ()
    """The op packs that Java found, as it describes them."""
    run_on: RunOn = "auto"
    warm_up: bool = True


def _plan(found: source.Source, options: Options) -> Plan:
    """The parsed graph goes when this returns, before TensorFlow reads its own copy."""
    model = saved_model.read(found, options.tags)
    config = session_config.parse(options.config)
    settings.apply(settings.read(found.folder, found.name), config, found.name)
    packs = resolve.packs(options.op_packs, options.classpath)
    for library in options.libraries:
        resolve.load_library(library)
    resolve.provide(model, allow_model_libraries=options.allow_model_libraries, packs=packs)
    plan = planner.make_plan(model, runtime(), config, options.run_on)
    meta_graph = model.meta.SerializeToString() if options.wants_meta_graph else b""
    return replace(plan, load_options=options.run_options, meta_graph=meta_graph)


def _explained(error: GatewayError, name: str) -> GatewayError:
    is_damage = error.code in (StatusCode.DATA_LOSS, StatusCode.OUT_OF_RANGE)
    if is_damage and "Restore" in str(error):
        return GatewayError(
            f'Model "{name}" has truncated or damaged variables. Copy or export it again. '
            f"TensorFlow says: {error}",
            StatusCode.DATA_LOSS,
        )
    return GatewayError(f'TensorFlow could not load the model "{name}": {error}', error.code)


def load(
    path: str | os.PathLike[str], options: Options, label: str | None = None
) -> tuple[int, Plan]:
    """Returns a handle, which the caller must give an owner."""
    _native.refuse_if_forked()
    with source.opened(path, label) as found:
        plan = _plan(found, options)
        with session_config.claiming_pools(plan.config):
            try:
                owner = _native.Owner(_native.load(plan))
            except GatewayError as error:
                raise _explained(error, found.name) from None
        with contextlib.closing(owner):
            if options.warm_up and (found.folder / warmup.FILE).exists():
                from gateway._load.warmup.replay import replay

                replay(owner, found.folder / warmup.FILE, plan)
            return owner.share(), plan
