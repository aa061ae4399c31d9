"""Google Cloud Storage, HDFS, a child process, the slow faults, and folders that MLflow wrote."""

import contextlib
import functools
import os
import signal
import sys
from pathlib import Path

import fsspec
import pytest

import gateway
from stores import object_stores
from stores.clients import Client, scaled
from support import far, stores
from support.environments import downloaded
from support.paths import TESTS
from support.processes import java_command, python, run
from support.waiting import until


@pytest.fixture(scope="class", params=["s3-python", "s3-java", "gs-python", "gs-java"])
def way(request):
    return request.param.split("-")


@pytest.fixture(scope="class")
def bucket(way):
    with stores.s3() if way[0] == "s3" else stores.gcs() as started:
        yield started


@pytest.fixture(scope="class")
def start(way, bucket):
    scheme, language, *manner = way
    flags = ["-Dpaths=true"] if manner == ["path"] else []
    flags += ["-Dgateway.process=child"] if manner == ["child"] else []
    env = bucket.env | ({"GATEWAY_PROCESS": far.blind()} if manner == ["blind"] else {})
    jars = stores.jars(scheme, stores.PROVIDERS[scheme])
    return functools.partial(Client, language, env=env, classpath=jars, flags=flags)


@pytest.mark.parametrize("way", ["gs-python", "gs-java", "s3-java-blind"], indirect=True)
class TestQuick(object_stores.Quick):
    pass


class TestSlow(object_stores.Slow):
    pass


@pytest.mark.parametrize("way", ["s3-java-path", "gs-java-path"], indirect=True)
class TestPaths(object_stores.Steps):
    def test_a_path_is_loaded_and_watched(self, client, bucket, key, add):
        add("1", 1)
        add("2", 2)
        for path in "", "/", "/2", "/2/saved_model.pb":
            assert client.load(bucket.url(key + path)) == "2 2.0"
        assert all("/2/" in request for request in object_stores.downloads(bucket))
        assert client.watch(bucket.url(key)) == "2 2.0"
        add("3", 3)
        client.await_answer("3 3.0")


@pytest.mark.parametrize("way", ["s3-java-child"], indirect=True)
class TestCrash(object_stores.Steps):
    def test_a_watch_that_crashes_in_an_outage_resumes_after_it(self, client, bucket, key, add):
        add("1", 1)
        assert client.watch(bucket.url(key)) == "1 1.0"
        bucket.proxy.fail(400)
        for children in Path(f"/proc/{client.process.pid}/task").glob("*/children"):
            for child in children.read_text().split():
                os.kill(int(child), signal.SIGKILL)
        until(lambda: "cannot be read" in client.ask("call"))
        add("2", 2)
        bucket.proxy.reset()
        client.await_answer("2 2.0")


HADOOP = [
    *(f"org.apache.hadoop:hadoop-{x}:3.4.1{y}" for x in ("common", "hdfs") for y in ("", ":tests")),
    "org.apache.hadoop:hadoop-hdfs-client:3.4.1",
    "junit:junit:4.13.2",
    "org.mockito:mockito-core:4.11.0",
]


def test_hdfs_from_both_languages(tmp_path):
    hadoop = stores.jars("hadoop", HADOOP)
    provider = stores.jars("hdfs", ["com.github.jsr203hadoop:jsr203hadoop:1.0.3@jar"])
    port, web = stores.free_port(), stores.free_port()
    flags = ["--add-opens=java.base/java.lang=ALL-UNNAMED"]
    command = java_command(TESTS / "stores/Hdfs.java", port, web, jar=hadoop, flags=flags)
    with stores.serving(web, *command, cwd=tmp_path):
        until((tmp_path / "ready").exists)
        files = fsspec.filesystem("webhdfs", host="127.0.0.1", port=web)

        def publish(number):
            files.put(str(scaled(tmp_path / str(number), number)), "/m/draft", recursive=True)
            files.mv("/m/draft", f"/m/{number}")

        files.mkdir("/m")
        publish(1)
        urls = {"java": f"hdfs://127.0.0.1:{port}/m", "python": f"webhdfs://127.0.0.1:{web}/m"}
        for number, (language, url) in enumerate(urls.items(), 1):
            client = Client(language, tmp_path / language, classpath=[*provider, *hadoop])
            with contextlib.closing(client):
                assert client.load(url) == client.watch(url) == f"{number} {number}.0"
                publish(number + 1)
                client.await_answer(f"{number + 1} {number + 1}.0")


MLFLOW = """
import sys, keras, mlflow.keras, mlflow.tensorflow, numpy as np, tensorflow as tf

class Twice(tf.Module):
    @tf.function(input_signature=[tf.TensorSpec([None, 1])])
    def __call__(self, x):
        return 2 * x

net = keras.Sequential([keras.Input([1]), keras.layers.Dense(1, kernel_initializer="ones")])
net.set_weights([np.array([[2.0]]), np.array([0.0])])
tf.saved_model.save(tf.Module(), "decoy")
quick = {"pip_requirements": ["tensorflow"]}
mlflow.tensorflow.save_model(Twice(), "module", code_paths=["decoy"], **quick)
spec = mlflow.types.TensorSpec(np.dtype("float32"), [-1, 1])
signature = mlflow.models.ModelSignature(mlflow.types.Schema([spec]))
mlflow.keras.save_model(net, "exported", save_exported_model=True, signature=signature, **quick)
mlflow.tensorflow.save_model(net, "keras", **quick)
"""
CALL = """
import sys, gateway
signature = gateway.load(sys.argv[1]).signatures["serving_default"]
print(*signature(**dict.fromkeys(signature.inputs, [[3]])).values())
"""


def test_folders_that_mlflow_wrote(tmp_path):
    pip = (
        sys.executable,
        "-m",
        "pip",
        "install",
        "mlflow-skinny==3.19.*",
        "pandas",
        "scipy",
        "--target",
    )
    site = downloaded("mlflow", lambda folder: run(*pip, folder, timeout=1800))
    # It comes last, so that TensorFlow keeps the packages that it was installed with.
    (tmp_path / "save.py").write_text(f"import sys; sys.path.append({str(site)!r})\n{MLFLOW}")
    run(sys.executable, "save.py", cwd=tmp_path, env={"MLFLOW_DISABLE_TELEMETRY": "true"})
    with stores.s3() as bucket:
        for name in "module", "exported":
            bucket.upload(tmp_path / name, name)
            for place in tmp_path / name, bucket.url(name):
                assert python(CALL, place, env=bucket.env).stdout == "[[6.]]\n"
    with pytest.raises(gateway.GatewayError, match=r"data/model\.keras is a \.keras file"):
        gateway.load(tmp_path / "keras")
