"""Presents a loaded model to Python: the classes that `gateway` exports, and their values."""
