"""Runs seeds in a child process, so that one which crashes is reported like any other."""

import json
import os
import subprocess
import sys

from support.paths import TESTS

_SECONDS_FOR_EACH = 60


def outcomes(suite, seeds):
    """Returns a dict for each seed, as `compare.outcome_of` makes it."""
    found, left = [], list(seeds)
    while left:
        command = [sys.executable, "-P", "-m", "differential.compare", suite, *map(str, left)]
        environment = os.environ | {"PYTHONPATH": str(TESTS), "TF_CPP_MIN_LOG_LEVEL": "2"}
        limit = ["timeout", "--signal=KILL", str(_SECONDS_FOR_EACH * (len(left) + 2))]
        ended = subprocess.run([*limit, *command], capture_output=True, text=True, env=environment)
        lines = [line for line in ended.stdout.splitlines() if line.startswith('{"seed"')]
        found += map(json.loads, lines)
        left = left[len(lines) :]
        if left:
            detail = f"The process ended with {ended.returncode}: {ended.stderr[-2000:]}"
            found.append(
                {"seed": left.pop(0), "verdict": "differs", "traits": [], "detail": detail}
            )
    return found
