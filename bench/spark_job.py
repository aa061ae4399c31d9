"""Scores with PySpark, by the transformer or by a UDF, for bench/spark.py."""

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


def embedder(path: str, group: int) -> Callable[[Any], Any]:
    """Sorts a batch by length, and runs it in groups of so many rows. Each task has one thread."""
    import huggingface_hub
    import onnxruntime
    import tokenizers

    file = huggingface_hub.hf_hub_download(
        "sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json"
    )
    splitter = tokenizers.Tokenizer.from_file(file)
    splitter.no_padding()
    splitter.no_truncation()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def predict(texts: Any) -> Any:
        rows = [each.ids for each in splitter.encode_batch(texts.tolist())]
        order, means = np.argsort(list(map(len, rows))), np.empty((len(rows), 384), np.float32)
        for chosen in np.split(order, range(group, len(order), group)):
            ids = np.array(list(itertools.zip_longest(*(rows[x] for x in chosen), fillvalue=0))).T
            mask = np.minimum(ids, 1)
            given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
            (vectors,) = session.run(None, given)
            means[chosen] = (
                np.einsum("rpw,rp->rw", vectors, np.float32(mask)) / mask.sum(1)[:, None]
            )
        return means

    return predict


def udf(model: str, input_name: str) -> Any:
    if input_name in ("udf", "sorted"):
        return predict_batch_udf(
            lambda: embedder(model, 32),
            return_type=ArrayType(FloatType()),
            batch_size=BATCH if input_name == "sorted" else 32,
        )("x")
    if input_name == "text":
        record = StructType().add("y", ArrayType(ArrayType(StringType())))
        tokens = predict_batch_udf(lambda: tokenizer(model), return_type=record, batch_size=BATCH)
        return tokens("x")["y"]
    return predict_batch_udf(
        lambda: network(model),
        return_type=ArrayType(FloatType()),
        batch_size=BATCH,
        input_tensor_shapes=[[128]],
    )("x")


def main(side: str, model: str, input_name: str, output_name: str, source: str) -> None:
    spark = SparkSession.builder.getOrCreate()
    rows = spark.read.parquet(source)
    if side == "gateway":
        from gateway.spark import SavedModelTransformer

        stage = SavedModelTransformer(modelPath=model).setInputCol(input_name, "x")
        scored = stage.setOutputCol(output_name, "y").transform(rows)
    else:
        scored = rows.withColumn("y", udf(model, input_name))
    for line in sys.stdin:
        start = time.perf_counter()
        scored.select("id", "y").write.mode("overwrite").parquet(line.rstrip("\n"))
        print(json.dumps({"seconds": time.perf_counter() - start, "pid": os.getpid()}), flush=True)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
