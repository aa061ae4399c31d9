"""A command line that worked in a release still works."""

import copy
import json

import click
import pytest

from released import LAST, assert_kept, commands

RECORDED = json.loads((LAST / "commands.json").read_text())


def test_the_commands_of_the_last_release_are_kept():
    assert_kept(commands.breaks(RECORDED, commands.describe(commands.installed())))


def test_a_break_fails_unless_the_changelog_lists_it():
    old = RECORDED | {"gateway serve": {}}
    found = commands.breaks(old, commands.describe(commands.installed()))
    with pytest.raises(AssertionError, match=r"(?s)gateway serve was removed\n.*Put back"):
        assert_kept(found)
    assert_kept(found, "Use `run`. <!-- breaks: gateway serve was removed -->")


def breaks_of_tune(without, added):
    """Compares `gateway tune` with a copy that lacks one flag and has other parameters."""
    group = commands.installed()
    tune = group.get_command(click.Context(group), "tune")
    changed = copy.copy(tune)
    changed.params = [*(each for each in tune.params if without not in each.opts), *added]
    return commands.breaks(*(commands.describe(each, "tune") for each in (tune, changed)))


def goal(*choices, default="latency", **more):
    return click.Option(["--goal"], type=click.Choice(choices), default=default, **more)


@pytest.mark.parametrize(
    ("without", "added", "line"),
    [
        ("--goal", [], "--goal was removed"),
        ("-o", [click.Option(["--out"], required=True)], "-o was removed"),
        ("--goal", [goal("latency")], "--goal no longer takes throughput"),
        (
            "--goal",
            [goal("latency", "throughput", default="throughput")],
            """--goal changed "default" from 'latency' to 'throughput'""",
        ),
        ("--tag", [click.Option(["--tag"])], "--tag can no longer be repeated"),
        ("--tag", [click.Option(["--tag"], required=True)], "--tag is now required"),
        ("--tag", [click.Option(["--tag"], type=click.Choice("a"))], "--tag now takes only a"),
        (
            "--tag",
            [click.Option(["--tag"], is_flag=True)],
            """--tag changed "takes" from 'text' to 'nothing'""",
        ),
        (
            "--seconds",
            [click.Option(["--seconds"], type=click.FloatRange(0, 60), default=1.0)],
            "--seconds has a stricter max, 60",
        ),
        (None, [click.Option(["--new"], required=True)], "--new is new and required"),
        (None, [click.Argument(["new"])], "argument 4 is new and required"),
        ("more", [], "argument 3 was removed"),
    ],
)
def test_a_change_that_breaks_a_command_line_is_found(without, added, line):
    assert f"tune: {line}" in breaks_of_tune(without, added)


@pytest.mark.parametrize(
    ("without", "added"),
    [
        (None, [click.Option(["--new"]), click.Argument(["last"], required=False)]),
        ("--goal", [goal("latency", "throughput", "memory")]),
        ("-o", [click.Option(["-o", "--out", "--output"], required=True)]),
        ("--seconds", [click.Option(["--seconds"], type=float, default=1.0)]),
    ],
)
def test_an_addition_to_a_command_is_allowed(without, added):
    assert breaks_of_tune(without, added) == []
