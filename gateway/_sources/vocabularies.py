"""Makes assets of the files that a frozen graph fills its tables from.

The graph names each by the path that it had on the machine where the graph was made.
"""

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath

from gateway._sources import received
from gateway._sources.layouts import Location
from gateway._sources.remote import Remote
from gateway._tf import protos
from gateway._tf.protos import Message

_READERS = ("InitializeTableFromTextFile", "InitializeTableFromTextFileV2")
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_COPIES = ("Identity", "PlaceholderWithDefault")


@dataclass(frozen=True)
class Named:
    """Describes a constant that may be the path of a vocabulary."""

    path: str
    is_certain: bool
    """This is false if it is only passed to a function that returns no more than a status."""


def _constant(tensor: str, copies: Mapping[str, str]) -> str:
    name = tensor.removesuffix(":0")
    for _ in copies:  # a damaged graph may have a cycle
        if name not in copies:
            break
        name = copies[name].removesuffix(":0")
    return name


def named_by(nodes: Iterable[Message]) -> dict[str, Named]:
    """Maps the name of each such constant to what it says."""
    texts, copies, read, passed = dict[str, str](), dict[str, str](), list[str](), list[str]()
    for node in nodes:
        if node.op == "Const":
            value = node.attr["value"].tensor
            if len(value.string_val) == 1 and not value.tensor_shape.dim:
                texts[node.name] = os.fsdecode(value.string_val[0])
        elif node.op in _COPIES and node.input:
            copies[node.name] = node.input[0]
        elif node.op in _READERS:
            read += node.input[1:2]
        elif node.op in _CALLS and len(node.attr["Tout"].list.type) <= 1:
            passed += node.input
    return {
        name: Named(texts[name], tensors is read)
        for tensors in (passed, read)
        for tensor in tensors
        if (name := _constant(tensor, copies)) in texts
    }


def _file(folder: Location, path: str) -> Location | None:
    if isinstance(folder, Remote):
        return folder.find(*PurePath(path).parts)
    return file if os.path.isfile(file := folder / path) else None


def _find(path: str, beside: Location) -> Location | None:
    name = PureWindowsPath(path).name  # which takes both kinds of slash
    places = (beside, path), (Path(), path), (beside, name), (beside, f"assets/{name}")
    return next(filter(None, itertools.starmap(_file, places)), None)


def as_assets(named: Mapping[str, Named], beside: Location, assets: Path) -> Iterator[Message]:
    """Copies each file that can be found, and yields an AssetFileDef for each constant.

    A missing vocabulary is listed too: the load then reports it, and TensorFlow opens no URL.
    """
    names: dict[str, str] = {}
    for constant, each in named.items():
        found = _find(each.path, beside)
        if not found and not each.is_certain:
            continue
        if each.path not in names:
            name = PureWindowsPath(each.path).name.encode(errors="replace").decode()[-60:]
            name = name if name.strip(".") and name.isprintable() else "vocabulary"
            while name in names.values():
                name = f"{len(names)}_{name}"
            names[each.path] = name
            if isinstance(found, Remote):
                received.fetch(found, assets / name, is_folder=False)
            elif found:
                assets.mkdir(exist_ok=True)
                shutil.copyfile(found, assets / name)
        asset = protos.message("AssetFileDef")(filename=names[each.path])
        asset.tensor_info.name = f"{constant}:0"
        yield asset
