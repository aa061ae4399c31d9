"""TensorFlow Serving's warm-up file: recorded requests that are replayed at load."""

FILE = "assets.extra/tf_serving_warmup_requests"
