"""Reads a node's attributes and dtypes, with the defaults that an exporter may leave out."""

import functools
from typing import Any

from gateway._tf import dtypes
from gateway._tf.protos import Message
from gateway._tf.runtime import runtime


@functools.cache
def defaults(op: str) -> dict[str, Message]:
    known = runtime().definition(op).attr
    return {each.name: each.default_value for each in known if each.HasField("default_value")}


def attribute(node: Message, name: str) -> Any:
    return node.attr[name] if name in node.attr else defaults(node.op)[name]


def codes_of(node: Message, argument: Message) -> list[int]:
    """Returns the DataType of each tensor in one input or output of its op, which may be a list."""
    if argument.type_list_attr:
        return list(attribute(node, argument.type_list_attr).list.type)
    dtype = attribute(node, argument.type_attr).type if argument.type_attr else argument.type
    return [dtype] * (attribute(node, argument.number_attr).i if argument.number_attr else 1)


def types_of(node: Message, argument: Message) -> list[int]:
    """Is `codes_of`, with a reference to a type given as that type."""
    return list(map(dtypes.by_value, codes_of(node, argument)))
