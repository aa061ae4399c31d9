"""Gathers the commands into `gateway`."""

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
from gateway._cli.group import Commands


@click.group(
    cls=Commands,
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
)
@click.version_option(package_name="savedmodel-gateway")
def main() -> None:
    """Run a TensorFlow SavedModel from Java or Python, custom ops included."""
