"""Checks the files that a model's graph refers to."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from gateway._errors import GatewayError, StatusCode
from gateway._graph.graph import Graph, callee, data_inputs, node_name
from gateway._graph.saved_model import SavedModel
from gateway._graph.signatures import Signature, read_all
from gateway._sources.layouts import MODEL_FILES
from gateway._tf.protos import Message

_RESTORED_OPS = ("Mutable", "AnonymousMutable", "VarHandleOp", "Variable")
_ASSIGNMENTS = ("Assign", "AssignVariableOp")
_COPIES = ("Identity", "ReadVariableOp")
_MOST_REPEATS = 20_000
_DEEPEST = 8  # a path that is passed further down counts as read


def _is_read(graph: Graph, source: str, nodes: Sequence[Message], depth: int = 0) -> bool:
    """Says whether these nodes use an asset's path, rather than only keep it or pass it on."""
    carriers, count = {source}, 0
    while count != len(carriers):
        count = len(carriers)
        for node in nodes:
            inputs = list(map(node_name, data_inputs(node)))
            if carriers.isdisjoint(inputs):
                continue
            if node.op in _ASSIGNMENTS + _COPIES:
                carriers.add(inputs[0] if node.op in _ASSIGNMENTS else node.name)
                continue
            function = graph.functions.get(callee(node) or "")
            if function is None or depth == _DEEPEST:
                return True
            for argument, given in zip(function.signature.input_arg, inputs, strict=False):
                if given in carriers and _is_read_in(graph, argument.name, function, depth + 1):
                    return True
    return False


def _is_read_in(graph: Graph, argument: str, function: Message, depth: int) -> bool:
    uses = (node for node in function.node_def if argument in node.input)
    is_returned = argument in function.ret.values() or any(node.op in _COPIES for node in uses)
    return is_returned or _is_read(graph, argument, function.node_def, depth)


def _missing_assets(model: SavedModel, signatures: Mapping[str, Signature]) -> Iterator[Path]:
    missing = {tensor: path for tensor, path in model.assets if not path.exists()}
    if not missing:
        return
    init_ops = model.init_ops or model.collection("table_initializer")
    roots = [*init_ops, *(root for each in signatures.values() for root in each.roots)]
    nodes = model.graph.ancestors(roots if signatures else model.graph.nodes)
    yield from (
        path for tensor, path in missing.items() if _is_read(model.graph, node_name(tensor), nodes)
    )


def _needs_checkpoint(model: SavedModel) -> bool:
    if restore := model.meta.saver_def.restore_op_name:
        nodes = model.graph.ancestors([restore])
    elif model.has_objects:
        nodes = list(model.graph.nodes.values())
    else:
        return bool(model.variables("variables"))
    return any(node.op.startswith(_RESTORED_OPS) for node in nodes)


def has_first_format_checkpoint(model: SavedModel) -> bool:
    """Says whether the variables are in the format without an index, which TensorFlow 1 had."""
    prefix = model.checkpoint
    return prefix.is_file() or any(prefix.parent.glob(f"{prefix.name}-?????-of-?????"))


def _checkpoint_files(model: SavedModel) -> list[Path]:
    if model.is_imported or not _needs_checkpoint(model) or has_first_format_checkpoint(model):
        return []
    shards = sorted(model.checkpoint.parent.glob("variables.data-?????-of-?????"))
    count = int(shards[0].name[-5:]) if shards and shards[0].name[-5:].isdecimal() else 1
    data = (Path(f"{model.checkpoint}.data-{i:05}-of-{count:05}") for i in range(count))
    return [model.checkpoint.with_suffix(".index"), *data]


def _missing_vocabulary(model: SavedModel, asset: Path) -> GatewayError:
    constant = next(node_name(tensor) for tensor, path in model.assets if path == asset)
    named = model.graph.nodes[constant].attr["value"].tensor.string_val[0].decode(errors="replace")
    return GatewayError(
        f'{model.title} fills a table from the file "{named}", which was not found. Put a file '
        "of that name in the folder that holds the graph, and load that folder.",
        StatusCode.NOT_FOUND,
    )


class IncompleteError(GatewayError):
    """Reports a model that lacks a file, which may yet arrive."""


def check(model: SavedModel, signatures: Mapping[str, Signature]) -> None:
    """Refuses a model that lacks a file. TensorFlow would load it, and fail on the first call."""
    missing = [path for path in _checkpoint_files(model) if not path.exists()]
    if missing := [*_missing_assets(model, signatures), *missing]:
        if model.is_frozen:
            raise _missing_vocabulary(model, missing[0])
        names = ", ".join(os.path.relpath(path, model.source.folder) for path in missing)
        raise IncompleteError(
            f"{model.title} is incomplete: it lacks {names}. Copy the whole folder, with "
            "variables/ and assets/.",
            StatusCode.NOT_FOUND,
        )


def reads_assets_in_calls(model: SavedModel) -> bool:
    """Says whether a call may open an asset, which most models do only while they are loaded."""
    graph = model.graph
    roots = [root for each in read_all(model).values() for root in each.roots]
    keeping = (n for n in graph.ancestors(model.init_ops) if n.op in _ASSIGNMENTS + _COPIES)
    nodes = [*keeping, *graph.ancestors(roots or graph.nodes)]
    return any(_is_read(graph, node_name(tensor), nodes) for tensor, _ in model.assets)


def under(folder: Path, name: str) -> Iterator[Path]:
    """Yields the files at or below one entry, relative to the folder.

    It follows links, but for those below the entry that lead back to a folder in which they lie.
    """
    around = {folder.resolve(), *folder.resolve().parents}
    pending, seen, repeats = [(Path(name), folder / name, frozenset[Path]())], set(), 0
    while pending:
        path, place, above = pending.pop()
        if place.is_file():
            yield path
        elif (
            place.is_dir() and os.access(place, os.R_OK) and (real := place.resolve()) not in above
        ):
            children, inner = sorted(os.listdir(real)), above | around | {real}
            pending += ((path / child, real / child, inner) for child in children)
            repeats += len(children) * (real in seen)
            seen.add(real)
        if repeats > _MOST_REPEATS:
            raise GatewayError(
                f'"{folder / name}" has links that lead to the same files over {_MOST_REPEATS:,} '
                "times. Remove the links that the model does not need."
            )


def crc(folder: Path, paths: Iterable[Path]) -> int:
    """Returns a CRC of the names and contents of those files that can be read."""
    total = 0
    for path in paths:
        if os.access(folder / path, os.R_OK):
            total = zlib.crc32(bytes(path), total)
            with (folder / path).open("rb") as file:
                while block := file.read(1 << 20):
                    total = zlib.crc32(block, total)
    return total


def index_checksum(folder: Path) -> int:
    """Returns a CRC of the checkpoint's index, which has CRCs of all its values."""
    return crc(folder, [Path("variables/variables.index")])


def checksum(folder: Path) -> int:
    """Returns a CRC of the graph and the assets, which are all that a checkpoint belongs with."""
    return crc(folder, (path for name in (*MODEL_FILES, "assets") for path in under(folder, name)))
