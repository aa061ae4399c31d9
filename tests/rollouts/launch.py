"""Starts run.py as an ordinary user."""

import sys
import tempfile
from pathlib import Path

from support import roots, stores
from support.models import model
from support.paths import BUILD, ROOT, TESTS
from support.processes import programs, run

POLICIES = ("side_by_side", "unload_first")


def launch(steps, seed, policy, bucket=None):
    """Returns its report."""
    jars = stores.jars("s3", stores.PROVIDERS["s3"]) if bucket else []
    classpath, port = ":".join(map(str, [programs(), *jars])), bucket.port if bucket else 0
    models = model("serving/scaled"), model("serving/rereading")
    arguments = steps, seed, policy, classpath, port, *models
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o777)
        as_user = roots.ordinary_user(sys.prefix, sys.base_prefix, ROOT, BUILD, home)
        env = {"PYTHONPATH": TESTS, "GATEWAY_CACHE_DIR": None, "HOME": home, "TMPDIR": home}
        env |= stores.s3_environment(port) if bucket else {}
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
        assert list(Path(home).rglob(".gateway-scratch-*")) == []
    return done.stdout
