"""python audit.py WHEEL: fails unless the wheel runs wherever its manylinux tag says it does."""

import io
import json
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

_CHECKOUT = Path(__file__).resolve().parents[2]


def _glibc_and_processor(tag: str) -> tuple[tuple[int, int], str] | None:
    found = re.fullmatch(r"manylinux_(\d+)_(\d+)_(\w+)", tag)
    return ((int(found[1]), int(found[2])), found[3]) if found else None


def _against_auditwheel(wheel: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "auditwheel", "show", "--json", str(wheel)]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    named = _glibc_and_processor(wheel.stem.rpartition("-")[2])
    earned = _glibc_and_processor(report["overall_tag"])
    if not named or not earned or earned[0] > named[0] or earned[1] != named[1]:
        yield f"auditwheel allows only the tag {report['overall_tag']}"


def _search_paths(library: ELFFile) -> Iterator[str]:
    for tag in library.get_section_by_name(".dynamic").iter_tags():
        if tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"):
            yield from (tag.rpath if tag["d_tag"] == "DT_RPATH" else tag.runpath).split(":")


def _unbound(library: ELFFile) -> Iterator[str]:
    """Yields the symbols that the linker found in no system library. auditwheel overlooks them."""
    versions = library.get_section_by_name(".gnu.version")
    for number, symbol in enumerate(library.get_section_by_name(".dynsym").iter_symbols()):
        is_needed = symbol["st_shndx"] == "SHN_UNDEF" and symbol["st_info"]["bind"] == "STB_GLOBAL"
        is_bound = versions is not None and isinstance(versions.get_symbol(number)["ndx"], int)
        if is_needed and not is_bound:
            yield symbol.name


def _defined(library: ELFFile) -> Iterator[str]:
    symbols = library.get_section_by_name(".dynsym").iter_symbols()
    return (symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF")


def _in_libraries(wheel: Path) -> Iterator[str]:
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if name.endswith(".so")}
    libraries = {name: ELFFile(io.BytesIO(data)) for name, data in files.items()}
    ours = {symbol for library in libraries.values() for symbol in _defined(library)}
    for name, library in libraries.items():
        if bytes(_CHECKOUT) + b"/native/" in files[name]:
            yield f"{name} holds the path of the checkout"
        for path in _search_paths(library):
            if not path.startswith("$ORIGIN"):
                yield f"{name} looks for libraries in {path!r}"
        for symbol in _unbound(library):
            if symbol not in ours and not symbol.startswith(("Py", "_Py")):
                yield f"{name} needs {symbol}, which is undefined: see old-libstdc++"


if __name__ == "__main__":
    given = Path(sys.argv[1])
    if faults := [*_against_auditwheel(given), *_in_libraries(given)]:
        sys.exit("\n  ".join([f"{given.name} is not portable:", *faults]))
