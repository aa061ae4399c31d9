"""gateway-tfjava in a user's build: alone, and beside the library that it stands in for."""

import os
import re
import shutil
import zipfile
from importlib import metadata

import pytest

from gateway._java.environment import core_jar
from support import gradle, maven, tfjava
from support.models import model
from support.paths import ROOT, TESTS
from support.processes import run

TOKENIZE = TESTS / "tfjava/Tokenize.java"
TOKENS = "[a, b, c, d, [UNK]]\n[0, 5]\n"
BOTH = "Both gateway-tfjava and TensorFlow Java are on the classpath"
REAL = "org.tensorflow:tensorflow-core-api:1.1.0"
VERSION = metadata.version("savedmodel-gateway")

POM = f"""
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId> <artifactId>app</artifactId> <version>1</version>
  <properties>
    <maven.compiler.source>17</maven.compiler.source>
    <maven.compiler.target>17</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>savedmodel.gateway</groupId>
      <artifactId>gateway-tfjava</artifactId>
      <version>{VERSION}</version>
    </dependency>
  </dependencies>
  <build><plugins><plugin>
    <artifactId>maven-dependency-plugin</artifactId>
    <version>3.8.1</version>
    <executions><execution><goals><goal>copy-dependencies</goal></goals><phase>package</phase>
    </execution></executions>
  </plugin></plugins></build>
</project>
"""

