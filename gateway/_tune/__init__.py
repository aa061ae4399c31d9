"""Tries ways of running a model, and writes a copy that uses the best, for `gateway tune`."""
