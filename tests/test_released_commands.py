"""A command line that worked in a release still works."""

import copy
import json

import click
import pytest

from released import RELEASES, assert_kept, commands


def recorded(release):
    return json.loads((release / "commands.json").read_text())


def test_a_release_is_recorded_for_the_checks_to_compare_with():
    assert "0.1.0-84b373e" in [release.name for release in RELEASES]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_the_commands_of_a_release_are_kept(release):
    now = commands.describe(commands.installed())
    assert_kept(release, commands.breaks(recorded(release), now))


def test_a_failure_says_what_broke_and_what_to_do():
    old = recorded(RELEASES[0]) | {"gateway serve": {}}
    with pytest.raises(AssertionError, match=r"(?s)gateway serve was removed\n.*Put back"):
        assert_kept(RELEASES[0], commands.breaks(old, commands.describe(commands.installed())))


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
