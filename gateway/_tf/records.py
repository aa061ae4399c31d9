"""Reads and writes TFRecord files. A record is its length and its bytes, each with a checksum."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import google_crc32c

from gateway._errors import GatewayError

MAX_RECORDS = 1000  # TensorFlow Serving's limit

_MAX_BYTES = 2**31  # of a protobuf message
_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return _CHECKSUM.pack(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def is_start(data: bytes) -> bool:
    """Says whether a TFRecord file begins so."""
    return data[_LENGTH.size :].startswith(_checksum(data[: _LENGTH.size]))


def of_stream(file: IO[bytes], size: int = _MAX_BYTES) -> Iterator[bytes]:
    """No record is taken to be larger than `size`."""
    while head := file.read(_LENGTH.size):
        if file.read(_CHECKSUM.size) != _checksum(head):
            raise GatewayError("The file is damaged, or is not an uncompressed TFRecord file.")
        record = file.read(min(*_LENGTH.unpack(head), size))
        if file.read(_CHECKSUM.size) != _checksum(record):
            raise GatewayError("The record is truncated or damaged.")
        yield record


def read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        for count, record in enumerate(of_stream(file, path.stat().st_size), 1):
            if count > MAX_RECORDS:
                raise GatewayError(f"The file has over {MAX_RECORDS} records.")
            yield record


def write(path: Path, records: Iterable[bytes]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        for record in records:
            head = _LENGTH.pack(len(record))
            file.writelines((head, _checksum(head), record, _checksum(record)))
