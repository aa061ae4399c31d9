"""A real Windows JVM under Wine, the JUnit suite with no shared files, and the slow faults."""

import shutil
import socket
import subprocess
import sys
import threading
import time

import pytest

from gateway._java.environment import build, core_jar
from support import environments, far, full_heap, laptop, runtimes
from support.models import model
from support.paths import ROOT, TESTS, TOOLS
from support.processes import environment, java, programs, run
from support.tools import missing

HALF = "basic/half_plus_two"


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def wine():
    if not shutil.which("wine"):
        missing("Wine is not installed")
    prefix = environments.conda("windows-jdk", "--platform=win-64", "openjdk=17")
    (program,) = prefix.glob("Library/lib/jvm/bin/java.exe")
    env = {"WINEPREFIX": TOOLS / "wine", "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
    env |= {"WINEPATH": windows(prefix), "GATEWAY_CACHE_DIR": None}
    run("wine", "wineboot", env=env)

    def start(main, *arguments, classpath=(), process=None):
        entries = ";".join(map(windows, [core_jar(), programs(), *classpath]))
        command = "wine", program, "-cp", entries, main, *arguments
        return run(*command, env=env | {"GATEWAY_PROCESS": process}, timeout=900).stdout

    yield start, windows(program)
    run("wine", "wineboot", "--kill", env=env, check=False)


@pytest.fixture
def port(tmp_path):
    """Gives each connection a container's shell."""
    shell = list(map(str, far.container(tmp_path / "volume")))

    def serve():
        while True:
            try:
                connection, _ = server.accept()
            except OSError:
                return
            with connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                subprocess.run(
                    shell, stdin=connection, stdout=connection, env=environment(), check=False
                )

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield server.getsockname()[1]
        server.shutdown(socket.SHUT_RDWR)
        thread.join(60)
        assert not thread.is_alive()  # the far side has ended with the JVM


def test_windows_loads_calls_saves_and_watches(wine, port, tmp_path):
    start, program = wine
    relay = far.command(program, "-cp", windows(programs()), "Relay", port, "sh")
    models, jar = laptop.prepare(tmp_path)
    classpath = [runtimes.packed() / "runtime.jar", jar]
    laptop.check(start("Laptop", windows(models), classpath=classpath, process=relay), models)


def test_windows_is_told_of_the_setting_and_of_a_missing_docker(wine):
    classpath = [runtimes.packed() / "runtime.jar"]
    said = wine[0]("Survives", windows(model(HALF)), " ", "docker", classpath=classpath)
    unset, docker = said.splitlines()
    assert "to docker, or to wsl for WSL" in unset
    assert "Install Docker" in docker


def test_the_junit_suite_passes_on_a_far_side_that_is_sent_every_file():
    env = {"GATEWAY_TEST_PROCESS": far.blind()}
    run(sys.executable, "-m", "support.models", env={"PYTHONPATH": TESTS}, timeout=3600)
    run("gradle/run", ":gateway-core:testInChild", cwd=ROOT, env=env, timeout=1800)


def test_the_bridge_generated_classes_spark_and_each_packaging_work_with_a_child():
    files = "tfjava/test_tfjava", "tfjava/test_tfjava_libraries"
    files += "tools/test_codegen", "spark/test_spark"
    files += "hosts/test_java_modules", "hosts/test_java_hosts"
    chosen = "tfjava or codegen or spark or modules or spring or virtual or shading"
    pytest_run = sys.executable, "-m", "pytest", "-k", chosen, *(TESTS / f"{x}.py" for x in files)
    run(*pytest_run, cwd=ROOT, env={"GATEWAY_PROCESS": "child"}, timeout=900)


@pytest.mark.parametrize("check", full_heap.CHECKS)
def test_a_full_heap_on_the_near_side_loses_no_call_and_ends_no_watch(tmp_path, check):
    full_heap.check_full_heap(check, tmp_path, {"GATEWAY_PROCESS": "child"})


def test_a_stopped_process_keeps_deadlines_and_is_then_replaced():
    done = java("Survives", "stuck", model(HALF), env={"GATEWAY_PROCESS": "child"})
    late, lost, again = done.stdout.splitlines()
    assert late.startswith("DEADLINE_EXCEEDED The call has passed its deadline of 5 ms")
    assert lost.startswith("UNAVAILABLE")
    assert "has sent nothing for 30 s" in lost
    assert again == "[4.0]"


def test_silence_at_the_start_or_inside_a_message_is_no_hang():
    cut = f"printf 'savedmodel-gateway stdio {build()}\\n\\000\\365'; cat >/dev/null"
    said = java("Survives", model(HALF), "sleep 1000", far.command("sh", "-c", cut)).stdout
    assert "did not answer in 30 s" in said
    assert "has left a message truncated for 30 s" in said


def test_a_process_without_models_ends_and_the_next_load_starts_another():
    start = time.monotonic()
    done = java("Survives", "idle", model(HALF), env={"GATEWAY_PROCESS": "child"})
    assert (done.stdout, done.stderr) == ("[4.0]\n[4.0]\n", "")
    assert time.monotonic() - start >= 60
