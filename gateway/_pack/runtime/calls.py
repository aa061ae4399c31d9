"""Rewrites x86-64 code so that it compresses a sixth better. Calls.java undoes that.

A call holds the distance to its target, which differs at each call of one function. With the call's
own position added, all of them hold the same number.
"""

import struct

import numpy as np

BLOCK = 256 << 10
"""Each block of a file is rewritten by itself, so that it can be restored as it is read."""

_CALL = 0xE8
_X86_64 = b"\x3e\0"
_LOADED, _EXECUTABLE = 1, 1


def blocks_of_code(head: bytes) -> range:
    """Takes the first block of a file, and returns which of its blocks hold only x86-64 code."""
    if not head.startswith(b"\x7fELF\2") or head[18:20] != _X86_64:
        return range(0)
    table, size, count = struct.unpack_from("<Q14x2H", head, 32)
    for at in range(table, min(table + size * count, len(head) - size), size):
        kind, flags, start, length = struct.unpack_from("<2IQ16xQ", head, at)
        if kind == _LOADED and flags & _EXECUTABLE:
            return range(-(-start // BLOCK), (start + length) // BLOCK)
    return range(0)


def rewritten(block: bytes, position: int) -> bytes:
    """Treats each byte 0xE8 as a call, unless it lies in the four bytes after one."""
    code = np.frombuffer(block, np.uint8).copy()
    found = np.flatnonzero(code[:-4] == _CALL)
    is_call = np.ones(len(found), bool)
    for close in np.flatnonzero(np.diff(found) <= 4).tolist():
        if is_call[close]:
            is_call[close + 1 : close + 5] &= found[close + 1 : close + 5] > found[close] + 4
    operands = found[is_call, None] + np.arange(1, 5)
    targets = code[operands].view("<u4") + (found[is_call, None] + position).astype("<u4")
    code[operands] = targets.view(np.uint8)
    return code.tobytes()
