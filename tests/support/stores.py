"""Stores on loopback, and what real clients need to reach them and nothing else."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from support import environments, gradle
from support.processes import environment, run
from support.proxy import Proxy
from support.waiting import until

BUCKET = "team"
PROVIDERS = {
    "s3": ["software.amazon.nio.s3:aws-java-nio-spi-for-s3:2.3.0", "org.slf4j:slf4j-nop:2.0.17"],
    "gs": ["com.google.cloud:google-cloud-nio:0.135.0"],
}
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
_FETCH = """
plugins { id 'java' }
repositories { mavenCentral() }
dependencies { %s }
tasks.register('fetch', Copy) { from configurations.runtimeClasspath; into 'jars' }
"""


def jars(name, coordinates):
    def fetch(folder):
        folder.mkdir()
        lines = "; ".join(f"runtimeOnly '{each}'" for each in coordinates)
        gradle.build(folder, _FETCH % lines, "fetch")

    return sorted(environments.downloaded(f"jars-{name}", fetch, coordinates).glob("jars/*.jar"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(port, *command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    words = list(map(str, command))
    with subprocess.Popen(words, env=environment(**NO_METADATA), **quiet, **options) as server:
        try:
            until(lambda: is_listening(port) or server.poll() is not None)
            assert server.poll() is None
            yield
        finally:
            server.kill()


class Bucket:
    """Writes straight to the server. Clients read through `proxy`."""

    def __init__(self, port):
        self.port, self.proxy = port, Proxy(port)

    def _send(self, method, path, body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as server:
            server.request(method, path, body, headers)
            reply = server.getresponse()
            assert reply.status < 300, reply.read()

    def url(self, key):
        return f"{self.scheme}://{BUCKET}/{key}"

    def upload(self, folder, key, without=()):
        for path in sorted(folder.rglob("*")):
            if path.is_file() and path.name not in without:
                self.put(f"{key}/{path.relative_to(folder)}", path.read_bytes())


class S3(Bucket):
    scheme = "s3"
    _LOGIN = "AWS4-HMAC-SHA256 Credential=dummy/20260101/us-east-1/s3/aws4_request"

    def _send(self, method, path, body=None):
        kind = {"Content-Type": "application/octet-stream"}
        super()._send(method, quote(path), body, Authorization=self._LOGIN, **kind)

    def create(self):
        self._send("PUT", f"/{BUCKET}")

    def put(self, key, content):
        self._send("PUT", f"/{BUCKET}/{key}", content)

    def remove(self, key):
        self._send("DELETE", f"/{BUCKET}/{key}")

    def is_download(self, request):
        return request.startswith("GET") and "?" not in request

    @property
    def env(self):
        return s3_environment(self.proxy.port)


def s3_environment(port):
    return NO_METADATA | {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_MAX_ATTEMPTS": "2",
        "S3_SPI_ENDPOINT": f"127.0.0.1:{port}",
        "S3_SPI_ENDPOINT_PROTOCOL": "http",
        "S3_SPI_FORCE_PATH_STYLE": "true",
    }


class Gcs(Bucket):
    scheme = "gs"

    def create(self):
        kind = {"Content-Type": "application/json"}
        self._send("POST", "/storage/v1/b?project=p", json.dumps({"name": BUCKET}), **kind)

    def put(self, key, content):
        path = f"/upload/storage/v1/b/{BUCKET}/o?uploadType=media&name={quote(key, '')}"
        self._send("POST", path, content, **{"Content-Type": "application/octet-stream"})

    def remove(self, key):
        self._send("DELETE", f"/storage/v1/b/{BUCKET}/o/{quote(key, '')}")

    def is_download(self, request):
        return "alt=media" in request

    @property
    def env(self):
        return NO_METADATA | {
            "STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{self.proxy.port}",
            "FSSPEC_GS": json.dumps({"token": "anon", "project": "p"}),
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        }


@contextlib.contextmanager
def _bucket(kind, port, *command, **options):
    with serving(port, *command, **options):
        (bucket := kind(port)).create()
        with contextlib.closing(bucket.proxy):
            yield bucket


def s3():
    port = free_port()
    return _bucket(S3, port, Path(sys.executable).with_name("moto_server"), "-p", port)


def gcs():
    def install(folder):
        source = "github.com/fsouza/fake-gcs-server@v1.56.1"
        run("go", "install", source, env={"GOBIN": folder}, timeout=1800)

    server = environments.downloaded("fake-gcs-server", install) / "fake-gcs-server"
    flags = "-scheme=http", "-backend=memory", "-host=127.0.0.1", f"-port={(port := free_port())}"
    return _bucket(Gcs, port, server, *flags)
