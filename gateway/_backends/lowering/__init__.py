"""Rewrites the composite ops of a flat graph as plain ops that a backend can run.

Stored settings name the tensors that are made here, so those names must never change.
"""
