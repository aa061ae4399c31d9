"""`make publish-runtime REPOSITORY=URL`, against a repository on loopback that wants a login."""

import base64
import functools
import http.server
import os
import shutil
import threading
from pathlib import Path

import pytest

from gateway._java.environment import version
from support import far, maven, pages
from support.models import model
from support.paths import ROOT
from support.processes import run

LOGIN = {"REPOSITORY_USER": "team", "REPOSITORY_PASSWORD": "pa$$ 'word"}
POM = """
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>app</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>
  <repositories><repository><id>team</id><url>%s</url></repository></repositories>
  <dependencies>
    %s
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
    </dependency>
  </dependencies>
  <build><plugins>%s</plugins></build>
</project>
"""
TEST = """
import java.util.*;
import savedmodel.gateway.*;
public class ModelTest {
  @org.junit.Test public void halves() {
    try (SavedModelBundle model = SavedModelBundle.load("classpath:half")) {
      Result result = model.call(Map.of("x", List.of(4)));
      org.junit.Assert.assertEquals(List.of(4f), result.get(0).toList());
    }
  }
}
"""


class Repository(http.server.SimpleHTTPRequestHandler):
    """Like a repository of releases, it takes each artifact once."""

    def do_PUT(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        login = base64.b64encode(":".join(LOGIN.values()).encode()).decode()
        path = Path(self.translate_path(self.path))
        if self.headers["Authorization"] != f"Basic {login}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="team"')
        elif path.exists() and "maven-metadata" not in path.name:
            self.send_response(409)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            self.send_response(201)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    handler = functools.partial(Repository, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a$b&c"
        both = "publish-runtime", f"REPOSITORY={url}", "ARCH=aarch64"
        run("make", *both, cwd=ROOT, env=LOGIN, timeout=3600)
        yield url, folder / "a$b&c/savedmodel/gateway"
        server.shutdown()


def test_every_artifact_is_there_and_the_libraries_have_sources_and_javadoc(published):
    def files(name):
        found = (published[1] / f"gateway-{name}").glob("*/*")
        return {x.name.removeprefix(f"gateway-{name}-{x.parent.name}") for x in found}

    for name in "core", "micrometer", "spark", "spark_2.12", "spark_2.13", "tfjava":
        assert files(name) >= {
            ".pom",
            ".module",
            ".jar",
            ".jar.sha1",
            "-sources.jar",
            "-javadoc.jar",
        }
    for name in "runtime", "fast":
        assert files(name) >= {".pom", "-linux-x86_64.jar", "-linux-aarch64.jar"}
    for name in "ops-tensorflow-text", "ops-ydf-tf":
        assert files(name) >= {".pom", ".jar"}
    assert ".pom" in files("bom")
    assert version() in (published[1] / "gateway-bom/maven-metadata.xml").read_text()


def test_mvn_test_runs_with_the_manuals_lines(published, tmp_path):
    lines = pages.examples("other-process.md", "xml")
    (tmp_path / "pom.xml").write_text(POM % (published[0].replace("&", "&amp;"), *lines))
    (tmp_path / "src/test/java").mkdir(parents=True)
    (tmp_path / "src/test/java/ModelTest.java").write_text(TEST)
    shutil.copytree(model("basic/half_plus_two"), tmp_path / "src/test/resources/half")
    record = far.stand_in(tmp_path / "bin", "docker", far.container(tmp_path / "volume"))
    shutil.rmtree(maven.REPOSITORY / "savedmodel", ignore_errors=True)
    maven.publish.cache_clear()
    env = {"PATH": f"{record.parent}:{os.environ['PATH']}"}
    done = run("mvn", "--batch-mode", maven.FLAG, "test", cwd=tmp_path, env=env, timeout=900)
    assert "Tests run: 1, Failures: 0, Errors: 0" in done.stdout
    assert record.exists()


def test_the_next_release_leaves_out_the_op_packs_that_the_repository_has(published):
    for folder in published[1].iterdir():
        if not folder.name.startswith("gateway-ops-"):
            shutil.rmtree(folder)
    env = LOGIN | {"GATEWAY_REPOSITORY": published[0]}
    done = run("gradle/run", "--quiet", "-p", "gradle/upload", "publish", cwd=ROOT, env=env)
    assert "gateway-ops-tensorflow-text" in done.stdout
    assert list(published[1].glob("gateway-core/*/*.jar"))


def test_a_url_with_a_password_is_refused_at_once_and_not_repeated():
    wrong = "REPOSITORY=https://me:secret@127.0.0.1/"
    done = run("make", "publish-runtime", wrong, cwd=ROOT, check=False)
    assert "Set the variables REPOSITORY_USER" in done.stderr
    assert "secret" not in done.stdout + done.stderr
