"""Lets `python -m gateway` stand for the `gateway` command."""

from gateway._cli.main import main

main(prog_name="gateway")
