"""Answers requests in the JSON of TensorFlow Serving's REST API."""
