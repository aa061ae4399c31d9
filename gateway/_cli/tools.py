"""Gathers the commands that `savedmodel.gateway.Gateway` offers from the jars."""

from gateway._cli.commands import inspect, profile, run, tune
from gateway._cli.group import Commands


def main() -> None:
    Commands(commands=[inspect.inspect, profile.profile, run.run, tune.tune])(prog_name="Gateway")
