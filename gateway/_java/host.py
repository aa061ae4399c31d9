"""Answers Java's requests, each on a thread that Java made for it. Host.java is the other end.

A request is a record whose field "request" names one of the functions in `_REQUESTS`, or else
one in watches.py.
"""

import os
from collections.abc import Callable
from pathlib import Path

from gateway import _native
from gateway._errors import GatewayError, StatusCode
from gateway._graph import files
from gateway._java import describe, options, place, replies, surroundings, wire
from gateway._java.callback import Callback
from gateway._java.wire import Record
from gateway._load import loader
from gateway._load.options import Options
from gateway._load.plan import Origin, Plan, Version
from gateway._ops import index, resolve
from gateway._tf import protos
from gateway._tf.runtime import runtime


def _handed_over(ref: _native.ModelRef, plan: Plan) -> Record:
    return describe.of_model(ref.hand_over(), Version(plan))


def _count_writes(ref: int) -> int:
    return sum(_native.writes(ref).values())


def _load(request: Record) -> Record:
    chosen = options.read(request["options"], Callback(request["callback"]))
    ref, plan = loader.load(place.read(request["path"]), chosen, request["label"] or None)
    fingerprint = f"{plan.version} {plan.checksum} {files.index_checksum(Path(plan.directory))}"
    if request.get("fingerprint", fingerprint) != fingerprint:
        ref.close()
        raise GatewayError(
            f'Model "{plan.name}" has been changed since it was first loaded. Load it again, to '
            "take it as it is now.",
            StatusCode.FAILED_PRECONDITION,
        )
    if not wire.as_flag(request["is_checked"]):
        return _handed_over(ref, plan) | {"fingerprint": fingerprint}
    # Java gives this back once its checks have run.
    before = {"ref": ref.id, "writes": _count_writes(ref.id), **vars(Origin.of(plan))}
    candidate = _handed_over(ref.another(), plan)
    checks = {"candidate": candidate, "before_check": before}
    return _handed_over(ref, plan) | checks | {"fingerprint": fingerprint}


def _origin(given: Record) -> Origin:
    names = given["name"], given["directory"], given["scratch"]
    version = int(given["version"]) if "version" in given else None
    return Origin(*names, given["tags"], int(given["checksum"]), version)


def _undo_check(request: Record) -> Record:
    before = request["before"]
    if _count_writes(int(before["ref"])) == int(before["writes"]):
        return {}
    chosen = options.read(request["options"], Callback(request["callback"]))
    return _handed_over(*loader.load_again(_origin(before), chosen))


def _load_op(request: Record) -> Record:
    from gateway._load import single_op

    chosen = Options(find_packs=Callback(request["callback"]).packs)
    loaded = single_op.load(request["op"], request["attributes"], request["ranks"], chosen)
    return _handed_over(*loaded)


def _import_graph(request: Record) -> Record:
    from gateway._java import graphs

    chosen = Options(find_packs=Callback(request["callback"]).packs)
    return graphs.merged(place.read(request["path"]), request["label"], request["prefix"], chosen)


def _save(request: Record) -> Record:
    from gateway._java import watches
    from gateway._save import saving

    ref, is_partial = int(request["ref"]), wire.as_flag(request["partial"])
    folder = place.read(request["folder"])
    if watcher := watches.watcher_of(ref):
        watcher.save(ref, folder, partial=is_partial)
    else:
        saving.save(ref, _origin(request["origin"]), folder, partial=is_partial)
    return {}


def _rows(request: Record) -> Record:
    from gateway._load import rows

    found = rows.judge(_origin(request["origin"]), request["key"], request["outputs"])
    return {"verdict": found.independence.name, "reason": found.reason}


def _load_library(request: Record) -> Record:
    resolve.load_library(request["path"])
    (library,) = index.probed([os.path.abspath(request["path"])])
    listed = protos.message("OpList")(op=map(runtime().definition, library.ops))
    return {"op_list": listed.SerializeToString()}


def _choose(request: Record) -> Record:
    from gateway._java import remote_files

    return {"steps": remote_files.choose(remote_files.remote(request["path"]))}


def _receive(request: Record) -> Record:
    from gateway._java import remote_files

    return {"path": remote_files.receive_library(remote_files.remote(request["path"]))}


def _survey(request: Record) -> Record:
    from gateway._java import survey

    packs = Callback(request["callback"]).packs()
    return {"rows": list(survey.rows(packs, for_others=wire.as_flag(request["for_others"])))}


def _tensorflow_version(_: Record) -> Record:
    runtime()
    return {"version": _native.tensorflow_version()}


def _tool(request: Record) -> Record:
    from gateway._java import tools

    return tools.run(Callback(request["callback"]))


def _trace(request: Record) -> Record:
    from gateway._trace import events, timeline, totals

    start, end = int(request["start"]), int(request["end"])
    spans, metadata = list(map(int, request["spans"])), wire.as_bytes(request["metadata"])
    read = timeline.of(timeline.Taken(request["title"], start, end, spans, metadata))
    return {
        "text": events.dump(read)
        if wire.as_flag(request["json"])
        else "\n".join(totals.lines(read))
    }


def _about_a_watch(request: Record) -> Record:
    from gateway._java import watches  # a plain load need not wait for the import

    return watches.answer(request)


_REQUESTS: dict[str, Callable[[Record], Record]] = {
    "choose": _choose,
    "import_graph": _import_graph,
    "load": _load,
    "load_library": _load_library,
    "load_op": _load_op,
    "receive": _receive,
    "rows": _rows,
    "save": _save,
    "settle": surroundings.settle,
    "survey": _survey,
    "tensorflow_version": _tensorflow_version,
    "tool": _tool,
    "trace": _trace,
    "undo_check": _undo_check,
}


def serve(message: bytes) -> bytes:
    """Answers one encoded request with an encoded reply. Java sees only this function."""

    def answer() -> Record:
        request = wire.decode(message)
        return _REQUESTS.get(request["request"], _about_a_watch)(request)

    return wire.encode(replies.reply(answer))
