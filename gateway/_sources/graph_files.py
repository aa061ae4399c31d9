"""Tells from its first bytes whether a file is a GraphDef, or another protobuf file like one."""

import codecs
import re
from pathlib import Path

FROZEN_MARK = "gateway: frozen GraphDef"
"""This is the meta_graph_version of a SavedModel that only wraps a GraphDef."""

_HEAD = 1 << 16  # a text file may begin with a licence
_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
# A GraphDef begins with a node, and a node with its name and its op. No SavedModel begins so.
_NODE = rb"\n" + _LENGTH + rb"\n[\x80-\xff]?[\x01-\x7f][\w./>-]+\x12[\x01-\x7f][A-Za-z_]"
# A MetaGraphDef begins with its graph, or with a MetaInfoDef that lists ops, tags or a release.
_META = rb"(\n" + _LENGTH + rb"[\x12\x22\x2a]|\x12" + _LENGTH + _NODE + rb")"
_FIRST_FIELD = r"(?:\s|#[^\n]*+)*+(\w+)\s*(?::?[\s[]*[{<]|: *\d)"
_GRAPH_FIELDS = ("node", "library", "versions")

_META_GRAPH = (
    "is a MetaGraph, which is the graph of a TensorFlow 1 checkpoint without its weights. Freeze "
    "the checkpoint in a tf.compat.v1.Session, and load the file that this writes:\n"
    "  tf.compat.v1.train.import_meta_graph(FILE).restore(session, CHECKPOINT)\n"
    "  frozen = tf.compat.v1.graph_util.convert_variables_to_constants(\n"
    "      session, session.graph_def, OUTPUT_NAMES)\n"
    '  tf.io.write_graph(frozen, FOLDER, "frozen.pb", as_text=False)'
)
_SAVED_MODEL = (
    "is the graph file of a SavedModel, under another name. Name it saved_model.pb, or "
    "saved_model.pbtxt if it is text, and give the folder that holds it."
)


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD)


def encoding(start: bytes) -> str:
    """Returns the encoding of a text file. PowerShell writes UTF-16."""
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_wide else "utf-8-sig"


def _first_field(start: bytes) -> str | None:
    found = re.match(_FIRST_FIELD, start.decode(encoding(start), errors="replace"))
    return found[1] if found else None


def is_binary_graph(start: bytes) -> bool:
    return start[:1] == b"\n" and re.match(_NODE, start) is not None


def is_graph(path: Path) -> bool:
    """Says whether it is a GraphDef, binary or text."""
    if not path.is_file() or (start := head(path))[:1] == b"\x08":  # as a SavedModel begins
        return False
    return is_binary_graph(start) or _first_field(start) in _GRAPH_FIELDS


def mistaken_for_graph(path: Path) -> str | None:
    """Says what a file that is no GraphDef is, as the rest of a sentence, if it is like one."""
    field = _first_field(start := head(path))
    if field in ("meta_info_def", "graph_def") or (field is None and re.match(_META, start)):
        return _META_GRAPH
    if field in ("saved_model_schema_version", "meta_graphs") or start.startswith(b"\x08\x01\x12"):
        return _SAVED_MODEL
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the file itself. Run `git lfs pull`."
    return None
