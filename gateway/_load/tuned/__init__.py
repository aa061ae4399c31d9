"""Follows what `gateway tune` has chosen for a model, once the model itself has loaded.

The model's own nodes are never changed. Each tuned signature gets a copy of them, with its
variables frozen or its partitions on a backend, and calls fetch from that copy.
"""
