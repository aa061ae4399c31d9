"""Writes reports, as lines of text, on a model, on custom ops and on the installation."""
