"""Answers Java's requests. Host.java is the other end, and _wire.py the format."""

import os
import traceback
from collections.abc import Callable
from typing import Any

from gateway import _log, _native
from gateway._errors import CopyNeededError, GatewayError, StatusCode
from gateway._java import describe, wire
from gateway._load import loader
from gateway._load.watch.watcher import Watcher
from gateway._ops import index, resolve
from gateway._tf import protos
from gateway._tf.runtime import runtime

_watchers: dict[str, Watcher] = {}
"""By the handle of their model. Poller.java gives them their turns."""


def _options(given: list[Any], packs: list[Any]) -> loader.Options:
    tags, libraries, allow, config, run_options, wants_meta_graph, run_on, warm_up = given
    return loader.Options(
        tags,
        libraries,
        allow_model_libraries=bool(allow),
        config=wire.as_bytes(config),
        run_options=wire.as_bytes(run_options),
        wants_meta_graph=bool(wants_meta_graph),
        classpath=packs,
        run_on=run_on,
        warm_up=bool(warm_up),
    )


def _load(path: str, label: str, options: list[Any], packs: list[Any]) -> list[Any]:
    return describe.of_model(*loader.load(path, _options(options, packs), label or None))


def _watch(path: str, label: str, pinned: str, options: list[Any], packs: list[Any]) -> list[Any]:
    watcher = Watcher(label or path, _options(options, packs), int(pinned) if pinned else None)
    handle = watcher.start()
    _watchers[str(handle)] = watcher
    return describe.of_model(handle, None)


def _poll(handle: str) -> str:
    watcher = _watchers.get(handle)
    if watcher and watcher.is_wanted():
        return "due" if watcher.poll() else "idle"
    return _unwatch(handle)


def _advance(handle: str, packs: list[Any]) -> list[str]:
    if watcher := _watchers.get(handle):
        watcher.advance(packs)
    return ["done"]


def _unwatch(handle: str) -> str:
    if watcher := _watchers.pop(handle, None):
        watcher.wait()
    return "over"


def _load_op(op: str, attributes: list[Any], ranks: list[Any], packs: list[Any]) -> list[Any]:
    from gateway._load import single_op

    return describe.of_model(*single_op.load(op, dict(attributes), dict(ranks), packs))


def _load_library(path: str) -> bytes:
    resolve.load_library(path)
    (library,) = index.probed([os.path.abspath(path)])
    listed = protos.message("OpList")()
    for op in library.ops:
        listed.op.add().ParseFromString(_native.op_definition(op) or b"")
    return bytes(listed.SerializeToString())


def _tensorflow_version() -> str:
    runtime()
    return _native.tensorflow_version()


_REQUESTS: dict[str, Callable[..., Any]] = {
    "advance": _advance,
    "load": _load,
    "loadLibrary": _load_library,
    "loadOp": _load_op,
    "poll": _poll,
    "tensorFlowVersion": _tensorflow_version,
    "unwatch": _unwatch,
    "watch": _watch,
}


def _answer(request: bytes) -> tuple[int, Any]:
    try:
        name, *arguments = wire.decode(request)
        return 0, _REQUESTS[name](*arguments)
    except CopyNeededError as need:
        return 0, ["copy", *need.args]
    except GatewayError as error:
        return error.code, str(error)
    except Exception:
        return StatusCode.INTERNAL, traceback.format_exc()


def serve(request: bytes) -> bytes:
    """Replies 0 and a result, or a code and a message, and then log lines.

    An exception would reach Java without its text.
    """
    with _log.collected() as lines:
        return wire.encode([*_answer(request), lines])
