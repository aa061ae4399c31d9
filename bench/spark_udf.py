"""Scores with PySpark and TensorFlow, for bench/spark.py, in the way that Score.java does."""

import itertools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from pyspark.ml.functions import predict_batch_udf
from pyspark.sql import SparkSession
from pyspark.sql.types import ArrayType, FloatType, StringType, StructType

BATCH = 1024  # the transformer's default


def network(path: str) -> Callable[[Any], Any]:
    import tensorflow as tf

    model = tf.saved_model.load(path)
    return lambda x: model.signatures["serving_default"](x=tf.constant(x))["output_0"].numpy()


def tokenizer(path: str) -> Callable[[Any], Any]:
    import tensorflow as tf
    import tensorflow_text  # noqa: F401

    model = tf.saved_model.load(path)

    def predict(text: Any) -> list[dict[str, Any]]:
        """The UDF takes ragged rows only as records that hold vectors of objects."""
        tokens = model(tf.constant(text))
        rows = tokens.flat_values.numpy().tolist()  # its own to_list() is many times slower
        for splits in reversed(tokens.nested_row_splits):
            rows = [rows[start:end] for start, end in itertools.pairwise(splits.numpy().tolist())]
        return [{"y": np.fromiter(row, object, len(row))} for row in rows]

    return predict


def main(model: str, input_name: str, source: str) -> None:
    spark = SparkSession.builder.getOrCreate()
    rows = spark.read.parquet(source)
    if input_name == "text":
        record = StructType().add("y", ArrayType(ArrayType(StringType())))
        udf = predict_batch_udf(lambda: tokenizer(model), return_type=record, batch_size=BATCH)
        y = udf("x")["y"]
    else:
        y = predict_batch_udf(
            lambda: network(model),
            return_type=ArrayType(FloatType()),
            batch_size=BATCH,
            input_tensor_shapes=[[128]],
        )("x")
    for line in sys.stdin:
        start = time.perf_counter()
        rows.select("id", y.alias("y")).write.mode("overwrite").parquet(line.rstrip("\n"))
        print(json.dumps({"seconds": time.perf_counter() - start, "pid": os.getpid()}), flush=True)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
