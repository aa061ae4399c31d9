"""Reads the name of a file or folder that Place.java has written."""

from gateway._java.wire import Record
from gateway._sources.remote import Remote


def read(given: str | Record) -> str | Remote:
    if isinstance(given, str):
        return given
    from gateway._java import remote_files  # a plain load need not wait for the import

    return remote_files.remote(given)
