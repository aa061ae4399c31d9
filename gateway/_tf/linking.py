"""Binds an op library's symbols to TensorFlow's first, as `import tensorflow` does.

An op library carries its own copies of protobuf and Abseil code. Bound to those, it hashes keys
differently from TensorFlow: tensorflow-text's FastBertNormalize then aborts in half of all runs.
"""

import contextlib
import ctypes
import importlib
import os
import struct

from gateway._tf import machine
from gateway._tf.wheel import Wheel

_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551
_DT_NEEDED, _DT_HASH, _DT_STRTAB, _DT_SYMTAB, _DT_STRSZ, _DT_SYMENT = 1, 4, 5, 6, 10, 11
_DT_RPATH = 15

# These are each processor's number in an ELF header, and the largest page that its kernels use.
_PROCESSORS = {"linux-x86_64": (62, 4 << 10), "linux-aarch64": (183, 64 << 10)}

_may_use_global_scope = True


def leave_global_scope_alone() -> None:
    """Keeps TensorFlow's symbols private from now on.

    That is for a process which is not ours, and whose other native libraries must not bind to
    TensorFlow's zlib or BoringSSL.
    """
    global _may_use_global_scope
    _may_use_global_scope = False


def prepare(wheel: Wheel, library: str) -> str:
    """Arranges for an op library to bind to TensorFlow first, and returns the path to load."""
    if not _may_use_global_scope:
        return _behind_tensorflow(wheel, library)
    _make_global(wheel)
    return library


def _make_global(wheel: Wheel) -> None:
    """Puts TensorFlow in the global scope. A library can then be loaded by its own path, which a
    later `import tensorflow_text` depends on."""
    for module in ("hashlib", "ssl"):  # loaded later, they would bind to TensorFlow's BoringSSL
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    for library in (wheel.framework, wheel.library):
        ctypes.CDLL(str(library), os.RTLD_GLOBAL)


def _library_that_needs(paths: list[bytes], search: bytes = b"") -> bytes:
    """Builds a shared object with no code, only these dependencies and search path."""
    kind, page_size = _PROCESSORS[machine.PLATFORM]
    texts = [(_DT_NEEDED, path) for path in paths] + ([(_DT_RPATH, search)] if search else [])
    header_size, segment_size, symbol_size, entry_size = 64, 56, 24, 16
    dynamic_at = header_size + 3 * segment_size
    dynamic_size = entry_size * (len(texts) + 6)
    hash_at = dynamic_at + dynamic_size
    hash_table = struct.pack("<4I", 1, 1, 0, 0)
    symbols_at = hash_at + len(hash_table)
    names_at = symbols_at + symbol_size
    names, entries = b"\0", []
    for tag, text in texts:
        entries.append((tag, len(names)))
        names += text + b"\0"
    entries += [(_DT_HASH, hash_at), (_DT_SYMTAB, symbols_at), (_DT_SYMENT, symbol_size)]
    entries += [(_DT_STRTAB, names_at), (_DT_STRSZ, len(names)), (0, 0)]
    segments = [
        (_PT_LOAD, 0, names_at + len(names), page_size),
        (_PT_DYNAMIC, dynamic_at, dynamic_size, 8),
        (_PT_GNU_STACK, 0, 0, 16),  # without it, every stack in the process becomes executable
    ]
    shared_object, read_write = 3, 6
    fields = (shared_object, kind, 1, 0, header_size, 0, 0, header_size, segment_size, 3, 0, 0, 0)
    parts = [struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", *fields)]
    parts += [struct.pack("<2I6Q", t, read_write, at, at, at, n, n, a) for t, at, n, a in segments]
    parts += [struct.pack("<2Q", *entry) for entry in entries]
    return b"".join([*parts, hash_table, bytes(symbol_size), names])


def with_neighbours(library: str, dependencies: list[str]) -> bytes:
    """Builds a file to load in place of `library`, from the folder of it and its dependencies.

    It asks for them by the names that the library will, which then finds them already loaded.
    """
    names = [*dependencies, f"$ORIGIN/{library}"]
    return _library_that_needs(list(map(os.fsencode, names)), b"$ORIGIN")


def _behind_tensorflow(wheel: Wheel, library: str) -> str:
    """Returns a path to load in place of `library`, which leaves the global scope alone.

    The dynamic linker searches a library's dependencies in order, so TensorFlow's come first.
    """
    paths = [os.fsencode(path) for path in (wheel.framework, wheel.library, library)]
    # conda's Python has no os.memfd_create. The file is never closed: its path must not be reused.
    close_on_exec = 1
    file = ctypes.CDLL(None).memfd_create(b"gateway-op-library", close_on_exec)
    os.write(file, _library_that_needs(paths))
    return f"/proc/self/fd/{file}"
