"""Writes a pack. The same files give the same bytes, whenever and wherever they are packed."""

import hashlib
import re
import shutil
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from gateway._errors import GatewayError
from gateway._ops.packs import manifest
from gateway._ops.packs.manifest import File, Manifest
from gateway._pack.contents import Contents
from gateway._tf import machine, wheel

GROUP = "savedmodel.gateway"
_PART = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,99}"


@dataclass(frozen=True)
class Coordinates:
    """Names a pack in a Maven repository."""

    group: str
    artifact: str
    version: str

    @staticmethod
    def parse(text: str) -> "Coordinates":
        if not re.fullmatch(":".join([_PART] * 3), text):
            raise GatewayError(
                f'"{text}" is not a set of Maven coordinates. Give GROUP:ARTIFACT:VERSION, each of '
                "letters, digits, dots, dashes and underscores, such as com.example:my-ops:1.0."
            )
        return Coordinates(*text.split(":"))

    @staticmethod
    def default(name: str, version: str) -> "Coordinates":
        words = re.findall(r"[a-z0-9]+", name.lower())
        artifact = "-".join(["gateway-ops", *words])[:100]
        return Coordinates(GROUP, artifact, re.sub(r"[^A-Za-z0-9_.+-]", "-", version))

    def __str__(self) -> str:
        return f"{self.group}:{self.artifact}:{self.version}"


def _describe(path: Path) -> File:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return File(path.stat().st_size, digest)


def _pom(name: Coordinates, contents: Contents) -> bytes:
    sources = ", ".join(dict.fromkeys(library.source for library in contents.libraries))
    about = (
        f"Op libraries from {sources}, for TensorFlow {wheel.find().version} on "
        f"{machine.PLATFORM}. Their licences are in the jar."
    )
    project = ElementTree.Element("project", xmlns="http://maven.apache.org/POM/4.0.0")
    for tag, text in {
        "modelVersion": "4.0.0",
        "groupId": name.group,
        "artifactId": name.artifact,
        "version": name.version,
        "description": "".join(c if c.isprintable() else "?" for c in about),  # as XML demands
    }.items():
        ElementTree.SubElement(project, tag).text = text
    ElementTree.indent(project)
    return bytes(ElementTree.tostring(project, "UTF-8", xml_declaration=True)) + b"\n"


def entries(
    contents: Contents, name: Coordinates, proven_with: str = ""
) -> dict[str, bytes | Path]:
    """Lists a pack's own entries, which another jar may hold beside others."""
    files = {path: _describe(source) for path, source in contents.files.items()}
    version = wheel.find().version
    described = Manifest(
        str(name), version, machine.PLATFORM, contents.libraries, files, proven_with
    )
    content = described.encode()
    folder = f"{manifest.ROOT}{name.artifact}-{hashlib.sha256(content).hexdigest()[:16]}/"
    return {
        manifest.MARKER: b"The folders beside this file are op packs for savedmodel-gateway.\n",
        folder + manifest.FILE_NAME: content,
        **{folder + path: source for path, source in contents.files.items()},
    }


def entry(path: str, compression: int = zipfile.ZIP_DEFLATED) -> zipfile.ZipInfo:
    """Describes an entry, with nothing of the time or the machine that it is written on."""
    made = zipfile.ZipInfo(path, (1980, 2, 1, 0, 0, 0))
    made.compress_type = compression
    made.external_attr = 0o100644 << 16
    return made


def add(jar: zipfile.ZipFile, files: Mapping[str, bytes | Path]) -> None:
    for path, source in files.items():
        described = entry(path)
        if isinstance(source, bytes):
            jar.writestr(described, source)
            continue
        described.file_size = source.stat().st_size  # decides on Zip64
        with source.open("rb") as file, jar.open(described, "w") as packed:
            shutil.copyfileobj(file, packed, 1 << 20)


def write(contents: Contents, name: Coordinates, output: IO[bytes]) -> None:
    maven = f"META-INF/maven/{name.group}/{name.artifact}/"
    properties = f"artifactId={name.artifact}\ngroupId={name.group}\nversion={name.version}\n"
    about = {
        "META-INF/MANIFEST.MF": b"Manifest-Version: 1.0\r\n\r\n",
        f"{maven}pom.properties": properties.encode(),
        f"{maven}pom.xml": _pom(name, contents),
    }
    with zipfile.ZipFile(output, "w") as jar:
        add(jar, about | entries(contents, name))
