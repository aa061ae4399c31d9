"""Measures speed and memory, for `make bench`. docs/performance.md describes the method."""
