"""Finds the parts of a signature that the engine can run with TensorFlow's answers."""
