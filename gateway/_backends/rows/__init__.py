"""Runs small dense partitions in the core itself, one row at a time."""
