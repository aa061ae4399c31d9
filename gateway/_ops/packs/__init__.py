"""Reads op packs, which are jars of op libraries. docs/op-packs.md describes the format."""
