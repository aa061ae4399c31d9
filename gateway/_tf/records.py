"""Reads and writes TFRecord files. A record is its length and its bytes, each with a checksum."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import google_crc32c

from gateway._errors import GatewayError

MAX_RECORDS = 1000  # TensorFlow Serving's limit

_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return _CHECKSUM.pack(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def read(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        count = 0
        while head := file.read(_LENGTH.size):
            count += 1
            if count > MAX_RECORDS:
                raise GatewayError(f"The file has over {MAX_RECORDS} records.")
            if file.read(_CHECKSUM.size) != _checksum(head):
                raise GatewayError("The file is damaged, or is not an uncompressed TFRecord file.")
            record = file.read(min(*_LENGTH.unpack(head), size))
            if file.read(_CHECKSUM.size) != _checksum(record):
                raise GatewayError("The record is truncated or damaged.")
            yield record


def write(path: Path, records: Iterable[bytes]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        for record in records:
            head = _LENGTH.pack(len(record))
            file.write(head + _checksum(head) + record + _checksum(record))
