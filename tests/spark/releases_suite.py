"""Releases of Spark other than the installed one: those that work, and those that are refused."""

import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from support import environments, pages, spark
from support.models import model
from support.paths import ROOT
from support.processes import java_command, run

HERE = Path(__file__).parent
# These tests of local_suite.py between them reach all of Spark's internals that local mode uses.
INTERNALS = "through or later_step or every_type or shapes or sparse or stream or saved or share"


def downloaded(release):
    """Returns a folder that holds the pyspark package of a release, with its jars."""

    def fetch(folder):
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
        run(*pip, "--target", folder, f"pyspark=={release}", timeout=900)
        # The test models are exported again whenever the list of distributions changes.
        shutil.rmtree(folder / f"pyspark-{release}.dist-info")

    return environments.downloaded(f"pyspark-{release}", fetch)


def first_use(folder, *jars):
    classpath = [spark.javac(folder, HERE / "FirstUse.java"), *spark.classpaths().ours, *jars]
    return run(*java_command("FirstUse", jar=classpath), cwd=folder).stdout.splitlines()


def assert_refused(lines, found):
    assert len(lines) == 4
    for line in lines:
        assert line.startswith("FAILED_PRECONDITION: ")
        assert "needs Spark 4.0.1 to 4.3" in line
        assert found in line


@pytest.mark.parametrize("release", ["4.0.1", "4.1.4", "4.2.1"])
def test_an_earlier_line_of_spark_4_works(release, tmp_path):
    folder = downloaded(release)
    env = {"PYTHONPATH": folder, "SPARK_HOME": folder / "pyspark"}
    tests = [HERE / "local_suite.py", "-k", INTERNALS, f"--basetemp={tmp_path}"]
    run(sys.executable, "-m", "pytest", "-q", *tests, cwd=ROOT, env=env, timeout=1200)


def test_spark_3_is_refused_however_a_transformer_is_made(tmp_path):
    lines = first_use(tmp_path, downloaded("3.5.10") / "pyspark/jars/*")
    assert_refused(lines, "Spark 3.5.10 with Scala 2.12.")


def test_the_manuals_example_on_spark_3_says_which_releases_work(tmp_path):
    home = downloaded("3.5.10") / "pyspark"
    (tmp_path / "Tokenize.java").write_text(pages.example("spark.md", "java"))
    classes = spark.javac(tmp_path / "classes", tmp_path / "Tokenize.java")
    run("jar", "cf", tmp_path / "app.jar", "-C", classes, ".")
    options = ["--master", "local[1]", "--conf", "spark.ui.enabled=false", "--jars", spark.jars()]
    program = ["--class", "Tokenize", "app.jar", model("text/tokenizer")]
    env = spark.LOOPBACK | {"SPARK_HOME": home, "GATEWAY_PYTHON": sys.executable}
    done = run(home / "bin/spark-submit", *options, *program, cwd=tmp_path, env=env, check=False)
    assert done.returncode == 1
    (thrown,) = (line for line in done.stderr.splitlines() if line.startswith("Exception in"))
    assert "GatewayException: gateway-spark needs Spark 4.0.1 to 4.3" in thrown


@pytest.mark.parametrize("release", ["4.0.0", "4.4.0", "4.10.1", "5.0.0-preview1"])
def test_a_release_outside_the_range_is_refused(release, tmp_path):
    """Spark reads its version from a resource, so one that comes first on the classpath wins."""
    with zipfile.ZipFile(tmp_path / "version.jar", "w") as jar:
        jar.writestr("spark-version-info.properties", f"version={release}\n")
    lines = first_use(tmp_path, tmp_path / "version.jar", *spark.classpaths().spark)
    assert_refused(lines, f"Spark {release} with Scala 2.13.")
