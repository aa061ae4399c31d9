"""Defines `gateway doctor`."""

import sys

import click


@click.command()
def doctor() -> None:
    """Show what was found, and how to fix what is wrong."""
    from gateway._inspect import installation

    sys.exit(0 if installation.report(click.echo) else 1)
