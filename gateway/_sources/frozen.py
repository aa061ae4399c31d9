"""Writes a frozen GraphDef as a SavedModel that has no signature, so that it loads as one.

A binary graph is copied once and is not parsed: a message can be enclosed in another by putting its
length before it.
"""

import io
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from gateway._errors import GatewayError, StatusCode
from gateway._sources import graph_files, vocabularies
from gateway._sources.layouts import Location
from gateway._tf import protos
from gateway._tf.protos import Message

_NODE_TAG = b"\n"
_SECOND_FIELD_TAG = b"\x12"  # SavedModel.meta_graphs, and MetaGraphDef.graph_def
_SMALL = 1 << 13  # bytes; a larger node holds weights, and not the name of a file
_LARGEST = 2**31 - 2**20


def _damaged(shown: str, problem: str) -> GatewayError:
    return GatewayError(
        f"{shown} is a truncated or damaged GraphDef: {problem}. Copy or freeze the graph again.",
        StatusCode.DATA_LOSS,
    )


def _varint(number: int) -> bytes:
    rest, low = divmod(number, 128)
    return bytes([low + 128]) + _varint(rest) if rest else bytes([low])


def _read_varint(file: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        number |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return number
    raise DecodeError


def _small_nodes(file: IO[bytes], size: int) -> Iterator[Message]:
    """Steps over each field of the graph, and so finds out whether the file is whole."""
    node = protos.message("NodeDef")
    while tag := file.read(1):
        number = _read_varint(file)
        if tag[0] & 7 == 0 and tag[0] >> 3:  # the field is that number
            continue
        if tag[0] & 7 != 2 or number > size - file.tell():
            raise DecodeError
        if tag == _NODE_TAG and number <= _SMALL:
            yield node.FromString(file.read(number))
        else:
            file.seek(number, os.SEEK_CUR)


def _opened_as_binary(graph: Path, shown: str) -> IO[bytes]:
    start = graph_files.head(graph)
    if graph_files.is_binary_graph(start):
        return graph.open("rb")
    try:
        text = graph.read_text(encoding=graph_files.encoding(start))
        parsed = text_format.Parse(text, protos.message("GraphDef")())
    except (text_format.ParseError, UnicodeError, RecursionError) as error:
        raise _damaged(shown, str(error)[:200]) from None
    if not parsed.node:
        raise _damaged(shown, "it holds no node")
    return io.BytesIO(parsed.SerializeToString())


def wrap(graph: Path, beside: Location, folder: Path, shown: str) -> None:
    """Makes `folder`, which then needs neither the graph's file nor those in `beside`."""
    with _opened_as_binary(graph, shown) as file:
        if (size := file.seek(0, os.SEEK_END)) > _LARGEST:
            raise GatewayError(
                f"{shown} has {size:,} bytes, and TensorFlow reads no graph of 2 GiB or more. "
                "Export the model as a SavedModel, which keeps its weights outside the graph."
            )
        file.seek(0)
        try:
            named = vocabularies.named_by(_small_nodes(file, size))
        except DecodeError:
            raise _damaged(shown, f"its {size:,} bytes are not a whole protobuf message") from None
        folder.mkdir(parents=True)
        meta = protos.message("MetaGraphDef")()
        meta.meta_info_def.tags.append("serve")
        meta.meta_info_def.meta_graph_version = graph_files.FROZEN_MARK
        meta.asset_file_def.extend(vocabularies.as_assets(named, beside, folder / "assets"))
        before = meta.SerializeToString() + _SECOND_FIELD_TAG + _varint(size)
        outer = protos.message("SavedModel")(saved_model_schema_version=1).SerializeToString()
        file.seek(0)
        with (folder / "saved_model.pb").open("wb") as out:
            out.write(outer + _SECOND_FIELD_TAG + _varint(len(before) + size) + before)
            shutil.copyfileobj(file, out, 1 << 20)
