"""Starts run.py as an ordinary user."""

import sys
import tempfile
from pathlib import Path

from support import roots
from support.models import model
from support.paths import BUILD, ROOT, TESTS
from support.processes import programs, run

POLICIES = ("side_by_side", "unload_first")


def launch(steps, seed, policy):
    """Returns its report."""
    arguments = steps, seed, policy, programs(), model("serving/scaled"), model("serving/rereading")
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        as_user = roots.ordinary_user(sys.prefix, sys.base_prefix, ROOT, BUILD, home)
        env = {"PYTHONPATH": TESTS, "GATEWAY_CACHE_DIR": None, "HOME": home, "TMPDIR": home}
        done = run(
            *as_user,
            sys.executable,
            "-m",
            "rollouts.run",
            *arguments,
            env=env,
            cwd=home,
            timeout=3600,
        )
        assert list(Path(home).glob("gateway-tmp-*")) == []
    return done.stdout
