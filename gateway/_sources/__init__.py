"""Turns a user's path into a local folder that holds a SavedModel."""
