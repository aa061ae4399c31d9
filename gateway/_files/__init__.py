"""Reads and writes files for every layer above: archives, the cache folder and outputs."""
