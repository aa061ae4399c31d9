"""The gateway as a guest in JVMs of every kind."""

import contextlib
import http.client
import json
import shutil
import sys
from pathlib import Path

import pytest

from gateway._java.environment import core_jar
from support import environments, exits, maven, packs
from support.models import model
from support.paths import ROOT, TESTS
from support.processes import java, jdks
from support.tools import missing
from support.versions import publish
from support.waiting import until

TOKENS = "[[[a], [b], [[UNK]]]]\n"


def tokenize(**options):
    done = java("CallOnce", model("text/tokenizer"), "text", "a b e", **options)
    return done.stdout, done.stderr


@pytest.mark.parametrize("jdk", jdks())
def test_the_jni_checker_has_nothing_to_say(jdk):
    assert tokenize(flags=["-Xcheck:jni"], jdk=jdk) == (TOKENS, "")


@pytest.mark.parametrize("jdk", jdks())
def test_null_dereferences_stay_exceptions_with_the_fault_handler_variable_set(jdk):
    done = java("Guest", "nulls", model("text/tokenizer"), jdk=jdk, env={"PYTHONFAULTHANDLER": 1})
    assert (done.stdout, done.stderr) == ("[[[a]]] 4\n", "")


def test_numpy_is_not_loaded_although_jpype_would_import_it():
    assert java("Guest", "numpy", model("text/tokenizer")).stdout == "[[[a]]] false\n"


def test_long_calls_on_virtual_threads_park_and_can_be_interrupted():
    if max(jdks()) < 21:
        missing("no JDK here has virtual threads")
    flags = ["-Djdk.virtualThreadScheduler.parallelism=1", "-Xcheck:jni"]
    done = java("Parks", model("basic/loop"), model("busy/chain"), jdk=max(jdks()), flags=flags)
    assert done.stdout.splitlines() == ["3", "[CANCELLED true]", "true true", "0"]


def test_virtual_threads_load_and_call():
    if max(jdks()) < 21:
        missing("no JDK here has virtual threads")
    done = java("Guest", "virtual", model("text/tokenizer"), jdk=max(jdks()))
    assert (done.stdout, done.stderr) == ("500 [[[[a]]]]\n", "")


@pytest.mark.parametrize("flags", [[], ["-Xrs"]])
def test_signals_threads_and_collections_are_left_alone(flags):
    done = java("Guest", "changes", model("text/tokenizer"), flags=["-XX:+UseSerialGC", *flags])
    assert done.stdout == "[[[[a]]], true, true, 1, 0, true]\n"


@pytest.mark.parametrize("jdk", jdks())
def test_sibling_class_loaders_work_at_once_and_are_collected(jdk, tmp_path):
    flags = [f"-Djava.io.tmpdir={tmp_path}"]
    done = java("Loaders", core_jar(), model("text/tokenizer"), jar=[], flags=flags, jdk=jdk)
    lines = ["[[[a]]]", "[[[a]]]", "collected true true", "[[[a]]]", "collected true"]
    assert (done.stdout.splitlines(), done.stderr) == (lines, "")
    assert list(tmp_path.iterdir()) == []


def test_the_systems_python_does_too(tmp_path):
    system = Path(f"/usr/bin/python{environments.VERSION}")
    if not list(Path("/usr/lib").glob(f"*/libpython{environments.VERSION}.so.1.0")):
        missing("the system has no Python of this version with its shared library")
    python = environments.linked(tmp_path, base=system)
    assert tokenize(env={"GATEWAY_PYTHON": python}) == (TOKENS, "")


def test_condas_python_does_too():
    prefix = environments.conda(f"conda-{environments.VERSION}", f"python={environments.VERSION}")
    site = environments.site_of(prefix / "bin" / "python")
    (site / "tests.pth").write_text(f"import site; site.addsitedir({str(environments.SITE)!r})\n")
    assert tokenize(env={"GATEWAY_PYTHON": prefix}) == (TOKENS, "")


