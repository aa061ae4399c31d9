"""Gathers the commands into `gateway`, and turns a GatewayError into a message and an exit code."""

import errno
import os
import sys
from typing import Any

import click

from gateway._cli.commands import (
    classpath,
    codegen,
    doctor,
    inspect,
    ops,
    profile,
    run,
    runtime,
    sign,
    tune,
)
from gateway._errors import GatewayError

_WRITE_ERRORS = (errno.EBADF, errno.EDQUOT, errno.EFBIG, errno.ENOSPC)


class _Commands(click.Group):
    """Runs a command, and reports its failure without a traceback."""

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
        try:
            return super().invoke(ctx)
        except GatewayError as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=_Commands,
    commands=[
        classpath.classpath,
        codegen.codegen,
        doctor.doctor,
        inspect.inspect,
        ops.ops,
        profile.profile,
        run.run,
        runtime.runtime,
        sign.sign,
        tune.tune,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="savedmodel-gateway")
def main() -> None:
    """Run a TensorFlow SavedModel from Java or Python, custom ops included."""
