"""Holds what the JVM that hosts this interpreter has said about where files are."""

from dataclasses import dataclass
from pathlib import Path


@dataclass
class Given:
    """Lists the places. They are set before Java's first request, and are empty under Python."""

    cache: Path | None = None
    cache_is_named: bool = False
    temporary: Path | None = None
    runtime: str = ""
    """This names the runtime that this interpreter was unpacked from. Its users have no pip."""
    op_packs: tuple[Path, ...] = ()
    """A child process takes these jars and folders for the op packs of Java's classpath."""


given = Given()
