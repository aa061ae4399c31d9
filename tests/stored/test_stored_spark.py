"""A Spark stage and a pipeline that a release saved still load, with their params and models."""

import json
import sys

import pytest

from support import spark
from support.paths import TESTS
from support.processes import java_command, run

STORED = TESTS / "stored/0.1.0-84b373e"
WEIGHT = 3
FLAGS = [
    "-XX:TieredStopAtLevel=1",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "-Dspark.master=local[1]",
    "-Dspark.ui.enabled=false",
    f"-Dspark.pyspark.python={sys.executable}",
]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    classes = spark.javac(folder, TESTS / "stored/programs/OpenStages.java")
    jars = [classes, *sum(spark.classpaths(), ())]
    command = java_command("OpenStages", STORED, jar=jars, flags=FLAGS)
    lines = run(*command, cwd=folder, env=spark.LOOPBACK).stdout.splitlines()
    return {name: json.loads(value) for name, value in (line.split("=", 1) for line in lines)}


def test_a_stage_keeps_its_uid_and_tags(seen):
    assert (seen["uid"], seen["tags"]) == ("stored_stage", ["serve"])


@pytest.mark.parametrize(("run", "sizes"), [("stage", (1, 1, 1)), ("vouched", (2, 2, 1))])
def test_a_stage_keeps_its_signature_columns_and_batch_size(seen, run, sizes):
    """The column "size" holds the number of rows in the call, so its rows are not independent."""
    assert [list(row.items()) for row in seen[run]] == [
        [("value", value), ("sum", value + WEIGHT), ("size", size)]
        for value, size in enumerate(sizes, 1)
    ]


def test_a_stage_keeps_its_policy_for_nulls(seen):
    assert seen["null"] == [{"value": None, "sum": None, "size": None}]


def test_a_pipeline_runs_its_stages_in_order(seen):
    assert seen["pipeline"] == [
        {"x": x, "tripled": x * WEIGHT, "ninefold": x * WEIGHT**2} for x in (1, 2)
    ]
