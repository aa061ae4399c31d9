"""An archive on a web server, from both languages, and what is said where a client is missing."""

import base64
import contextlib
import functools
import http.server
import os
import threading
import time

import pytest

from stores.clients import Client, packed, scaled
from support import stores
from support.processes import gateway, python
from support.proxy import Proxy
from support.waiting import until

PASSWORD, SIGNATURE = "pass%2Fword77", "sig%2Bnature%3D99"


class Files(http.server.SimpleHTTPRequestHandler):
    """As a signed URL does, a private file refuses HEAD."""

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.send_error(403) if "private" in self.path else super().do_HEAD()

    def do_GET(self):
        login = "Basic " + base64.b64encode(b"user:pass/word77").decode()
        is_allowed = self.headers["Authorization"] == login and self.path.endswith(SIGNATURE)
        if self.path == "/latest":
            self.send_response(302)
            self.send_header("Location", "/moved.zip")
            self.end_headers()
        elif "private" in self.path and not is_allowed:
            self.send_error(403)
        else:
            super().do_GET()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    handler = functools.partial(Files, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        with contextlib.closing(Proxy(server.server_port)) as proxy:
            yield folder, proxy
        server.shutdown()


@pytest.fixture
def proxy(site):
    yield site[1]
    site[1].reset()


@pytest.fixture
def publish(site, tmp_path):
    def put(name, factor, age=100, padding=0):
        content = packed(scaled(tmp_path / str(factor), factor, padding), "tar")
        (site[0] / name).write_bytes(content)
        os.utime(site[0] / name, (time.time() - age,) * 2)
        return f"http://127.0.0.1:{site[1].port}/{name}"

    return put


@pytest.fixture(scope="module", params=["python", "java"])
def client(request, tmp_path_factory):
    with contextlib.closing(Client(request.param, tmp_path_factory.mktemp("home"))) as started:
        yield started
        until(lambda: not started.leftovers())


def test_an_archive_is_fetched_again_only_if_it_has_changed(client, publish, proxy):
    url = publish(f"é {client.language}.tar", 1)
    assert client.load(url) == "None 1.0"
    first, proxy.requests = proxy.requests, []
    assert client.load(url) == "None 1.0"
    assert len(proxy.requests) == len(first) - 2
    for factor in 2, 3:  # with the same size, and as soon as can be
        assert client.load(publish(f"é {client.language}.tar", factor, age=0)) == f"None {factor}.0"


def test_a_redirect_is_followed_and_a_busy_server_is_asked_again(client, publish, proxy):
    url = publish("moved.zip", 4).replace("moved.zip", "latest")
    proxy.fail(503, times=2)
    assert client.load(url) == "None 4.0"


def test_a_cut_download_is_repeated(client, publish, proxy):
    proxy.fail("cut", "GET", times=3)
    assert client.load(publish("cut.tar", 5, padding=1 << 20)) == "None 5.0"


def test_credentials_reach_the_server_and_no_message(client, publish, proxy):
    plain = publish("private.tar", 6)
    url = plain.replace("//", f"//user:{PASSWORD}@") + f"?Signature={SIGNATURE}"
    assert client.load(url) == "None 6.0"
    said = [client.load(url.replace("user:", "other:")), client.watch(url)]
    assert said[0].startswith(f'PERMISSION_DENIED "{plain}" cannot be read')
    assert "A web server's folders cannot be listed" in said[1]
    said.append(client.load(url.replace("private", "absent")))
    assert said[2].startswith("NOT_FOUND")
    said.append(client.load(url.replace(f":{proxy.port}", ":port")))
    proxy.fail(400)
    said.append(client.load(url))
    assert said[4].startswith("UNAVAILABLE")
    for secret in "word77", "nature":
        assert secret not in str(said) + client.errors


def test_a_download_that_hangs_keeps_neither_the_caller_nor_the_process(publish, proxy, tmp_path):
    url, client = publish("stalled.tar", 1), Client("python", tmp_path)
    assert client.load(publish("warm.tar", 2)) == "None 2.0"
    proxy.fail("stall", "GET")
    assert client.load(url, 0.5).startswith("DEADLINE_EXCEEDED")
    until(lambda: not client.leftovers())
    client.close()


def test_a_missing_client_is_named(client):
    if client.language == "java":
        assert "software.amazon.nio.s3:aws-java-nio-spi-for-s3" in client.load("s3://bucket/m")
        assert "com.google.cloud:google-cloud-nio" in client.watch("gs://bucket/m")
    said = client.load("unknown://me:secret@host/m")
    assert said.startswith("UNIMPLEMENTED")
    assert "unknown://" in said
    assert "secret" not in said


@pytest.mark.parametrize("hidden", ["fsspec", "s3fs"])
def test_python_names_the_extra(hidden):
    code = f"import sys, gateway; sys.modules['{hidden}'] = None; gateway.watch('s3://bucket/m')"
    done = python(code, check=False, env=stores.s3_environment(stores.free_port()))
    assert 'Install fsspec and s3fs: pip install "savedmodel-gateway[remote]"' in done.stderr


def test_the_command_line_shows_progress_beside_its_output(publish, tmp_path):
    url = publish("shown.tar", 1, padding=2_000_000)
    done = gateway("inspect", f"{url}?token=secret", env={"GATEWAY_CACHE_DIR": tmp_path / "cache"})
    assert "serving_default" in done.stdout
    assert done.stderr.splitlines()[-1] == f"Fetching {url}: 2.0 MB of 2.0 MB"
    assert "secret" not in done.stdout + done.stderr


def test_a_fetched_model_is_tuned_into_a_folder_of_its_own(publish, tmp_path):
    env = {"GATEWAY_CACHE_DIR": tmp_path / "cache", "TMPDIR": tmp_path}
    gateway("tune", publish("tuned.tar", 3), "-o", tmp_path / "out", "--seconds", "0.01", env=env)
    assert [*tmp_path.glob("gateway-tmp-*"), *tmp_path.rglob(".gateway*")] == []
    done = gateway("run", tmp_path / "out", input='{"instances": [2]}')
    assert done.stdout == '{"predictions": [6.0]}\n'
