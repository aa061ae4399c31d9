"""One PySpark session in local mode for a module's tests, and ways to fill and read a DataFrame."""

import sys

import pytest
from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.sql import SparkSession

from support.models import model
from support.spark import LOOPBACK, jars


@pytest.fixture(scope="module", name="spark")
def session(tmp_path_factory):
    settings = {
        # This zone's clocks skip an hour, which the tests of timestamps rely on.
        "spark.driver.extraJavaOptions": "-Duser.timezone=America/Los_Angeles",
        "spark.jars": jars(),
        "spark.pyspark.python": sys.executable,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.hadoop.fs.viewfs.mounttable.store.link./models": model(
            "spark/columns"
        ).parent.as_uri(),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (LOOPBACK | {"PYSPARK_PYTHON": sys.executable}).items():
            patch.setenv(name, value)
        started = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    started.sparkContext.setLogLevel("OFF")
    gateway = started.sparkContext._gateway
    yield started
    started.stop()
    gateway.shutdown()
    gateway.proc.stdin.close()
    gateway.proc.wait(60)
    SparkContext._gateway = SparkContext._jvm = None  # so that the next module starts its own


def frame(kind, *values):
    """Returns a DataFrame of one partition, with the values in a column x."""
    rows = [(value,) for value in values]
    schema = ["x"] if kind == "vector" else f"x {kind}"
    return SparkSession.active().createDataFrame(rows, schema).coalesce(1)


def column(data, name="y"):
    return [row[name] for row in data.collect()]


def refusal(action):
    """Returns the message of the GatewayException behind a failure."""
    with pytest.raises(Py4JJavaError) as caught:
        action()
    error = caught.value.java_exception
    while error.getClass().getSimpleName() != "GatewayException":
        error = error.getCause()
        assert error is not None, caught.value
    return error.getMessage()
