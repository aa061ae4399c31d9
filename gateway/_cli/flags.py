"""Defines the flags that several commands have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

PACK_OPTION = click.option(
    "--op-pack",
    "op_packs",
    multiple=True,
    metavar="JAR",
    help="An op pack to take ops from. May be repeated.",
)
LIBRARY_FILE_OPTION = click.option(
    "--library", "libraries", multiple=True, metavar="FILE", help="An op library. May be repeated."
)
LICENSE_OPTION = click.option(
    "--license",
    "licenses",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="A licence text to add. May be repeated.",
)
JAR_OPTION = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The jar to write.",
)
TAG_OPTION = click.option(
    "--tag", "tags", multiple=True, metavar="TAG", help="A tag of the meta graph. May be repeated."
)
REQUIRE_TUNED_OPTION = click.option(
    "--require-tuned", is_flag=True, help="Fail if the model cannot run as it was tuned."
)


def load_options(command: _Command) -> _Command:
    """Adds the flags that become the fields of `gateway._load.options.Options`."""
    for option in (
        click.option(
            "--allow-model-libraries",
            is_flag=True,
            help="Run op libraries that lie in the model's folder.",
        ),
        PACK_OPTION,
        click.option(
            "--library",
            "libraries",
            multiple=True,
            metavar="FILE",
            help="An op library to load first. May be repeated.",
        ),
        TAG_OPTION,
    ):
        command = option(command)
    return command
