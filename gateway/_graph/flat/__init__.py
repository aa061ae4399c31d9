"""Inlines a signature's functions into one flat graph, which can be cut and copied."""
