"""Reads what can be told about a shared library without running it."""

import mmap
import os
import re
import struct

_DEFINES_AN_OP = re.compile(rb"[^\0]*?(OpDefBuilder|TF_RegisterOpDefinition)")
# The wheel's _xla_ops.so repeats ops that are built in.
_TENSORFLOW_ITSELF = re.compile(r"libtensorflow_(cc|framework)\.so|.*pywrap_tensorflow|_xla_ops")


def may_register_ops(path: str) -> bool:
    """Says whether the library imports what defines an op."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    if _TENSORFLOW_ITSELF.match(os.path.basename(path)):
        return False
    try:
        with open(path, "rb") as file:
            elf = ELFFile(file)
            names, symbols = (elf.get_section_by_name(name) for name in (".dynstr", ".dynsym"))
            if not (names and symbols and elf.elfclass == 64):
                return False
            text, table = names.data(), symbols.data()
        # pyelftools would take seconds over the symbols of a large library.
        imported = (at for at, section in struct.iter_unpack("<I2xH16x", table) if section == 0)
        return any(_DEFINES_AN_OP.match(text, at) for at in imported)
    except (ELFError, OSError, ValueError, struct.error):
        return False


def needed(path: str) -> list[str]:
    """Returns the names of the libraries that it links to."""
    from elftools.elf.elffile import ELFFile

    with open(path, "rb") as file:
        segments = ELFFile(file).iter_segments("PT_DYNAMIC")
        return [tag.needed for segment in segments for tag in segment.iter_tags("DT_NEEDED")]


def search(path: str, pattern: bytes) -> str | None:
    """Returns the first match in the file."""
    if os.path.getsize(path) == 0:
        return None
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = re.search(pattern, data)
        return found[0].decode() if found else None


def mentions(path: str, op: str) -> bool:
    """Guesses whether a library that cannot be loaded provides an op."""
    return search(path, re.escape(op.encode())) is not None
