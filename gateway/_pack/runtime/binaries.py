"""Edits 64-bit ELF files for a runtime jar, so that packing needs neither strip nor patchelf."""

import io
import mmap
import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from gateway._errors import GatewayError, StatusCode
from gateway._pack.runtime.layer import Content

_ALLOCATED, _WRITABLE = 2, 2
_DT_NEEDED, _DT_STRTAB, _DT_STRSZ, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 1, 5, 10, 14, 15, 29
_DT_VERNEED, _DT_VERNEEDNUM = 0x6FFFFFFE, 0x6FFFFFFF
_C_RUNTIME = re.compile(
    r"(ld-linux[\w-]*|lib(c|m|mvec|dl|rt|pthread|util|gcc_s|stdc\+\+))\.so[.\d]*"
)


def is_c_runtime(library: str) -> bool:
    """Says whether a library of this name is one of the few that a host must have."""
    return _C_RUNTIME.fullmatch(library) is not None


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def glibc_needed(path: Path) -> tuple[int, ...]:
    """Returns the newest release of glibc that the file asks for."""
    with path.open("rb") as file:
        sections = ELFFile(file).iter_sections("SHT_GNU_verneed")
        names = [x.name for each in sections for _, wanted in each.iter_versions() for x in wanted]
    found = (re.fullmatch(r"GLIBC_(\d+)\.(\d+).*", name) for name in names)
    return max((tuple(map(int, each.groups())) for each in found if each), default=())


def _end_of_segments(elf: Any) -> int:
    return int(max(each["p_offset"] + each["p_filesz"] for each in elf.iter_segments()))


def _with_sections(elf: Any, body: memoryview, moved: Mapping[str, dict[str, int]]) -> Content:
    """Ends a body with the headers of the sections that are loaded, for profilers and debuggers."""
    names = elf.get_section(elf["e_shstrndx"]).data()
    names += bytes(-(len(body) + len(names)) % 8)
    headers = []
    for index, section in enumerate(elf.iter_sections()):
        header = section.header.copy()
        header.update(moved.get(section.name, {}))
        if index == elf["e_shstrndx"]:
            header.sh_offset = len(body)
        is_kept = index == elf["e_shstrndx"] or header.sh_flags & _ALLOCATED
        headers.append(elf.structs.Elf_Shdr.build(header) if is_kept else bytes(elf["e_shentsize"]))
    head = elf.header.copy()
    head.e_shoff = len(body) + len(names)
    return [elf.structs.Elf_Ehdr.build(head), body[elf["e_ehsize"] :], names, *headers]


def stripped(path: Path) -> Content:
    """Leaves out what is never loaded: the symbol table and debugging information."""
    with path.open("rb") as file:
        elf, whole = ELFFile(file), memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        if not elf["e_shnum"]:
            return [whole]
        return _with_sections(elf, whole[: _end_of_segments(elf)], {})


def _versioned_names(elf: Any, body: bytearray, tags: dict[int, int]) -> Iterator[int]:
    """Yields where each list of symbol versions names its library."""
    if _DT_VERNEED in tags:
        at = next(elf.address_offsets(tags[_DT_VERNEED]))
        for _ in range(tags[_DT_VERNEEDNUM]):
            yield at + 4
            at += struct.unpack_from("<I", body, at + 12)[0]


def _last_loaded(elf: Any, name: str) -> int:
    """Returns the index of the segment that is last, both in memory and in the file."""
    loads = [
        (index, each)
        for index, each in enumerate(elf.iter_segments())
        if each["p_type"] == "PT_LOAD"
    ]
    index, last = loads[-1]
    if last["p_offset"] + last["p_filesz"] != _end_of_segments(elf) or not elf["e_shnum"]:
        raise GatewayError(
            f"{name} is laid out in a way that cannot be moved. Pack from conda-forge's Python.",
            StatusCode.FAILED_PRECONDITION,
        )
    return index


def relocated(name: str, source: bytes, renamed: Mapping[str, str], search: str) -> Content:
    """Strips a file, renames the libraries that it is or needs, and has it look in `search` alone.

    Its strings have no room for longer ones. So they and its dynamic section are written anew,
    behind its last segment, which grows to hold them.
    """
    elf = ELFFile(io.BytesIO(source))
    segments = [each.header.copy() for each in elf.iter_segments()]
    last = segments[_last_loaded(elf, name)]
    dynamic = next(each for each in segments if each.p_type == "PT_DYNAMIC")
    body = bytearray(source[: _end_of_segments(elf)])
    entries = list(struct.iter_unpack("<2Q", body[dynamic.p_offset :][: dynamic.p_filesz]))
    tags = dict(entries)
    strings = body[next(elf.address_offsets(tags[_DT_STRTAB])) :][: tags[_DT_STRSZ]]

    def added(text: str) -> int:
        at = len(strings)
        strings.extend(text.encode() + b"\0")
        return at

    def new_name(at: int) -> int:
        old = strings[at : strings.index(0, at)].decode()
        return added(renamed[old]) if old in renamed else at

    for at in _versioned_names(elf, body, tags):
        struct.pack_into("<I", body, at, new_name(struct.unpack_from("<I", body, at)[0]))
    kept = [
        (tag, new_name(value) if tag in (_DT_NEEDED, _DT_SONAME) else value)
        for tag, value in entries
        if tag not in (0, _DT_RPATH, _DT_RUNPATH, _DT_STRTAB, _DT_STRSZ)
    ]
    kept.append((_DT_RPATH, added(search)))  # unlike RUNPATH, it comes before LD_LIBRARY_PATH

    def appended(content: bytes | bytearray) -> dict[str, int]:
        body.extend(bytes(-len(body) % 16))
        address = last.p_vaddr + len(body) - last.p_offset
        place = {"sh_addr": address, "sh_offset": len(body), "sh_size": len(content)}
        body.extend(content)
        return place

    body.extend(bytes(last.p_memsz - last.p_filesz))  # its zeroed variables now lie in the file
    texts = appended(strings)
    kept += [(_DT_STRTAB, texts["sh_addr"]), (_DT_STRSZ, len(strings)), (0, 0)]
    table = appended(b"".join(struct.pack("<2Q", *entry) for entry in kept))
    dynamic.p_offset, dynamic.p_vaddr = table["sh_offset"], table["sh_addr"]
    dynamic.p_paddr = dynamic.p_vaddr
    dynamic.p_filesz = dynamic.p_memsz = table["sh_size"]
    last.p_filesz = last.p_memsz = len(body) - last.p_offset
    last.p_flags |= _WRITABLE
    built = b"".join(map(elf.structs.Elf_Phdr.build, segments))
    body[elf["e_phoff"] : elf["e_phoff"] + len(built)] = built
    return _with_sections(elf, memoryview(body), {".dynstr": texts, ".dynamic": table})


def without_prefix(path: Path, prefix: bytes) -> bytes:
    """Takes out the folder that conda wrote into a file's strings, which it padded with zeros."""

    def replaced(found: re.Match[bytes]) -> bytes:
        return found[0].replace(prefix, b"/").ljust(len(found[0]), b"\0")

    content = path.read_bytes()
    return re.sub(re.escape(prefix) + rb"[^\0]*", replaced, content) if prefix else content
