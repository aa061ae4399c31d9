"""Releases of Spark other than the installed one, which one jar must run on or refuse."""

import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from support import environments, spark, stores
from support.models import model
from support.paths import ROOT
from support.processes import java_command, python, run

HERE = Path(__file__).parent
LOCAL = [HERE / f"{name}_suite.py" for name in ("local", "python", "sql")]
# These tests between them reach each class of Spark's that local mode uses.
LINKING = "bit_for_bit or setting or later_step or shapes or sparse or stream or saved or folder"
LINKING += " or wherever or struct"


def installed(release, scala="default"):
    """Returns the variables that choose a release. PySpark 3.5 comes only with Scala 2.12."""
    folder = environments.pyspark(release)
    home = folder / "pyspark"
    if scala != "default":
        name = f"spark_{scala}-{release}"
        jars = stores.jars(name, [f"org.apache.spark:spark-mllib_{scala}:{release}"])

        def assemble(target):
            shutil.copytree(home, target, ignore=shutil.ignore_patterns("jars"))
            (target / "jars").symlink_to(jars[0].parent)

        home = environments.downloaded(name, assemble)
    return {"PYTHONPATH": folder, "SPARK_HOME": home}


def run_tests(env, folder, *tests):
    command = [sys.executable, "-m", "pytest", "-q", *tests, f"--basetemp={folder}"]
    run(*command, cwd=ROOT, env=env, timeout=2400)


@pytest.mark.timeout(2400)
@pytest.mark.parametrize("tests", [LOCAL, [HERE / "cluster_suite.py"]], ids=["local", "cluster"])
def test_everything_works_on_spark_3_5(tests, tmp_path):
    run_tests(installed("3.5.10"), tmp_path, *tests)


@pytest.mark.parametrize("release", ["3.5.0", "3.5.10 2.13", "4.0.0", "4.1.4", "4.2.1"])
def test_the_jar_works_on_each_other_line(release, tmp_path):
    run_tests(installed(*release.split()), tmp_path, *LOCAL, "-k", LINKING)


SAVES_AND_LOADS = """
    import sys
    from pyspark.ml import PipelineModel
    from pyspark.sql import SparkSession
    spark = SparkSession.builder.getOrCreate()
    for path in sys.argv[3:]:  # with no import of the gateway's
        print(PipelineModel.load(path).transform(spark.range(1, 2)).first().sum)
    from gateway.spark import SavedModelTransformer
    stage = SavedModelTransformer(modelPath=sys.argv[1]).setInputCol("x", "id")
    PipelineModel([stage.setOutputCol("y", "sum")]).save(sys.argv[2])
"""


def test_a_pipeline_that_one_line_has_saved_loads_on_another(tmp_path):
    submit = f"--master local[1] -c spark.ui.enabled=false --jars {spark.jars()} pyspark-shell"
    common = spark.LOOPBACK | {"PYSPARK_SUBMIT_ARGS": submit}

    def on(env, *paths):
        source = model("spark/versions/2")
        return python(SAVES_AND_LOADS, source, *paths, cwd=tmp_path, env=common | env).stdout

    on(installed("3.5.10"), "old")
    assert on({}, "new", "old") == "3.0\n"
    assert on(installed("3.5.10"), "again", "new") == "3.0\n"


@pytest.mark.parametrize(
    ("release", "said"),
    [
        (
            "3.4.4",
            "FAILED_PRECONDITION: gateway-spark needs Spark 3.5 or later, but this is Spark 3.4.4",
        ),
        ("3.10.0", "accepted"),
        ("5.0.0-preview1", "accepted"),
    ],
)
def test_only_a_release_before_3_5_is_refused(release, said, tmp_path):
    """Spark reads its version from a resource, so one that comes first on the classpath wins."""
    with zipfile.ZipFile(tmp_path / "version.jar", "w") as jar:
        jar.writestr("spark-version-info.properties", f"version={release}\n")
    classes = spark.javac(tmp_path, HERE / "FirstUse.java")
    classpath = [classes, tmp_path / "version.jar", *sum(spark.classpaths(), ())]
    lines = run(*java_command("FirstUse", jar=classpath), cwd=tmp_path).stdout.splitlines()
    assert [line.startswith(said) for line in lines] == [True] * 3
