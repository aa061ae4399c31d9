"""Follows a folder of model versions, by TensorFlow Serving's conventions.

`watcher` polls a `storage` and updates the `states`. `policy` turns those into the next action.
"""
