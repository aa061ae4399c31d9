"""Reads TensorFlow Serving's warm-up file, and replays its recorded requests at load."""

FILE = "assets.extra/tf_serving_warmup_requests"