@pytest.mark.long
def test_a_core_that_shading_has_relocated_works_beside_one_that_it_has_not(tmp_path):
    shutil.copy(TESTS / "deploy/relocating.xml", tmp_path / "pom.xml")
    (tmp_path / "src/main/java").mkdir(parents=True)
    shutil.copy(TESTS / "java/CallOnce.java", tmp_path / "src/main/java")
    maven.package(tmp_path)
    shaded = tmp_path / "target/app.jar"
    assert not any(name.startswith("savedmodel/") for name in packs.entries(shaded))
    arguments = shaded, model("text/tokenizer"), "text", "a b e"
    done = java("BesideShaded", *arguments, env={"GATEWAY_PYTHON": sys.executable})
    assert (done.stdout, done.stderr) == (TOKENS * 2, "")


@pytest.fixture(scope="module")
def spring_jar(tmp_path_factory):
    project = tmp_path_factory.mktemp("spring") / "app"
    shutil.copytree(ROOT / "examples/spring-boot", project, ignore=shutil.ignore_patterns("target"))
    shutil.copytree(model("text/tokenizer"), project / "src/main/resources/tokenizer")
    maven.package(project)
    return project / "target/app.jar"


@contextlib.contextmanager
def serving(jar, scratch, *flags):
    """Yields a function that sends a request, and returns the status and the body."""
    command = ["java", f"-Dgateway.python={sys.executable}", "-jar", jar, "--server.port=0", *flags]
    server = exits.start(command, env={"TMPDIR": scratch})

    def ask(path, body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            data, headers = body and json.dumps(body), {"Content-Type": "application/json"}
            connection.request("POST" if body else "GET", path, data, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    try:
        started = next(line for line in server.stdout if "Tomcat started on port" in line)
        port = int(started.split("on port ")[1].split()[0])
        yield ask
    finally:
        server.terminate()
        _, errors = exits.finish(server)
    assert (server.returncode, errors, list(scratch.iterdir())) == (143, "", [])


def test_a_spring_boot_jar_serves_the_tokenizer_that_it_holds(spring_jar, tmp_path):
    with serving(spring_jar, tmp_path) as ask:
        assert ask("/tokenize", ["a b e"]) == (200, b'[[["a"],["b"],["[UNK]"]]]')
        assert ask("/tokenize", [None])[0] == 400
        for meter, value in ("calls", 2), ("batch.size", 1):
            _, body = ask(f"/actuator/metrics/savedmodel.{meter}")
            assert [each["value"] for each in json.loads(body)["measurements"]] == [value]


@pytest.mark.long
def test_it_answers_a_missed_deadline_with_503_and_overload_with_429(spring_jar, tmp_path):
    with serving(spring_jar, tmp_path, "--max-pending=1", "--timeout=50ms") as ask:
        # The first call's work goes on, unless its deadline came before it could begin.
        texts = ["a b c d " * 100] * 4000, ["a"]
        until(lambda: [ask("/tokenize", each)[0] for each in texts] == [503, 429])


@pytest.mark.long
def test_its_health_shows_a_rejected_version_and_a_watch_that_cannot_follow(spring_jar, tmp_path):
    def health():
        return json.loads(ask("/actuator/health")[1])["components"]["model"]

    publish(models := tmp_path / "models", 1, "text/tokenizer")
    (models / "2").mkdir()
    (scratch := tmp_path / "scratch").mkdir()
    with serving(spring_jar, scratch, f"--model={models}", "--watch=true") as ask:
        assert (health()["status"], health()["details"]["version"]) == ("UP", 1)
        assert "holds no saved_model.pb" in health()["details"]["rejected"]["2"]
        models.rename(tmp_path / "away")
        until(lambda: health()["status"] == "UNKNOWN")
        assert "cannot be watched" in health()["details"]["problem"]
        assert (ask("/actuator/health")[0], ask("/tokenize", ["a"])[0]) == (200, 200)
