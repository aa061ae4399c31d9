"""Marks the classes that users import from `gateway` itself."""

from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def public(cls: _Class) -> _Class:
    """Makes reprs and pickles name `gateway`, so that the class's own module may move."""
    cls.__module__ = "gateway"
    return cls
