"""The manual's example, in local mode. `make test-spark` runs the rest, from tests/spark."""

import sys

from support import pages, spark
from support.models import model
from support.processes import java_command, run

FLAGS = [
    "-XX:TieredStopAtLevel=1",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "-Dspark.master=local[2]",
    "-Dspark.ui.enabled=false",
    f"-Dspark.pyspark.python={sys.executable}",
]


def test_the_manuals_example_tokenizes_a_column(tmp_path):
    (tmp_path / "Tokenize.java").write_text(pages.example("spark.md", "java"))
    jars = [spark.javac(tmp_path, tmp_path / "Tokenize.java"), *sum(spark.classpaths(), ())]
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    flags = [*FLAGS, f"-Djava.io.tmpdir={temporary}"]
    command = java_command("Tokenize", model("text/tokenizer"), jar=jars, flags=flags)
    done = run(*command, cwd=tmp_path, env=spark.LOOPBACK | {"TMPDIR": temporary})
    assert done.stdout.strip() == pages.example("spark.md", "text").strip()
    assert list(temporary.glob("gateway*")) == []
