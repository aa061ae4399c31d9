"""The two x86-64 wheels pass the tests that reach all their native code, on each Python."""

import pytest

from portable import parts
from support.paths import TESTS
from support.processes import run

QUICK = ["table/test_table.py", "loading/test_quiet.py"]
ALL = [*QUICK, "hosts/test_exit.py", "api/test_async.py"]


@pytest.mark.parametrize(
    ("version", "tensorflow", "files"),
    [
        ("3.11.17", "2.21", QUICK),
        ("3.12.15", "2.21", ALL),
        ("3.13.16", "2.21", ALL),
        ("3.14.8", "2.22", ALL),
    ],
    ids=["3.11", "3.12", "3.13", "3.14"],
)
def test_the_wheel_passes(version: str, tensorflow: str, files: list[str]) -> None:
    python = parts.python(version, tensorflow)
    build = python.parents[1] / "build"
    build.mkdir(exist_ok=True)
    command = [python, "-m", "pytest", "-q", *(TESTS / name for name in files), "-k", "not forest"]
    # In the checkout, `python -c` would import its sources in place of the wheel.
    print(run(*command, env={"GATEWAY_TEST_BUILD": build}, cwd=build, timeout=parts.LONG).stdout)
