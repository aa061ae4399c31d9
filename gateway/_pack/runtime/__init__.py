"""Packs this installation into a jar that needs no Python. docs/formats.md has the format."""
