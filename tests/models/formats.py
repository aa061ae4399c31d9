"""Models for TensorFlow Serving's JSON, and for Java classes near the JVM's limits."""

import tensorflow as tf

v1 = tf.compat.v1
CLASSIFY, REGRESS = v1.saved_model.CLASSIFY_METHOD_NAME, v1.saved_model.REGRESS_METHOD_NAME


def _signature(inputs, outputs, method=v1.saved_model.PREDICT_METHOD_NAME):
    sides = (
        {name: v1.saved_model.build_tensor_info(tensor) for name, tensor in side.items()}
        for side in (inputs, outputs)
    )
    return v1.saved_model.build_signature_def(*sides, method)


def _save(path, make_signatures):
    with tf.Graph().as_default(), v1.Session() as session:
        builder = v1.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(session, ["serve"], make_signatures())
        builder.save()


def export_predict(path):
    """Its inputs are named like the keys of JSON's special values, or its rows are not theirs."""

    def signatures():
        a, b = (v1.placeholder(tf.float32, [None]) for _ in range(2))
        return {
            "parts": _signature({"real": a, "imag": b}, {"y": a - b}),
            "b64": _signature({"b64": a}, {"y": a * 2}),
            "top": _signature({"x": a}, {"y": tf.math.top_k(a, 2).values}),
            "positive": _signature({"x": a}, {"y": a[a > 0], "z": -a[a > 0]}),
            "uneven": _signature({"x": a}, {"y": -a, "z": a[:1]}),
        }

    _save(path, signatures)


def export_examples(path):
    """It computes y = x / 2 + 2 + count + the length of b64, from tf.Example features."""

    def signatures():
        given = {"inputs": v1.placeholder(tf.string, [None])}
        features = {
            "x": tf.io.FixedLenFeature([], tf.float32, 0.0),
            "count": tf.io.FixedLenFeature([], tf.int64, 0),
            "b64": tf.io.FixedLenFeature([], tf.string, ""),
        }
        found = tf.io.parse_example(given["inputs"], features)
        length = tf.cast(tf.strings.length(found["b64"]), tf.float32)
        y = found["x"] / 2 + 2 + tf.cast(found["count"], tf.float32) + length
        scores = {"scores": tf.stack([y, -y], 1)}
        classes = {"classes": tf.tile([["up", "down"]], [tf.size(y), 1])}
        return {
            "serving_default": _signature(given, {"outputs": y}, REGRESS),
            "column": _signature(given, {"outputs": y[:, None]}, REGRESS),
            "classify": _signature(given, scores | classes, CLASSIFY),
            "scores": _signature(given, scores, CLASSIFY),
            "classes": _signature(given, classes, CLASSIFY),
            # TensorFlow 2 writes the predict method's name on every signature.
            "unmarked_regress": _signature(given, {"outputs": y}),
            "unmarked_classify": _signature(given, scores | {"other": y}),
            "predict": _signature(given, {"y": y}),
            "matrix": _signature(given, {"outputs": scores["scores"]}, REGRESS),
            "vector": _signature(given, {"scores": y}, CLASSIFY),
            "numbered": _signature(given, {"classes": scores["scores"]}, CLASSIFY),
            "unequal": _signature(given, classes | {"scores": y[:, None]}, CLASSIFY),
        }

    _save(path, signatures)


def export_widest(path):
    """Output i is input i, negated. There are too many of each for one Java method to list."""

    def signatures():
        inputs = {f"in_{i}": v1.placeholder(tf.int64, [None]) for i in range(3000)}
        negated = tf.unstack(-tf.stack(list(inputs.values())))
        outputs = {f"out_{i}": y for i, y in enumerate(negated)}
        inputs["extra"] = v1.placeholder_with_default(7, [])
        outputs["extra"] = inputs["extra"] * 2
        inputs["few"] = v1.sparse_placeholder(tf.float32)
        outputs["few"] = tf.sparse.transpose(inputs["few"], [1, 0])
        return {"serving_default": _signature(inputs, outputs)}

    _save(path, signatures)


def export_many(path):
    """Signature i adds i. The shapes of "deep" are too long for one Java method to list."""

    def signatures():
        x = v1.placeholder(tf.int32, [])
        found = {f"add_{i}": _signature({f"x_{i}": x}, {f"y_{i}": x + i}) for i in range(60)}
        deep = {f"x_{i}": v1.placeholder(tf.string, [None] * 200) for i in range(50)}
        return found | {"deep": _signature(deep, {"y": tf.size(deep["x_0"])})}

    _save(path, signatures)
