"""Handles TensorFlow Serving's warm-up file, whose recorded requests are replayed at load."""

FILE = "assets.extra/tf_serving_warmup_requests"
