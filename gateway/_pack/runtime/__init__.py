"""Packs this installation into a jar that needs no Python. docs/deploy.md describes the format."""
