"""Runs the loops of recurrent layers in the core, which has a backend compute each step."""
