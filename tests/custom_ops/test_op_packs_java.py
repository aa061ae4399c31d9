"""Op packs as Java dependencies: on the classpath, shaded, nested, and published."""

import re
import shutil
import sys
from importlib import metadata

import pytest

from gateway._java.environment import core_jar
from support import gradle, packs, pages, spring
from support.models import model
from support.op_libraries import op_library
from support.paths import ROOT
from support.processes import gateway, java_command, programs, python, run

TOKENS = "[[[a], [b], [c], [d], [[UNK]]]]"


def add_one_pack(variant="add_one"):
    return packs.library_pack(op_library(variant))


def tokenize_and_add():
    return [model("text/tokenizer"), "text", "a b c d e", model("packed/add_one"), "x", "1"]


def test_packs_are_found_in_jars_and_in_folders(tmp_path):
    shutil.unpack_archive(add_one_pack(), tmp_path / "a b+c", "zip")
    jar = shutil.copy(packs.tokenizer_pack(), tmp_path / "a b+c%20.jar")
    assert packs.call_from_java([jar, tmp_path / "a b+c"], *tokenize_and_add()) == [TOKENS, "[2]"]


def test_packs_are_found_side_by_side_in_a_shaded_jar(tmp_path):
    shaded = packs.merged(tmp_path / "all.jar", core_jar(), packs.tokenizer_pack(), add_one_pack())
    command = java_command("CallWithPacks", *tokenize_and_add(), jar=[shaded, programs()])
    done = run(*command, env={"GATEWAY_PYTHON": packs.bare_python()})
    assert (done.stdout.splitlines(), done.stderr) == ([TOKENS, "[2]"], "")


def test_a_pack_for_another_tensorflow_is_passed_over_or_else_reported(tmp_path):
    old = packs.with_manifest(
        add_one_pack(), tmp_path / "old.jar", lambda m: m.update(tensorflow="2.17.0")
    )
    call = [model("packed/add_one"), "x", "1"]
    assert packs.call_from_java([old, add_one_pack("add_two"), add_one_pack()], *call) == ["[3]"]
    (message,) = packs.call_from_java([old], *call)
    assert message.startswith("FAILED_PRECONDITION")
    assert "was built for TensorFlow 2.17.0" in message


def test_a_damaged_pack_fails_only_the_loads_that_need_it(tmp_path):
    damaged = packs.with_damage(add_one_pack(), tmp_path / "damaged.jar")
    tokens, message = packs.call_from_java([damaged, packs.tokenizer_pack()], *tokenize_and_add())
    assert tokens == TOKENS
    assert message.startswith("DATA_LOSS")
    assert "lib/add_one.so does not match its checksum" in message


@pytest.mark.parametrize("loader", spring.LOADERS)
def test_packs_are_found_nested_in_a_spring_boot_jar(loader, tmp_path):
    (tmp_path / "tmp").mkdir()

    def start(*jars):
        application = spring.application(
            tmp_path / "an app.jar", loader, "CallWithPacks", core_jar(), *jars
        )
        flags = ["--enable-native-access=ALL-UNNAMED", f"-Djava.io.tmpdir={tmp_path / 'tmp'}"]
        env = {"GATEWAY_PYTHON": packs.bare_python(), "GATEWAY_CACHE_DIR": tmp_path / "cache"}
        done = run("java", *flags, "-jar", application, *tokenize_and_add(), env=env)
        assert done.stderr == ""
        return done.stdout.splitlines()

    assert start(packs.tokenizer_pack(), add_one_pack()) == [TOKENS, "[2]"]
    assert list((tmp_path / "tmp").iterdir()) == []

    cached, message = start(
        packs.tokenizer_pack(), packs.with_damage(add_one_pack(), tmp_path / "damaged.jar")
    )
    assert cached == TOKENS
    assert "does not match its checksum" in message


def test_a_command_gets_a_copy_of_a_nested_pack(tmp_path):
    (tmp_path / "tmp").mkdir()
    jars = core_jar(), add_one_pack()
    application = spring.application(tmp_path / "app.jar", spring.LOADERS[0], "CallOnce", *jars)
    flags = ["-Dloader.main=savedmodel.gateway.Gateway", f"-Djava.io.tmpdir={tmp_path / 'tmp'}"]
    launcher = "org.springframework.boot.loader.launch.PropertiesLauncher"
    command = "java", *flags, "-cp", application, launcher, "run", model("packed/add_one")
    env = {"GATEWAY_PYTHON": packs.bare_python(), "GATEWAY_CACHE_DIR": tmp_path / "cache"}
    assert run(*command, env=env, input='{"inputs": [1]}').stdout == '{"outputs": [2]}\n'
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.fixture(scope="module")
def repository():
    def publish(folder):
        flags = [f"-Dmaven.repo.local={folder}", f"-Pgateway.python={sys.executable}"]
        run(ROOT / "gradle/run", "--quiet", "publishOpPacks", *flags, cwd=ROOT, timeout=900)

    scripts = [*ROOT.glob("gradle/*.gradle"), *ROOT.glob("java/*/build.gradle")]
    return packs.cached("maven", [core_jar(), *sorted(scripts), *packs.WRITER], publish)


@pytest.mark.long
def test_a_gradle_project_runs_the_tokenizer_with_only_the_core_and_the_text_pack(
    repository, tmp_path
):
    script = pages.example("op-packs.md", "groovy")
    script = re.sub(r"(?<=tensorflow-text:)[\d.]+", metadata.version("tensorflow-text"), script)
    script += "compileJava.options.compilerArgs += ['-Xlint:all', '-Werror']\n"
    sources, tokenizer = tmp_path / "src/main/java", model("text/tokenizer")
    codegen = ["codegen", tokenizer, "--package", "com.example", "-o", sources]
    run(packs.bare_python(), "-P", "-m", "gateway", *codegen)
    (sources / "Main.java").write_text(pages.example("codegen.md", "java", "class Main"))

    missing = python("import tensorflow_text", executable=packs.bare_python(), check=False)
    assert "ModuleNotFoundError" in missing.stderr
    arguments = ["run", f"--args='{tokenizer}'", f"-Dmaven.repo.local={repository}"]
    done = gradle.build(tmp_path, script, *arguments, env={"GATEWAY_PYTHON": packs.bare_python()})
    assert done.stdout.strip() == TOKENS


def test_the_ready_forest_pack_has_a_licence_and_answers_as_the_wheel_does(repository):
    (jar,) = repository.glob("savedmodel/gateway/gateway-ops-ydf-tf/*/*.jar")
    assert b"<artifactId>gateway-ops-ydf-tf<" in jar.with_suffix(".pom").read_bytes()
    assert any(b"Apache License" in v for k, v in packs.entries(jar).items() if "/LICENSE" in k)

    request = {"input": '{"inputs": {"size": [0.1, 0.9], "colour": ["red", "red"]}}'}
    command = ["run", model("forest/trees")]
    packed = run(packs.bare_python(), "-P", "-m", "gateway", *command, "--op-pack", jar, **request)
    assert (packed.stdout, packed.stderr) == (gateway(*command, **request).stdout, "")
