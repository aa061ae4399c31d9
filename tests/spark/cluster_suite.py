"""Applications that spark-submit starts, on a standalone master with two executors on loopback."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest

from support import environments, packs, pages, roots, runtimes, spark
from support.models import model
from support.processes import environment, python, run

HOME = Path(pyspark.__file__).resolve().parent
ROWS = 4000
ENV = spark.LOOPBACK | {
    "SPARK_HOME": HOME,
    "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    "PYSPARK_PYTHON": None,
    "PYSPARK_DRIVER_PYTHON": None,
}
ORACLE = """
    import json, sys
    import numpy as np, pyarrow.parquet as pq, tensorflow as tf, tensorflow_text
    rows = pq.read_table(sys.argv[1]).to_pydict()
    tokenizer, network = map(tf.saved_model.load, sys.argv[2:])
    tokens = tokenizer(tf.constant(rows["text"])).to_list()
    y = network.signatures["serving_default"](x=tf.constant(rows["x"]))["y"]
    print(json.dumps({"tokens": tokens, "y": y.numpy().tolist()}, default=bytes.decode))
"""


@contextlib.contextmanager
def started(log, *command):
    """Runs a command in a process group of its own, which ends with the block."""
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            env=environment(**ENV, TMPDIR=log.parent, SPARK_LOCAL_DIRS=log.parent),
            cwd=log.parent,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition, process, log):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None, log.read_text()[-5000:]
        assert time.monotonic() < deadline, log.read_text()[-5000:]
        time.sleep(0.2)


@contextlib.contextmanager
def cluster(folder, enter):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"spark://127.0.0.1:{port}", folder / "master.log"
    daemon, deploy = HOME / "bin/spark-class", "org.apache.spark.deploy"
    local = ["--host", "127.0.0.1", "--webui-port", 0]
    size = ["--cores", 2, "--memory", "2g", "--work-dir", folder / "work"]
    with started(log, daemon, f"{deploy}.master.Master", *local, "--port", port) as master:
        wait_for(lambda: "ALIVE" in log.read_text(), master, log)
        command = [*enter, daemon, f"{deploy}.worker.Worker", *local, *size, url]
        with started(folder / "worker.log", *command) as worker:
            yield url, psutil.Process(worker.pid)


def packed_environment(folder):
    """Archives a Python without tensorflow-text. JPype is copied in; large packages are links."""
    lacks = (*packs.WITH_OPS, "jpype", "_jpype")
    site = environments.site_of(environments.linked(folder / "unpacked", without=lacks))
    shutil.copytree(environments.SITE / "jpype", site / "jpype")
    for library in environments.SITE.glob("_jpype*.so"):
        shutil.copy(library, site)
    archive = shutil.make_archive(folder / "environment", "gztar", folder / "unpacked")
    shutil.rmtree(folder / "unpacked")
    return archive


def write_rows(folder):
    random = np.random.default_rng(0)
    words = ["a", "B", "c,", "d", "é", "模型", "other"]
    rows = {
        "id": range(ROWS),
        "text": [" ".join(random.choice(words, i % 7)) for i in range(ROWS)],
        "x": list(random.standard_normal((ROWS, 8), np.float32)),
    }
    folder.mkdir()
    pq.write_table(pa.table(rows), folder / "rows.parquet")


def read(folder):
    return pq.read_table(folder).sort_by("id").to_pydict()


@pytest.fixture(scope="module", params=["runtime jar", "packed environment"])
def job(tmp_path_factory, request):
    """Runs ClusterJob.java once, and kills an executor on the way."""
    folder = tmp_path_factory.mktemp("cluster")
    write_rows(folder / "rows")
    (folder / "waiting").mkdir()
    for name in ("text/tokenizer", "spark/network", "spark/versions"):
        shutil.copytree(model(name), folder / "models" / Path(name).name)
    classes = spark.javac(folder / "classes", Path(__file__).with_name("ClusterJob.java"))
    run("jar", "cf", folder / "job.jar", "-C", classes, ".")
    options = {"--class": "ClusterJob", "--executor-cores": 1}
    settings, enter = ["spark.ui.enabled=false"], []
    if has_jar := request.param == "runtime jar":
        options["--jars"] = spark.jars(runtimes.packed() / "runtime.jar")
        # Clusters name a Python for PySpark, whether or not a job needs one.
        settings.append("spark.pyspark.python=python3")
        enter = [*roots.without_python(HOME), "env", f"GATEWAY_CACHE_DIR={folder}/work/cache"]
        assert run(*enter, "sh", "-c", "python3 -V || python -V", check=False).returncode != 0
    else:
        options["--jars"] = spark.jars(packs.tokenizer_pack())
        options["--archives"] = f"{packed_environment(folder)}#environment"
        settings.append("spark.pyspark.python=./environment/bin/python")
    arguments = [
        part for pair in [*options.items(), *(("--conf", s) for s in settings)] for part in pair
    ]
    log = folder / "driver.log"
    with cluster(folder, enter) as (url, worker):
        submit = [
            HOME / "bin/spark-submit",
            "--master",
            url,
            *arguments,
            folder / "job.jar",
            folder,
        ]
        with started(log, *submit) as driver:
            wait_for(lambda: len(os.listdir(folder / "waiting")) == 2, driver, log)
            executors = [p for p in worker.children(True) if (folder / f"waiting/{p.pid}").exists()]
            mapped = {p.pid: [area.path for area in p.memory_maps()] for p in executors}
            for name in ("tokenizer", "network"):
                shutil.rmtree(folder / "models" / name)
            executors[0].kill()
            wait_for(lambda: len(os.listdir(folder / "waiting")) == 3, driver, log)
            (folder / "open").touch()
            assert driver.wait(600) == 0, log.read_text()[-5000:]
    return SimpleNamespace(
        has_jar=has_jar, folder=folder, mapped=mapped, scored=read(folder / "scored")
    )


def test_every_row_has_pythons_answer_although_an_executor_was_killed(job):
    models = model("text/tokenizer"), model("spark/network")
    expected = json.loads(python(ORACLE, job.folder / "rows", *models).stdout)
    assert "ExecutorLostFailure" in (job.folder / "driver.log").read_text()
    assert job.scored["id"] == list(range(ROWS))
    assert job.scored["output_0"] == expected["tokens"]
    np.testing.assert_allclose(job.scored["y"], expected["y"], rtol=1e-5, atol=1e-5)


def test_a_replacement_executor_gets_the_models_although_their_source_is_gone(job):
    assert set(job.scored["process"]) - set(job.mapped)


def test_an_executor_loads_a_model_once_for_all_its_tasks(job):
    batches = set(
        zip(*(job.scored[name] for name in ("process", "call", "partition")), strict=True)
    )
    assert len({(process, call) for process, call, _ in batches}) == len(batches)
    assert len(set(job.scored["partition"])) > len(set(job.scored["process"]))


def test_executors_run_the_packed_python_and_the_op_pack(job):
    assert len(job.mapped) == 2
    for paths in job.mapped.values():
        (jpype,) = (path for path in paths if "/_jpype" in path)
        assert jpype.startswith(str(job.folder / "work"))
        assert ("/unpacked/base-" in jpype) == job.has_jar
        assert any("/unpacked/ops-" in path for path in paths)
        assert not any("/site-packages/tensorflow_text/" in path for path in paths)


@pytest.mark.parametrize(("output", "added"), [("streamed", 2), ("own-files", 10)])
def test_a_model_arrives_where_spark_keeps_files_by_session(job, output, added):
    assert read(job.folder / output)["y"] == [number + added for number in range(ROWS)]


def test_a_sql_function_runs_on_the_executors_and_with_a_constant_on_the_driver(job):
    assert read(job.folder / "in-sql")["y"] == [number + 2 for number in range(ROWS)]


def test_the_manuals_pyspark_examples_run_on_the_master(tmp_path):
    code = "".join(pages.example("spark.md", "python", x) for x in ("Pipeline(", ".register("))
    (tmp_path / "app.py").write_text(code)
    (tmp_path / "tokenizer").symlink_to(model("text/tokenizer"))
    with cluster(tmp_path, []) as (url, _):
        options = ["--master", url, "--conf", "spark.ui.enabled=false", "--jars", spark.jars()]
        env = ENV | {"PYSPARK_PYTHON": sys.executable}
        done = run(HOME / "bin/spark-submit", *options, "app.py", cwd=tmp_path, env=env)
    shown = [line for line in done.stdout.splitlines(True) if line.startswith("[[")]
    assert "".join(shown) == pages.promised(code)


def shell(folder, script, **env):
    options = ["--master", "local[2]", "--conf", "spark.ui.enabled=false", "--jars", spark.jars()]
    (folder / "tokenizer").symlink_to(model("text/tokenizer"))
    return run(HOME / "bin/spark-shell", *options, input=script, cwd=folder, env=ENV | env).stdout


def test_the_manuals_scala_example_runs(tmp_path):
    variables = {"PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": "jupyter"}
    printed = shell(tmp_path, pages.example("spark.md", "scala"), **variables)
    assert "| C e|[[c], [[UNK]]]|" in printed


def test_a_python_that_will_not_do_is_blamed_on_its_setting(tmp_path):
    script = """
        val stage = new savedmodel.gateway.spark.SavedModelTransformer().setModelPath("tokenizer")
        stage.transform(Seq("a").toDF("text"))
        println("left behind: " + System.getProperty("gateway.python"))
    """
    printed = shell(tmp_path, script, PYSPARK_PYTHON="/no/python")
    assert "/no/python (PYSPARK_PYTHON): it cannot be run" in printed
    assert "set spark.pyspark.python" in printed
    assert "left behind: null" in printed
