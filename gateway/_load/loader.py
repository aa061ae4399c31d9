"""Loads a model: path, parsed model, resolved ops, plan, session. Any thread may do so."""

import os
from dataclasses import replace

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._load import custom_ops, planner, settings, warmup
from gateway._load.options import Options
from gateway._load.plan import Plan
from gateway._load.read import files, saved_model, source
from gateway._tf import session_config, thread_pools
from gateway._tf.runtime import runtime


def _plan(found: source.Source, options: Options) -> Plan:
    """Makes the plan. The parsed graph is freed on return, before TensorFlow reads its own copy."""
    model = saved_model.read(found, options.tags)
    config = session_config.parse(options.config)
    settings.apply(settings.read(found.folder, found.name), config, found.name)
    custom_ops.provide(model, options)
    plan = planner.make_plan(model, runtime(), config, options.run_on)
    meta_graph = model.meta.SerializeToString() if options.wants_meta_graph else b""
    checksum = files.checksum(found.folder)
    return replace(plan, load_options=options.run_options, meta_graph=meta_graph, checksum=checksum)


def _explained(error: GatewayError, name: str) -> GatewayError:
    is_damage = error.code in (StatusCode.DATA_LOSS, StatusCode.OUT_OF_RANGE)
    if is_damage and "Restore" in str(error):
        return GatewayError(
            f'Model "{name}" has truncated or damaged variables. Copy or export it again. '
            f"TensorFlow says: {error}",
            StatusCode.DATA_LOSS,
        )
    return GatewayError(f'TensorFlow could not load the model "{name}": {error}', error.code)


def _perform_actions(hold: _native.Hold, plan: Plan) -> None:
    for action in plan.actions:
        try:
            hold.perform(replace(action, options=plan.load_options))
        except GatewayError as error:
            if not action.optional:
                raise _explained(error, plan.name) from None


def load(
    path: str | os.PathLike[str], options: Options, label: str | None = None
) -> tuple[_native.Hold, Plan]:
    """Returns the first hold on the model, and the plan that it was loaded by.

    `label` is what messages call the model, if that is not its path.
    """
    _native.refuse_if_forked()
    with source.opened(path, label) as found:
        plan = _plan(found, options)
        with thread_pools.fixing(plan.config):
            try:
                hold = _native.load(plan)
            except GatewayError as error:
                raise _explained(error, found.name) from None
        plan = replace(plan, graph=b"")
        try:
            _perform_actions(hold, plan)
            if options.warm_up and (found.folder / warmup.FILE).exists():
                from gateway._load.warmup.replay import replay

                replay(hold, found.folder / warmup.FILE, plan, options.warm_up == "read_only")
        except BaseException:
            hold.close()  # the traceback would keep it from being collected
            raise
        return hold, plan
