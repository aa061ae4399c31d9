"""Reads a model for a command that does not load it."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence

from gateway._load.read import saved_model, source
from gateway._load.read.saved_model import SavedModel


@contextlib.contextmanager
def read(path: str, tags: Sequence[str]) -> Iterator[SavedModel]:
    with source.opened(path) as found:
        yield saved_model.read(found, tags)
    if found.scratch:
        shutil.rmtree(found.scratch)
