"""Runs a command, and turns a GatewayError into a message and an exit code."""

import errno
import os
import sys
from typing import Any

import click

from gateway._cli import progress
from gateway._errors import GatewayError
from gateway._files import room

_WRITE_ERRORS = (errno.EBADF, *room.FULL)


class Commands(click.Group):
    """Runs a command, and reports its failure without a traceback."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        settings = {"help_option_names": ["-h", "--help"]}
        super().__init__(*arguments, context_settings=settings, **options)

    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().main(*arguments, **options)
        except OSError as error:
            if error.errno not in _WRITE_ERRORS:
                raise
            # Python would try the same write again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            sys.exit(
                f"Error: The output cannot be written: {error.strerror}. Make room for it, or send "
                "it elsewhere."
            )

    def invoke(self, ctx: click.Context) -> Any:
        from gateway._sources import transfers

        transfers.progress.set(fetches := progress.Fetches())
        try:
            return super().invoke(ctx)
        except GatewayError as error:
            raise click.ClickException(str(error)) from None
        finally:
            fetches.close()
