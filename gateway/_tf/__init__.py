"""Stands for the TensorFlow wheel: finds it, opens it, and knows its protos and dtypes."""
