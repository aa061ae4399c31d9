"""Reads the trace of one call, for both languages: its timeline, its totals and its JSON."""
