"""Generates small models from seeds, and compares the gateway with TensorFlow's Python on them."""
