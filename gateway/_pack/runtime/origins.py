"""Finds the version and the licence of a library that came with conda or with the system."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gateway._pack import contents


@dataclass(frozen=True)
class Origin:
    """Names the package that a file belongs to."""

    name: str
    version: str
    licenses: list[Path]


def _in_conda(library: Path) -> Origin | None:
    prefix = Path(sys.base_prefix).resolve()
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        if any(prefix / name == library for name in package.get("files", ())):
            texts = Path(package.get("extracted_package_dir", prefix), "info/licenses").rglob("*")
            return Origin(package["name"], package["version"], sorted(filter(Path.is_file, texts)))
    return None


def _asked(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return "" if done.returncode else done.stdout


def _in_debian(library: Path) -> Origin | None:
    # dpkg may know it by another folder, since /lib is a link to /usr/lib.
    package = _asked("dpkg-query", "--search", f"*/{library.parent.name}/{library.name}")
    if not package:
        return None
    full_name = package.partition(": ")[0]
    name = full_name.partition(":")[0]
    version = _asked("dpkg-query", "--show", "--showformat=${Version}", full_name)
    return Origin(
        name, version, contents.license_texts([Path("/usr/share/doc", name, "copyright")])
    )


def of(library: Path) -> Origin:
    """Takes a real path. Where no package is known, its name has what there is of its version."""
    name, _, version = library.name.partition(".so.")
    return _in_conda(library) or _in_debian(library) or Origin(name, version, [])
