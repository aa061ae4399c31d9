"""Loads a model: path, parsed model, resolved ops, plan, session. Any thread may do so."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gateway import _log, _native
from gateway._backends import SETTINGS_FILE
from gateway._errors import GatewayError, StatusCode
from gateway._graph import files, saved_model
from gateway._graph.saved_model import NO_TAGS, SavedModel
from gateway._load import custom_ops, planner, scheduling, warmup
from gateway._load.options import Options
from gateway._load.plan import Origin, Plan
from gateway._load.tuned.fallbacks import IN_FLOAT32, TUNE_AGAIN, UNTUNED, Fallbacks
from gateway._sources import layouts, source
from gateway._tf import session_config, thread_pools
from gateway._tf.runtime import runtime

if TYPE_CHECKING:
    from gateway._backends.settings import Settings


def _plan(
    found: source.Source, options: Options, fallbacks: Fallbacks | None = None
) -> "tuple[Plan, list[Settings], SavedModel]":
    """Returns the plan, the settings to try in turn, and the parsed model.

    Without `fallbacks`, it ignores the model's settings.
    """
    model = saved_model.read(found, options.tags)
    config = session_config.parse(options.config or b"")
    checksum, chosen, threads = files.checksum(found.folder), [], 0
    if fallbacks and (found.folder / SETTINGS_FILE).exists():
        from gateway._backends import settings  # a plain load need not wait for these imports
        from gateway._load.tuned import applying

        asked = settings.read(found.folder, found.name)
        chosen = applying.possible(asked, model, checksum, fallbacks)
        threads = int(any(each.uses("engine") for each in chosen))  # under load, a run takes one
    elif fallbacks and options.require_tuned:
        fallbacks.add(f"It has no {SETTINGS_FILE}. Load the folder that `gateway tune` writes.")
    custom_ops.provide(model, options)
    plan = planner.make_plan(model, runtime(), config, options.run_on)
    meta_graph = model.meta.SerializeToString() if options.wants_meta_graph else b""
    limited = options.limit.added_to(options.run_options) if options.limit else options.run_options
    plan = replace(plan, load_options=limited, meta_graph=meta_graph, checksum=checksum)
    threads = threads or config.intra_op_parallelism_threads
    return scheduling.planned(plan, model.graph, options, threads), chosen, model


def _fallbacks(found: source.Source, options: Options) -> Fallbacks:
    if options.require_tuned not in (True, False):
        raise GatewayError(f"require_tuned is True or False, not {options.require_tuned!r}.")
    return Fallbacks(found.name, are_allowed=not options.require_tuned)


def _explained(error: GatewayError, name: str) -> GatewayError:
    is_damage = error.code in (StatusCode.DATA_LOSS, StatusCode.OUT_OF_RANGE)
    if is_damage and "Restore" in str(error):
        return GatewayError(
            f'Model "{name}" has truncated or damaged variables. Copy or export it again. '
            f"TensorFlow says: {error}",
            StatusCode.DATA_LOSS,
        )
    return GatewayError(f'TensorFlow could not load the model "{name}": {error}', error.code)


def _perform_actions(ref: _native.ModelRef, plan: Plan) -> None:
    for action in plan.actions:
        try:
            ref.perform(replace(action, options=plan.load_options))
        except GatewayError as error:
            if not action.optional:
                raise _explained(error, plan.name) from None


@contextlib.contextmanager
def closed_on_failure(ref: _native.ModelRef) -> Iterator[None]:
    try:
        yield
    except BaseException:
        ref.close()  # the traceback would keep it from being collected
        raise


def _cover(ref: _native.ModelRef, options: Options | None) -> None:
    if options and options.limit:
        options.limit.cover(ref)


def start(plan: Plan, options: Options | None = None) -> _native.ModelRef:
    """Opens the session, and has it restored and initialised."""
    pooled = sum(each.run_on == "pool" or each.loops for each in plan.signatures)
    with thread_pools.fixing(plan.config, pooled=pooled or int(plan.run_on == "pool")) as config:
        try:
            ref = _native.load(replace(plan, config=config))
        except GatewayError as error:
            raise _explained(error, plan.name) from None
    with closed_on_failure(ref):
        _cover(ref, options)
        _perform_actions(ref, plan)
    return ref


def load_untuned(
    found: source.Source, options: Options
) -> tuple[_native.ModelRef, Plan, SavedModel]:
    """Loads a model without its settings or its warm-up, and returns its parsed graph too."""
    plan, _, model = _plan(found, options)
    return start(plan, options), plan, model


def _start_tuned(
    found: source.Source, options: Options, fallbacks: Fallbacks
) -> tuple[_native.ModelRef, Plan]:
    """Follows the first settings that the stored answers bear out. Each try starts afresh."""
    plan, candidates, model = _plan(found, options, fallbacks)
    if not candidates:
        del model  # which frees it before TensorFlow reads its own copy
        return start(plan, options), plan
    from gateway._load.tuned import applying, checks, extending

    # Open the next reference before closing this one: closing the last removes an unpacked folder.
    with contextlib.ExitStack() as opened:
        for chosen in candidates:
            opened.callback((ref := start(plan, options)).close)
            if plan.batching:
                from gateway._load.scheduling import joining

                # Rounding in a reduced precision could pass for rows that depend on each other.
                plan = joining.tried(ref, plan, uses_warm_up=bool(options.warm_up))
            try:
                left_out = extending.extend(extending.Loaded(ref, plan, model), chosen)
                checks.repeat(ref, plan, chosen)
                if _native.writes(ref.id):  # the checks have changed its state
                    opened.callback((ref := start(plan, options)).close)
                    extending.extend(extending.Loaded(ref, plan, model), chosen)
            except GatewayError as error:
                _cover(ref, options)  # a load that was given up says nothing of its tuning
                fallbacks.add(f"{error} {TUNE_AGAIN}", IN_FLOAT32 if chosen.precisions else UNTUNED)
            else:
                plan = replace(plan, tuned=applying.followed(chosen, left_out, fallbacks))
                return ref.another(), plan
        return load_untuned(found, options)[:2]


def rehearse(found: source.Source, options: Options) -> Plan:
    """Does all of a load that needs no session, without its warnings, and returns the plan."""
    with _log.collected():
        return _plan(found, options, _fallbacks(found, options))[0]


def load_from(found: source.Source, options: Options) -> tuple[_native.ModelRef, Plan]:
    if isinstance(options.warm_up, str) and options.warm_up not in ("read_only", "all"):
        raise GatewayError(
            f'warm_up is True, False, "read_only" or "all", not {options.warm_up!r}.'
        )
    ref, plan = _start_tuned(found, options, fallbacks := _fallbacks(found, options))
    plan = replace(plan, graph=b"", fallback=" ".join(dict.fromkeys(fallbacks.reasons)) or None)
    with closed_on_failure(ref):
        _cover(ref, options)
        if plan.tuned or plan.fallback:  # its weights may have passed through several buffers
            gc.collect()
            _native.trim_heap()
        if options.warm_up and (found.folder / warmup.FILE).exists():
            from gateway._load.warmup.replay import replay

            replay(ref, found.folder / warmup.FILE, plan, options.warm_up != "all")
        if plan.batching:
            from gateway._load.scheduling import joining

            joining.start(ref, plan, uses_warm_up=bool(options.warm_up))
        _cover(ref, options)
    return ref, replace(plan, measuring=None)


def _within_limit(
    options: Options, work: Callable[[Options], tuple[_native.ModelRef, Plan]]
) -> tuple[_native.ModelRef, Plan]:
    _native.refuse_if_forked()
    if options.load_timeout is None or options.limit is not None:
        return work(options)
    from gateway._load.limit import Limit, checked

    limit = Limit(checked(options.load_timeout))
    return limit.apply(lambda: work(replace(options, limit=limit)))


def load(
    path: source.Place, options: Options, label: str | None = None
) -> tuple[_native.ModelRef, Plan]:
    """Returns the first reference to the model, and the plan that it was loaded by.

    `label` is what messages call the model, if that is not its path.
    """

    def work(limited: Options) -> tuple[_native.ModelRef, Plan]:
        check, version = limited.limit.check if limited.limit else lambda: None, options.version
        while True:
            try:
                with source.opened(path, label, version, check) as found:
                    return load_from(found, limited)
            except files.IncompleteError as error:
                if found.older is None or version not in (None, found.version):
                    raise
                _log.log("WARNING", f"Version {found.version} is passed over. {error}")
                version = found.older

    return _within_limit(options, work)


def read_again(origin: Origin) -> tuple[SavedModel, Plan] | None:
    """Parses and repairs a running model again, unless its folder has changed since the load."""
    folder = Path(origin.directory)
    if not layouts.is_model(folder) or files.checksum(folder) != origin.checksum:
        return None
    model = saved_model.read(source.Source(origin.name, folder), origin.tags or NO_TAGS)
    return model, planner.make_plan(model, runtime())


def load_again(origin: Origin, options: Options) -> tuple[_native.ModelRef, Plan]:
    """Loads a running model afresh. Close that one afterwards: it keeps an unpacked folder."""
    scratch = Path(origin.scratch) if origin.scratch else None
    found = source.Source(origin.name, Path(origin.directory), scratch, origin.version)
    if files.checksum(found.folder) != origin.checksum:
        raise GatewayError(
            f'Model "{origin.name}" was changed or removed while it was checked. Load it again.',
            StatusCode.UNAVAILABLE,
        )
    return _within_limit(options, lambda limited: load_from(found, limited))
