"""Defines `gateway classpath`."""

import click

from gateway._java import environment


@click.command()
def classpath() -> None:
    """Print the path of the core jar."""
    click.echo(environment.core_jar())
