"""A Spark Connect client, whose server it starts on loopback."""

import sys

from support import pages
from support.models import model
from support.processes import run
from support.spark import LOOPBACK

SESSION = """
import gateway.spark
from pyspark.sql import SparkSession
settings = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.ui.enabled": "false"}
spark = SparkSession.builder.remote("local[1]").config(map=settings).getOrCreate()
assert type(spark).__module__ == "pyspark.sql.connect.session"
"""
REFUSAL = """
try:
    gateway.spark.SavedModelTransformer()
except gateway.GatewayError as error:
    print(error)
spark.stop()
"""


def test_the_manuals_example_runs_and_the_transformer_points_to_it(tmp_path):
    example = pages.example("spark.md", "python", "predict_batch_udf")
    code = SESSION + example.replace("/models/adder", str(model("spark/versions/2"))) + REFUSAL
    env = LOOPBACK | {"PYSPARK_PYTHON": sys.executable, "SPARK_TESTING": "1"}  # a free port
    answer, said = run(sys.executable, "-c", code, cwd=tmp_path, env=env).stdout.splitlines(True)
    assert answer == pages.promised(example)
    assert "this is Spark Connect. Call gateway.load inside predict_batch_udf" in said
