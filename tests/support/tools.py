"""Handles a tool that a test needs and the machine lacks."""

import os

import pytest


def missing(what):
    """Skips the test, except in CI, where a skipped test would go unnoticed."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)
