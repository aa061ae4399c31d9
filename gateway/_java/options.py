"""Reads the options that Java's Loader has set, by the types that Options declares."""

import typing
from dataclasses import fields
from typing import Any

from gateway._java import wire
from gateway._java.callback import Callback
from gateway._java.wire import Record
from gateway._load.options import Options

_TYPES = {each.name: typing.get_args(each.type) or (each.type,) for each in fields(Options)}


def _typed(name: str, value: Any) -> Any:
    if bool in _TYPES[name] and value in ("0", "1"):
        return wire.as_flag(value)
    for kind, convert in (int, int), (float, float), (bytes, wire.as_bytes):
        if kind in _TYPES[name]:
            return convert(value)
    return value


def read(given: Record, java: Callback) -> Options:
    return Options(find_packs=java.packs, **{name: _typed(name, v) for name, v in given.items()})
