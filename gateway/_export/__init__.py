"""Gets models out of TensorFlow's Python. It is the only package that imports `tensorflow`."""
