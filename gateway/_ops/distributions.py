"""Lists the installed distributions, and the shared libraries in each."""

import csv
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

_SHARED_LIBRARY = re.compile(r"\.so(\.\d+)*$")


@dataclass(frozen=True)
class Distribution:
    """Stands for one package that pip has installed."""

    info: Path
    """This is its .dist-info folder."""

    @property
    def name(self) -> str:
        return self.info.stem.partition("-")[0].lower().replace("_", "-")

    @property
    def version(self) -> str:
        return self.info.stem.partition("-")[2]

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    def _text(self, file: str) -> str:
        path = self.info / file
        return path.read_text("utf-8", "surrogateescape") if path.is_file() else ""

    def files(self) -> list[str]:
        """Lists its files as `import` spells them, since TensorFlow caches a library by that."""
        rows = csv.reader(self._text("RECORD").splitlines())
        return [os.path.join(self.info.parent, row[0]) for row in rows if row]

    def is_editable(self) -> bool:
        origin = json.loads(self._text("direct_url.json") or "{}")
        return bool(origin.get("dir_info", {}).get("editable"))

    def libraries(self) -> list[str]:
        files = self.files()
        found = [path for path in files if _SHARED_LIBRARY.search(path)]
        if self.is_editable():
            found += [path for folder in self._sources(files) for path in libraries_under(folder)]
        return found

    def _sources(self, files: Iterable[str]) -> Iterator[Path]:
        """Yields the packages of an editable install, which its RECORD does not list."""
        from importlib.util import find_spec

        for path in files:
            if path.endswith(".pth") and os.path.isfile(path):
                for line in os.fsdecode(Path(path).read_bytes()).splitlines():
                    if os.path.isabs(line):
                        yield from (init.parent for init in Path(line).glob("*/__init__.py"))
        for name in filter(str.isidentifier, self._text("top_level.txt").split()):
            if spec := find_spec(name):
                yield from map(Path, spec.submodule_search_locations or ())

    def tensorflow_release(self) -> str | None:
        """Returns the release that its metadata asks for, such as "2.18"."""
        found = re.search(
            r"^Requires-Dist: tensorflow(?:[-_]cpu)?\b(?![-_])[^;\n]*?[>=~]= ?(\d+\.\d+)",
            self._text("METADATA"),
            re.MULTILINE,
        )
        return found[1] if found else None


def libraries_under(folder: Path) -> list[str]:
    return sorted(
        os.path.join(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if _SHARED_LIBRARY.search(name)
    )


def _in_folder(folder: Path) -> list[Distribution]:
    return [Distribution(info) for info in sorted(folder.glob("*.dist-info"))]


def installed(outside: Path | None = None) -> list[Distribution]:
    """Lists the distributions, in the order of sys.path.

    One that only seems installed, because the working folder lies in `outside`, is left out.
    """
    found: dict[str, Distribution] = {}
    excluded = outside.resolve() if outside else None
    for entry in sys.path:
        folder = Path(os.path.abspath(entry))
        real = folder.resolve()
        is_environment = real.is_relative_to(Path(sys.prefix).resolve())
        if excluded and real.is_relative_to(excluded) and not is_environment:
            continue
        for distribution in _in_folder(folder):
            found.setdefault(distribution.name, distribution)
    return list(found.values())


def owner_of(library: str) -> Distribution | None:
    """Returns the distribution that a file belongs to, in any environment."""
    for folder in Path(library).parents:
        for distribution in _in_folder(folder):
            if library in distribution.files():
                return distribution
    return None
