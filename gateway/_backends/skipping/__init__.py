"""Rewrites a partition so that it does not compute padding, or positions that no output reads."""
