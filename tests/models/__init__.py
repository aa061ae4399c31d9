"""The models under test. Only support.models imports these modules, in a child process."""

import tensorflow as tf


def function(body, *specs):
    return tf.function(body, input_signature=specs, autograph=False)


def giving_y(body, *specs):
    return function(lambda x: {"y": body(x)}, *specs)


def save(path, signatures, **tracked):
    """`signatures` is one function, or a dict of them."""
    root = tf.Module()
    for name, value in tracked.items():
        setattr(root, name, value)
    root.functions = signatures
    tf.saved_model.save(root, str(path), signatures=signatures)
