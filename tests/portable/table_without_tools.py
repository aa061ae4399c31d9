"""Runs the table from Python on a machine that has no compiler, and prints as table.ways does."""

import json
from collections.abc import Iterable
from unittest import mock

import gateway
from table.spec import Case


def runnable(cases: Iterable[Case]) -> list[Case]:
    """Leaves out the cases that need a library of the tests' own, or ydf-tf."""
    return [case for case in cases if not case.libraries and case.module != "forest"]


if __name__ == "__main__":
    with mock.patch("support.op_libraries.op_library"):  # importing the cases would compile them
        from table import cases, ways

    cases.AVAILABLE[:] = runnable(cases.AVAILABLE)
    for line in ways.python():
        print(json.dumps(line))
    print(gateway.stats().handles)
