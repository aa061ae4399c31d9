"""Answers a jar that is looking for a Python to run.

Jars of every release import this name, so it never moves. That lets a jar and a package which do
not belong together say so.
"""

from gateway._java.environment import report

__all__ = ["report"]
