"""Reads op packs, which are jars of op libraries. docs/formats.md describes the format."""
