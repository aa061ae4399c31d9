"""Defines `load` and `watch`, which make a model."""

import contextlib
import inspect
import os
from collections.abc import Callable, Iterable
from typing import TypedDict, Unpack

import numpy as np

from gateway import _native
from gateway._api.model import Model, listed
from gateway._api.poller import Gate, Poller
from gateway._errors import GatewayError
from gateway._load import loader
from gateway._load.options import Options, WarmUp
from gateway._load.plan import Origin, Plan, RunOn
from gateway._load.read.saved_model import NO_TAGS
from gateway._load.watch.failures import Refused
from gateway._load.watch.watcher import Rules, Watcher
from gateway._save import save_before_unloading
from gateway._tf.session_config import Config


class _LoadOptions(TypedDict, total=False):
    """Lists the keyword options that `load` and `watch` both take."""

    libraries: Iterable[str | os.PathLike[str]]
    allow_model_libraries: bool
    op_packs: Iterable[str | os.PathLike[str]]
    config: Config | None
    run_on: RunOn
    warm_up: WarmUp
    max_pending: int | None
    batching: bool
    max_batch_size: int | None
    batch_delay: float | None
    batch_padding: bool | None
    assume_independent_rows: bool
    load_timeout: float | None
    check: Callable[[Model], object] | None


def _options(tags: str | Iterable[str] | None, given: _LoadOptions) -> Options:
    if unknown := given.keys() - _LoadOptions.__optional_keys__:
        known = ", ".join(_LoadOptions.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. The options are: {known}.")
    return Options(
        () if tags is None else listed(tags) or NO_TAGS,
        listed(given.get("libraries", ())),
        given.get("allow_model_libraries", False),
        config=given.get("config") or b"",
        op_packs=listed(given.get("op_packs", ())),
        run_on=given.get("run_on", "auto"),
        warm_up=given.get("warm_up", True),
        max_pending=given.get("max_pending"),
        batching=given.get("batching", False),
        max_batch_size=given.get("max_batch_size"),
        batch_delay=given.get("batch_delay"),
        batch_padding=given.get("batch_padding"),
        assume_independent_rows=given.get("assume_independent_rows", False),
        load_timeout=given.get("load_timeout"),
    )


def _gate(check: Callable[[Model], object] | None) -> Gate | None:
    if check is None:
        return None
    if not callable(check) or inspect.iscoroutinefunction(check):
        raise GatewayError(
            "A check is a plain function, which takes the model and raises to reject it."
        )

    def gate(hold: _native.Hold, plan: Plan) -> None:
        try:
            with Model(hold, plan) as candidate:
                verdict = check(candidate)
        except (KeyboardInterrupt, MemoryError):
            raise
        except BaseException as error:
            raise Refused.by_check(f"{type(error).__name__}: {error}") from error
        if verdict is False or verdict is np.False_:
            raise Refused.by_check("It returned False.")

    return gate


def load(
    path: str | os.PathLike[str],
    tags: str | Iterable[str] | None = None,
    **options: Unpack[_LoadOptions],
) -> Model:
    """Loads a SavedModel, and the installed op libraries that it needs.

    Args:
        path: Its folder, the parent of its version folders, or a zip or tar archive of either.
        tags: The meta graph's exact tags. By default the only meta graph, else "serve", else the
            one that has no tags.
        libraries: Op libraries to load first, for ops that no installed package provides.
        allow_model_libraries: Whether op libraries inside the model's folder may be run.
        op_packs: Jars that `gateway ops pack` wrote, for ops that no installed package provides.
        config: A ConfigProto, its serialized bytes or a dict of its fields, to merge over the
            defaults. Thread pools belong to the process: a size other than the first model's is
            refused.
        run_on: "caller" for the caller's thread, or "pool" for TensorFlow's. With "auto", the
            default, each signature times its real calls on both and takes the quicker.
        warm_up: False not to replay assets.extra/tf_serving_warmup_requests. By default, as with
            "read_only", requests that may write state are skipped. "all" replays those too.
        max_pending: The most calls that may wait or run. One more fails with RESOURCE_EXHAUSTED.
        batching: True to have calls that are waiting anyway answered by one run, where the graph
            shows that this changes no answer. It follows assets.extra/batching_params.pbtxt, over
            which the next three win.
        max_batch_size: The most rows in a batch, by default 32.
        batch_delay: The seconds for which calls may wait for a batch to fill, by default none. A
            lone caller never waits.
        batch_padding: True to join calls whose rows differ in shape, by padding them with zeros or
            empty strings. The model sees the padding, and the outputs keep it.
        assume_independent_rows: True to vouch that no row affects another, so that a signature is
            batched although its graph does not show that. One trial at load checks it.
        load_timeout: The seconds that the load may take, with its warm-up. By default it has no
            limit, but in a watch 300, which covers the check too.
        check: A function that is lent the loaded, warmed model, and rejects it by raising or by
            returning False. If it writes state, the model is loaded again.
    """
    gate = _gate(options.get("check"))
    chosen = _options(tags, options)
    hold, plan = loader.load(path, chosen)
    if gate:
        with loader.closed_on_failure(hold):
            writes = _native.writes(hold.id)
            gate(hold.another(), plan)
            if _native.writes(hold.id) != writes:
                with contextlib.closing(hold):
                    return Model(*loader.load_again(Origin.of(plan), chosen))
    return Model(hold, plan)


def watch(
    folder: str | os.PathLike[str],
    tags: str | Iterable[str] | None = None,
    *,
    version: int | None = None,
    interval: float = 1.0,
    require_compatible: bool = True,
    unload_first: bool = False,
    **options: Unpack[_LoadOptions],
) -> Model:
    """Serves the newest of a folder's numbered version folders, and follows as they come and go.

    A new version is loaded and warmed while the old one serves. One that cannot be loaded, or
    fails the check, is rejected: `Model.status` says why. It takes the options of `load`, and:

    Args:
        version: Begins with this version pinned.
        interval: The seconds between looks at the folder.
        require_compatible: False to serve even a version on which calls that work now may fail.
        unload_first: True to free the old version before the next is loaded. Calls wait meanwhile.
    """
    if not interval > 0:
        raise GatewayError("The interval must be longer than zero.")
    gate, rules = _gate(options.get("check")), Rules(interval, require_compatible, unload_first)
    watcher = Watcher(folder, _options(tags, options), rules, save_before_unloading)
    hold = watcher.open()
    first = watcher.order(None if version is None else int(version))
    model = Model(hold, watcher, Poller(watcher, gate))
    try:
        watcher.wait(first)
    except BaseException:
        model.close()
        raise
    return model
