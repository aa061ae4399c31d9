"""Times loads from S3 against the client's own download and a local load, for docs/stores.md."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import processes, report
from bench.figures import Ratio
from bench.processes import BUILD, ROOT
from gateway._java import environment

FOLDER = BUILD / "stores"
SIZES = {"small": 1, "medium": 200, "large": 1000}  # MB
PAIRS = 7
Cells = list[str | float | Ratio]


def _export() -> None:
    import tensorflow as tf

    for name, size in SIZES.items():
        module = tf.Module()
        module.table = tf.Variable(tf.random.stateless_uniform([size * 1000, 250], [1, 2]))
        look_up = tf.function(
            lambda ids, module=module: {"rows": tf.gather(module.table, ids)},
            [tf.TensorSpec([None], tf.int32)],
        )
        tf.saved_model.save(module, str(FOLDER / name), look_up)


def _serve() -> None:
    """Answers each line as Stores.java does."""
    import fsspec

    import gateway

    for line in sys.stdin:
        step, *words = line.split()
        start = time.perf_counter()
        if step == "download":
            fsspec.filesystem("s3").get(words[0], words[1], recursive=True)
        try:
            with gateway.load(words[-1]):
                seconds = time.perf_counter() - start
        except gateway.GatewayError as error:
            if step != "refuse" or "checkpoint" not in str(error):
                raise
            seconds = 0
        print(json.dumps({"seconds": seconds, "pid": os.getpid()}), flush=True)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextlib.contextmanager
def _seaweed() -> Iterator[None]:
    """Also sets the variables that lead both clients to the server."""
    if not (prefix := BUILD / "seaweedfs").exists():
        channel = "--override-channels", "--channel=conda-forge"
        processes.run("micromamba", "create", "--yes", *channel, "--prefix", prefix, "seaweedfs")
    ports = {name: _free_port() for name in ("master", "volume", "filer", "s3")}
    flags = [f"-{name}.port={port}" for name, port in ports.items()]
    flags += [f"-{name}.port.grpc={_free_port()}" for name in ports]
    flags += ["-ip=127.0.0.1", "-s3", "-s3.port.iceberg=0", "-master.telemetry=false"]
    os.environ |= {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3']}",
        "S3_SPI_ENDPOINT": f"127.0.0.1:{ports['s3']}",
        "S3_SPI_ENDPOINT_PROTOCOL": "http",
        "S3_SPI_FORCE_PATH_STYLE": "true",
    }
    with tempfile.TemporaryDirectory(dir=BUILD) as data:
        command = [str(prefix / "bin/weed"), "server", f"-dir={data}", "-volume.max=20", *flags]
        with subprocess.Popen(command, cwd=data, stderr=subprocess.DEVNULL) as server:
            try:
                _upload()
                yield
            finally:
                server.kill()


def _upload() -> None:
    import fsspec

    store = fsspec.filesystem("s3")
    for _ in range(60):  # until the server has started
        with contextlib.suppress(Exception):
            store.mkdir("bench")
            break
        time.sleep(1)
    for name in SIZES:
        store.put(str(FOLDER / name), f"bench/{name}", recursive=True)


def _row(title: str, pairs: list[list[float]]) -> Cells:
    ours, other = zip(*pairs, strict=True)
    times = (f"{statistics.median(side):,.3g} s" for side in (ours, other))
    return [title, *times, Ratio.of(ours, other)]


def _times(language: str, command: list[object], name: str) -> list[Cells]:
    url, cache, copy = f"s3://bench/{name}", FOLDER / "cache", FOLDER / "copy"
    with processes.waiting(command, GATEWAY_CACHE_DIR=cache) as ask:

        def first(*words: object) -> float:
            for folder in copy, *cache.glob("received-*"):
                shutil.rmtree(folder, ignore_errors=True)
            os.sync()
            return float(ask(*words)["seconds"])

        def later(*words: object) -> float:
            return float(ask(*words)["seconds"])

        rows = []
        sides: dict[str, tuple[Callable[..., float], list[tuple[object, ...]]]] = {
            "first": (first, [("load", url), ("download", url, copy)]),
            "cached": (later, [("load", url), ("load", FOLDER / name)]),
        }
        for kind, (timed, both) in sides.items():
            orders = [(-1) ** number for number in range(PAIRS + 1)]
            pairs = [[timed(*side) for side in both[::order]][::order] for order in orders]
            rows.append(_row(f"{language}, {SIZES[name]:,} MB, {kind}", pairs[1:]))
    return rows


def _peak_megabytes(command: list[object], name: str) -> float:
    """Fetches a file that is no model, so that no load's memory hides that of the fetch."""
    shutil.rmtree(cache := FOLDER / "cache", ignore_errors=True)
    # A JVM fills any heap with garbage, so only a small heap shows what it needs.
    command = ["-Xmx400m" if word == "-Xmx2g" else word for word in command]
    with processes.waiting(command, GATEWAY_CACHE_DIR=cache) as ask:
        url = f"s3://bench/{name}/variables/variables.data-00000-of-00001"
        status = Path(f"/proc/{ask('refuse', url)['pid']}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def main() -> None:
    if not (FOLDER / "large").exists():
        processes.run(sys.executable, "-c", "import bench.stores; bench.stores._export()")
    clients = processes.run("gradle/run", "--quiet", ":gateway-bench:storeClients").split("\n")[-2]
    commands: dict[str, list[object]] = {
        "Python": [sys.executable, "-c", "import bench.stores; bench.stores._serve()"],
        "Java": processes.java("stores", jar=f"{environment.core_jar()}:{clients}"),
    }
    with _seaweed():
        times = [
            row
            for language, command in commands.items()
            for name in ("large", "small")
            for row in _times(language, command, name)
        ]
        memory: list[Cells] = [
            [language, *(f"{_peak_megabytes(command, name):,.0f} MB" for name in SIZES)]
            for language, command in commands.items()
        ]
    tables = {
        "store-times": report.table(["Load", "From S3", "Baseline", "Ratio"], times),
        "store-memory": report.table(["File", *(f"{n:,} MB" for n in SIZES.values())], memory),
    }
    print(*tables.values(), sep="\n\n")
    report.insert(tables, ROOT / "docs/stores.md")


if __name__ == "__main__":
    main()