GRADLE_BUILD = f"""
plugins {{ id 'java' }}
repositories {{ maven {{ url = '{maven.REPOSITORY.as_uri()}' }}; mavenCentral() }}
dependencies {{
    implementation '{REAL}'
    implementation 'savedmodel.gateway:gateway-tfjava:{VERSION}'
}}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "src/main/java").mkdir(parents=True)
    shutil.copy(TOKENIZE, tmp_path / "src/main/java")
    return tmp_path


@pytest.mark.long
def test_a_maven_project_needs_one_dependency_and_gets_no_natives(project):
    (project / "pom.xml").write_text(POM)
    maven.package(project)
    jars = sorted((project / "target/dependency").iterdir())
    done = tfjava.java([project / "target/app-1.jar", *jars], "Tokenize", model("text/tokenizer"))
    assert (done.stdout, done.stderr) == (TOKENS, "")
    for jar in jars:
        with zipfile.ZipFile(jar) as opened:
            assert not [name for name in opened.namelist() if name.endswith((".so", ".so.2"))]
    (core_pom,) = maven.REPOSITORY.glob("savedmodel/gateway/gateway-core/*/*.pom")
    assert "<dependency>" not in core_pom.read_text()


def _dependency(group, artifact, version):
    parts = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
    return f"<dependency>{parts}<version>{version}</version></dependency>"


def _library_with_protobuf(version, depth):
    """Publishes a chain of libraries, and returns a dependency that has protobuf at that depth."""
    dependency = _dependency("com.google.protobuf", "protobuf-java", version)
    for level in range(1, depth):
        folder = maven.REPOSITORY / "example" / f"level{level}" / version
        folder.mkdir(parents=True, exist_ok=True)
        own = _dependency("example", f"level{level}", version)
        names = own.removeprefix("<dependency>").removesuffix("</dependency>")
        (folder / f"level{level}-{version}.pom").write_text(
            f"<project><modelVersion>4.0.0</modelVersion>{names}"
            f"<dependencies>{dependency}</dependencies></project>"
        )
        zipfile.ZipFile(folder / f"level{level}-{version}.jar", "w").close()
        dependency = own
    return dependency


def _packaged_after_the_bridge(project, dependency):
    (project / "pom.xml").write_text(POM.replace("</dependencies>", f"{dependency}</dependencies>"))
    maven.package(project)
    jars = sorted((project / "target/dependency").iterdir())
    return jars, [jar.name for jar in jars if jar.name.startswith("protobuf-java")]


@pytest.mark.long
@pytest.mark.parametrize(("version", "depth"), [("4.36.2", 2), ("4.36.2", 4), ("3.11.4", 2)])
def test_maven_keeps_the_protobuf_of_a_library_that_follows_the_bridge(project, version, depth):
    shutil.copy(TESTS / "tfjava/ListNodes.java", project / "src/main/java")
    jars, protobuf = _packaged_after_the_bridge(project, _library_with_protobuf(version, depth))
    assert protobuf == [f"protobuf-java-{version}.jar"]
    graph = model("frozen/table") / "graph.pb"
    done = tfjava.java([project / "target/app-1.jar", *jars], "ListNodes", graph, check=False)
    if version == "3.11.4":
        assert "protobuf-java-3.11.4.jar" in done.stderr
        assert "Add a direct dependency on com.google.protobuf:protobuf-java" in done.stderr
    else:
        assert "<Placeholder 'x'>" in done.stdout


@pytest.mark.long
def test_the_manuals_dependency_on_tribuo_keeps_its_protobuf_and_brings_no_natives(project):
    page = (ROOT / "docs/tensorflow-java.md").read_text()
    (dependency,) = [x for x in re.findall(r"```xml\n(.*?)```", page, re.DOTALL) if "tribuo" in x]
    jars, protobuf = _packaged_after_the_bridge(project, dependency)
    assert protobuf == ["protobuf-java-3.25.6.jar"]
    assert [jar.name for jar in jars if jar.name.startswith("tensorflow-core")] == [
        "tensorflow-core-native-1.1.0.jar"
    ]


def test_a_module_that_requires_tensorflow_runs_on_the_module_path(tmp_path):
    (tmp_path / "module-info.java").write_text("module app { requires tensorflow; }")
    (tmp_path / "Tokenize.java").write_text("package app;\n" + TOKENIZE.read_text())
    path = os.pathsep.join(map(str, [*tfjava.classpaths().ours, tmp_path / "out"]))
    run("javac", "-p", path, "-d", tmp_path / "out", *tmp_path.glob("*.java"))
    done = run("java", *tfjava.FLAGS, "-p", path, "-m", "app/app.Tokenize", model("text/tokenizer"))
    assert done.stdout == TOKENS


def test_the_compiler_refuses_what_is_left_out(tmp_path):
    source = tmp_path / "Builds.java"
    body = "Object add() { return org.tensorflow.op.Ops.create().constant(1); }"
    source.write_text(f"class Builds {{ org.tensorflow.Server server; {body} }}")
    real, ours = tfjava.classpaths()
    tfjava.javac(real, tmp_path, source)
    said = tfjava.javac(ours, tmp_path, "-Xlint:deprecation", source, check=False).stderr
    assert "2 errors" in said
    assert "create() in Ops has been deprecated" in said


@pytest.mark.parametrize("first", ["real", "ours"])
def test_the_compiler_refuses_both_libraries(tmp_path, first):
    real, ours = tfjava.classpaths()
    both = real + ours if first == "real" else ours + real
    done = tfjava.javac(both, tmp_path, TOKENIZE, check=False)
    assert done.returncode == 1
    assert f"error: {BOTH}" in done.stderr


def test_a_program_refuses_to_run_with_both_libraries(tmp_path):
    real, ours = tfjava.classpaths()
    tfjava.javac(real, tmp_path, TOKENIZE)
    done = tfjava.java([*ours, *real, tmp_path], "Tokenize", model("text/tokenizer"), check=False)
    assert done.returncode == 1
    assert f"IllegalStateException: {BOTH}" in done.stderr
    assert f"{real[0].name}. Remove or exclude org.tensorflow:tensorflow-core-" in done.stderr


def test_a_clash_with_djls_copy_names_djls_artifact(tmp_path):
    real, ours = tfjava.classpaths()
    copy = shutil.copy(real[0], tmp_path / "tensorflow-api-0.36.0.jar")
    said = tfjava.javac([*ours, copy], tmp_path, TOKENIZE, check=False).stderr
    assert "Remove or exclude ai.djl.tensorflow:tensorflow-api" in said
    assert "tensorflow-core-api" not in said


@pytest.mark.long
@pytest.mark.parametrize("other", [REAL, "ai.djl.tensorflow:tensorflow-api:0.36.0"])
def test_gradle_refuses_both_libraries(project, other):
    maven.publish()
    done = gradle.build(project, GRADLE_BUILD.replace(REAL, other), "compileJava", check=False)
    assert done.returncode == 1
    assert f"capability '{other.rpartition(':')[0]}" in done.stderr


def test_beside_tensorflow_javas_natives_the_core_needs_a_child_process(tmp_path):
    classpath = [*tfjava.classpaths().real, core_jar(), tmp_path]
    tfjava.javac(classpath, tmp_path, TESTS / "tfjava/BesideRealNatives.java")
    done = tfjava.java(classpath, "BesideRealNatives", model("basic/half_plus_two"))
    version, refusal, afterwards = done.stdout.splitlines()
    assert version.startswith("2.18.")
    assert refusal.startswith("FAILED_PRECONDITION: Another TensorFlow is already loaded")
    assert afterwards == "serving_default"
    half, child = model("basic/half_plus_two"), ["-Dgateway.process=child"]
    done = tfjava.java(classpath, "BesideRealNatives", half, flags=child)
    assert done.stdout.splitlines() == [version, afterwards]
