"""The far side in a root that has only a JRE and a shell, as a stock image has."""

import os
import shutil

import pytest

from support import far, laptop, packs, pages, runtimes
from support.models import model
from support.op_libraries import op_library
from support.processes import java

pytestmark = pytest.mark.xdist_group("far container")

CACHE = "/var/cache/savedmodel-gateway"
COUNTING = 'tee "$0" | "$@"'


@pytest.fixture(scope="module")
def runtime():
    return runtimes.packed() / "runtime.jar"


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    return tmp_path_factory.mktemp("volume")


def on_path(folder):
    return {"PATH": f"{folder}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}


def test_docker_is_sent_all_that_it_needs_and_only_once(tmp_path, runtime, volume):
    sent = tmp_path / "sent"
    record = far.stand_in(
        tmp_path / "bin", "docker", ["sh", "-c", COUNTING, sent, *far.container(volume)]
    )
    env = on_path(record.parent) | {"GATEWAY_PROCESS": "docker"}
    for name in "first", "second":
        models, jar = laptop.prepare(tmp_path / name)
        done = java("Laptop", models, classpath=[runtime, jar], env=env)
        laptop.check(done.stdout, models)
    graph = (models / "tokenizer/saved_model.pb").read_bytes()
    assert graph[1000:2000] not in sent.read_bytes()
    assert sent.stat().st_size < 1e6
    assert record.read_text().split() == [
        *("run", "--interactive", "--rm", "--network=none", "--log-driver=none"),
        *(f"--volume=savedmodel-gateway:{CACHE}", f"--env=GATEWAY_CACHE_DIR={CACHE}"),
        *("eclipse-temurin:17-jre", "sh"),
    ]


@pytest.mark.parametrize("unpacked", [False, True], ids=["jar", "folder"])
def test_wsl_is_sent_an_op_pack(tmp_path, runtime, volume, unpacked):
    record = far.stand_in(tmp_path / "bin", "wsl.exe", far.container(volume))
    pack = packs.library_pack(op_library("add_one"))
    if unpacked:
        shutil.unpack_archive(pack, pack := tmp_path / "classes", "zip")
    env = on_path(record.parent) | {"GATEWAY_PROCESS": "wsl"}
    done = java(
        "CallWithPacks", model("packed/add_one"), "x", "4", classpath=[runtime, pack], env=env
    )
    assert (done.stdout, record.read_text().split()) == ("[5]\n", ["--exec", "sh"])


def test_the_image_can_be_chosen_and_a_missing_docker_is_named(tmp_path, runtime):
    def failure(path, image):
        arguments = model("basic/half_plus_two"), "docker"
        flags = [f"-Dgateway.image={image}"]
        return java(
            "Survives", *arguments, classpath=[runtime], flags=flags, env={"PATH": path}
        ).stdout

    assert "Install Docker, start it, and put `docker` on the PATH" in failure(tmp_path, "")
    record = far.stand_in(tmp_path, "docker", ["/bin/sh"])
    assert "Its last output: There is no java on the PATH." in failure(tmp_path, "my/image:1")
    assert record.read_text().split()[-2] == "my/image:1"
    assert "is the name of an image" in failure(tmp_path, "--privileged")


@pytest.mark.parametrize("setting", ["", "child"])
def test_a_mac_is_told_the_manuals_lines_for_maven_and_gradle(setting):
    flags = ["-Dos.name=Mac OS X", "-Dos.arch=aarch64"]
    said = java("Survives", model("basic/half_plus_two"), setting, flags=flags).stdout
    assert said.startswith("FAILED_PRECONDITION savedmodel-gateway runs TensorFlow on Linux")
    for code in pages.examples("other-process.md", "xml") + pages.examples(
        "other-process.md", "groovy"
    ):
        assert " ".join(code.replace("x86_64", "aarch64").split()) in " ".join(said.split())
