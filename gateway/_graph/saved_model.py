"""Parses saved_model.pb, picks a meta graph, and checks the files that it refers to."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from gateway._errors import GatewayError, StatusCode
from gateway._graph.graph import Graph, node_name
from gateway._sources.graph_files import FROZEN_MARK
from gateway._sources.source import Source, visited
from gateway._tf import protos
from gateway._tf.protos import Message

INIT_SIGNATURE = "__saved_model_init_op"
_HIDDEN_SIGNATURES = (INIT_SIGNATURE, "__saved_model_train_op")
_IMPORTED_MARK = "gateway: imported GraphDef"  # GraphLoader.java in the bridge writes it
NO_TAGS = ("",)
"""These tags ask for the meta graph that has none, where no tags at all ask for the default."""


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
        """Lists each tensor that the loader feeds with an asset's path, and that path.

        Adding a second meta graph can list a tensor twice.
        """
        found = list(self.meta.asset_file_def)
        if not found and "saved_model_assets" in self.meta.collection_def:
            packed = self.meta.collection_def["saved_model_assets"].any_list.value
            found = [protos.message("AssetFileDef").FromString(item.value) for item in packed]
        folder = self.source.folder / "assets"
        return tuple((a.tensor_info.name, folder / a.filename.lstrip("/")) for a in found)

    @property
    def has_objects(self) -> bool:
        """This says that Python loads it by its object graph, and not as TensorFlow 1 would."""
        return len(self.file.meta_graphs) == 1 and bool(self.meta.object_graph_def.nodes)

    @property
    def is_frozen(self) -> bool:
        """This says that it wraps a frozen GraphDef, which has no checkpoint and no init op."""
        return bool(self.meta.meta_info_def.meta_graph_version == FROZEN_MARK)

    @property
    def is_imported(self) -> bool:
        """This says that it wraps a `Graph` of the bridge, whose user initialises all its state."""
        return bool(self.meta.meta_info_def.meta_graph_version == _IMPORTED_MARK)

    @property
    def init_ops(self) -> list[str]:
        """Lists what is run after the variables are restored."""
        signatures = self.meta.signature_def
        if INIT_SIGNATURE in signatures:
            return [node_name(info.name) for info in signatures[INIT_SIGNATURE].outputs.values()]
        listed = self.collection("saved_model_main_op") or self.collection("legacy_init_op")
        return list(map(node_name, listed))

    @functools.cached_property
    def signature_functions(self) -> dict[str, Message]:
        """Maps each signature's key to its SavedBareConcreteFunction, if it has one."""
        objects = self.meta.object_graph_def.nodes
        return {
            entry.local_name: objects[entry.node_id].bare_concrete_function
            for child in (objects[0].children if objects else ())
            if child.local_name == "signatures"
            for entry in objects[child.node_id].children
        }

    def variables(self, collection: str) -> list[Message]:
        """Lists the VariableDefs in a TensorFlow 1 collection, but for those that were frozen."""
        collections, nodes = self.meta.collection_def, self.graph.nodes
        packed = collections[collection].bytes_list.value if collection in collections else ()
        found = map(protos.message("VariableDef").FromString, dict.fromkeys(packed))
        return [
            variable
            for variable in found
            if (node := nodes.get(node_name(variable.variable_name))) is not None
            and node.op in ("VarHandleOp", "Variable", "VariableV2")
        ]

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
    wanted = [tag for tag in tags if tag]
    if not wanted and len(parsed.meta_graphs) == 1:
        return parsed.meta_graphs[0]
    # TensorFlow Hub's first format has no "serve": its graph for inference is the one with no tags.
    for choice in [wanted] if wanted else [[], ["serve"]] if tags else [["serve"], []]:
        for meta in parsed.meta_graphs:
            if set(meta.meta_info_def.tags) == set(choice):
                return meta
    offered = ", ".join(f"[{', '.join(m.meta_info_def.tags)}]" for m in parsed.meta_graphs)
    raise GatewayError(
        f'Model "{name}" has no meta graph with the tags [{", ".join(wanted) or "serve"}]. '
        f"Give exactly one of these sets: {offered}.",
        StatusCode.NOT_FOUND,
    )


@contextlib.contextmanager
def reporting_damage(model: SavedModel) -> Iterator[None]:
    try:
        yield
    except (DecodeError, LookupError) as error:
        raise GatewayError(
            f"{model.title} has a damaged graph, whose parts do not fit together ({error!r}). Copy "
            "or export the model again.",
            StatusCode.DATA_LOSS,
        ) from error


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
