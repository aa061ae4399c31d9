"""Finds a SavedModel from a path, and parses it. Nothing here opens a session."""
