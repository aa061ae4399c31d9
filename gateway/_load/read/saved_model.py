"""Parses saved_model.pb, picks a meta graph, and checks the files that it refers to."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from gateway._errors import GatewayError, StatusCode
from gateway._load.read.graph import Graph
from gateway._load.read.source import Source, visited
from gateway._tf import protos
from gateway._tf.protos import Message

INIT_SIGNATURE = "__saved_model_init_op"
_HIDDEN_SIGNATURES = (INIT_SIGNATURE, "__saved_model_train_op")
_RESTORED_OPS = frozenset(
    {
        "MutableDenseHashTableV2",
        "MutableHashTableOfTensorsV2",
        "MutableHashTableV2",
        "VarHandleOp",
        "Variable",
        "VariableV2",
    }
)


@dataclass(frozen=True)
class SavedModel:
    """Holds one parsed meta graph. It is large, so a load drops it once the plan is made."""

    source: Source
    file: Message
    """This is the whole of saved_model.pb, of which `meta` is a part."""
    meta: Message
    graph: Graph
    graph_bytes: int

    @property
    def title(self) -> str:
        """A message about the model begins with this."""
        return f'Model "{self.source.name}"'

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple(self.meta.meta_info_def.tags)

    @property
    def checkpoint(self) -> Path:
        return self.source.folder / "variables" / "variables"

    @property
    def signatures(self) -> dict[str, Message]:
        found = self.meta.signature_def
        return {key: found[key] for key in sorted(found) if key not in _HIDDEN_SIGNATURES}

    @property
    def assets(self) -> tuple[tuple[str, Path], ...]:
        """Lists each tensor that the loader feeds with an asset's path, and that path."""
        found = list(self.meta.asset_file_def)
        if not found and "saved_model_assets" in self.meta.collection_def:
            packed = self.meta.collection_def["saved_model_assets"].any_list.value
            found = [protos.message("AssetFileDef").FromString(item.value) for item in packed]
        folder = self.source.folder / "assets"
        return tuple((a.tensor_info.name, folder / a.filename.lstrip("/")) for a in found)

    def collection(self, name: str) -> list[str]:
        collections = self.meta.collection_def
        return list(collections[name].node_list.value) if name in collections else []


def _parse(source: Source) -> tuple[Message, int]:
    """Returns the SavedModel message, and the size of its file."""
    binary = source.folder / "saved_model.pb"
    path = binary if binary.is_file() else binary.with_suffix(".pbtxt")
    content = path.read_bytes()
    parsed = protos.message("SavedModel")()
    try:
        if path == binary:
            parsed.ParseFromString(content)
        else:
            text_format.Parse(content, parsed)
        problem = None if parsed.meta_graphs else "it holds no meta graph"
    except DecodeError:
        problem = "it is not a whole protobuf message"
    except (text_format.ParseError, UnicodeDecodeError, RecursionError) as error:
        problem = str(error)[:200]
    if problem is None:
        return parsed, len(content)
    if content.startswith(b"version https://git-lfs"):
        cure = "It is a Git LFS pointer: run `git lfs pull`."
    else:
        cure = "Copy or export the model again."
    raise GatewayError(
        f'Model "{source.name}" has a truncated or damaged {path.name} ({len(content)} bytes): '
        f"{problem}. {cure}",
        StatusCode.DATA_LOSS,
    )


def _choose_meta_graph(parsed: Message, tags: Sequence[str], name: str) -> Message:
    if not tags and len(parsed.meta_graphs) == 1:
        return parsed.meta_graphs[0]
    wanted = list(tags) or ["serve"]
    for meta in parsed.meta_graphs:
        if set(meta.meta_info_def.tags) == set(wanted):
            return meta
    offered = ", ".join(f"[{', '.join(m.meta_info_def.tags)}]" for m in parsed.meta_graphs)
    raise GatewayError(
        f'Model "{name}" has no meta graph with the tags [{", ".join(wanted)}]. '
        f"Give exactly one of these sets: {offered}.",
        StatusCode.NOT_FOUND,
    )


def read(source: Source, tags: Sequence[str]) -> SavedModel:
    parsed, size = _parse(source)
    meta = _choose_meta_graph(parsed, tags, source.name)
    return SavedModel(source, parsed, meta, Graph(meta.graph_def), size)


@contextlib.contextmanager
def at(path: str, tags: Sequence[str]) -> Iterator[SavedModel]:
    """Yields the model at a user's path, for a tool that reads it and does not load it."""
    with visited(path) as found:
        yield read(found, tags)


def read_all(source: Source) -> list[SavedModel]:
    parsed, size = _parse(source)
    return [
        SavedModel(source, parsed, meta, Graph(meta.graph_def), size) for meta in parsed.meta_graphs
    ]


def check_files(model: SavedModel) -> None:
    """Refuses a model that lacks a file. TensorFlow would load it, and fail on the first call."""
    wanted = [path for _, path in model.assets]
    has_state = any(node.op in _RESTORED_OPS for node in model.graph.nodes.values())
    if has_state and model.meta.saver_def.restore_op_name:
        wanted.append(model.checkpoint.with_suffix(".index"))
        shards = sorted(model.checkpoint.parent.glob("variables.data-?????-of-?????"))
        count = int(shards[0].name[-5:]) if shards and shards[0].name[-5:].isdecimal() else 1
        wanted += [Path(f"{model.checkpoint}.data-{i:05}-of-{count:05}") for i in range(count)]
    missing = [os.path.relpath(path, model.source.folder) for path in wanted if not path.exists()]
    if missing:
        raise GatewayError(
            f"{model.title} is incomplete: it lacks {', '.join(missing)}. Copy the whole folder, "
            "with variables/ and assets/.",
            StatusCode.NOT_FOUND,
        )
