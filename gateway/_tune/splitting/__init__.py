"""Finds the partitions of a signature that a backend can run with TensorFlow's answers."""
