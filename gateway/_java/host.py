"""Answers Java's requests, each on a thread that Java made for it. Host.java is the other end.

A request is a record whose field "request" names one of the functions in `_REQUESTS`.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gateway import _native
from gateway._errors import SupersededError
from gateway._java import describe, replies, surroundings, wire
from gateway._java.wire import Record
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.plan import Plan, Version
from gateway._load.watch.watcher import Watcher
from gateway._ops import index, resolve
from gateway._tf import protos
from gateway._tf.runtime import runtime

if TYPE_CHECKING:
    from gateway._ops.packs.pack import Pack


@dataclass
class _Classpath:
    """Holds what Java last said of the op packs on its classpath."""

    entries: list[Record]

    def packs(self) -> Sequence["Pack"]:
        if not self.entries:
            return ()  # without the time that the imports take
        from gateway._java.packs import on_classpath

        return on_classpath(self.entries)


_watches: dict[int, tuple[Watcher, _Classpath]] = {}
"""These are the watches that Java began, by the id of Java's hold. Poller.java gives them turns."""


def _options(given: Record, classpath: _Classpath) -> Options:
    is_read_only = wire.as_flag(given["read_only_warm_up"])
    return Options(
        tags=given["tags"],
        libraries=given["libraries"],
        allow_model_libraries=wire.as_flag(given["allow_model_libraries"]),
        config=wire.as_bytes(given["config"]),
        run_options=wire.as_bytes(given["run_options"]),
        wants_meta_graph=wire.as_flag(given["wants_meta_graph"]),
        find_packs=classpath.packs,
        run_on=given["run_on"],
        warm_up=wire.as_flag(given["warm_up"]) and ("read_only" if is_read_only else True),
        max_pending=int(given["max_pending"]) if "max_pending" in given else None,
        batching="batching" in given,
        max_batch_size=int(given["max_batch_size"]) if "max_batch_size" in given else None,
        batch_delay=float(given["batch_delay"]) if "batch_delay" in given else None,
        batch_padding="batch_padding" in given or None,
    )


def _handed_over(hold: _native.Hold, plan: Plan) -> Record:
    return describe.of_model(hold.hand_over(), Version(0, plan))


def _load(request: Record) -> Record:
    options = _options(request["options"], _Classpath(request["packs"]))
    return _handed_over(*loader.load(request["path"], options, request["label"] or None))


def _load_op(request: Record) -> Record:
    from gateway._load import single_op

    options = Options(find_packs=_Classpath(request["packs"]).packs)
    loaded = single_op.load(request["op"], request["attributes"], request["ranks"], options)
    return _handed_over(*loaded)


def _watch(request: Record) -> Record:
    classpath = _Classpath(request["packs"])
    options = _options(request["options"], classpath)
    pinned = int(request["pinned"]) if "pinned" in request else None
    watcher = Watcher(request["label"] or request["path"], options, pinned)
    hold = watcher.start().hand_over()
    _watches[hold] = watcher, classpath
    return describe.of_model(hold, watcher)


def _poll(request: Record) -> Record:
    watch = _watches.get(int(request["hold"]))
    if watch and watch[0].is_held():
        return {"state": "due" if watch[0].poll() else "idle"}
    return _unwatch(request)


def _advance(request: Record) -> Record:
    if watch := _watches.get(int(request["hold"])):
        watcher, classpath = watch
        classpath.entries = request["packs"]
        watcher.advance()
    return {}


def _unwatch(request: Record) -> Record:
    if watch := _watches.pop(int(request["hold"]), None):
        watch[0].wait()
    return {"state": "over"}


def _save(request: Record) -> Record:
    from gateway._save import saving

    given = request["origin"]
    origin = saving.Origin(given["name"], given["directory"], given["tags"], int(given["checksum"]))
    try:
        saving.save(int(request["hold"]), int(request["version"]), origin, request["folder"])
    except SupersededError:
        return {"superseded": True}
    return {}


def _load_library(request: Record) -> Record:
    resolve.load_library(request["path"])
    (library,) = index.probed([os.path.abspath(request["path"])])
    listed = protos.message("OpList")(op=map(runtime().definition, library.ops))
    return {"op_list": listed.SerializeToString()}


def _survey(request: Record) -> Record:
    from gateway._java import survey

    packs = _Classpath(request["packs"]).packs()
    return {"rows": list(survey.rows(packs, for_others=wire.as_flag(request["for_others"])))}


def _tensorflow_version(_: Record) -> Record:
    runtime()
    return {"version": _native.tensorflow_version()}


_REQUESTS: dict[str, Callable[[Record], Record]] = {
    "advance": _advance,
    "load": _load,
    "load_library": _load_library,
    "load_op": _load_op,
    "poll": _poll,
    "save": _save,
    "settle": surroundings.settle,
    "survey": _survey,
    "tensorflow_version": _tensorflow_version,
    "unwatch": _unwatch,
    "watch": _watch,
}


def serve(message: bytes) -> bytes:
    """Answers one encoded request with an encoded reply. Java sees only this function."""

    def answer() -> Record:
        request = wire.decode(message)
        return _REQUESTS[request["request"]](request)

    return wire.encode(replies.reply(answer))
