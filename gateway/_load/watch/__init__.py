"""Follows a folder of model versions, by TensorFlow Serving's conventions."""
