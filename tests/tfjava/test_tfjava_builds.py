"""gateway-tfjava in a user's build: alone, and beside the library that it stands in for."""

import os
import shutil
import zipfile
from importlib import metadata

import pytest

from gateway._java.environment import core_jar
from support import gradle, maven, tfjava
from support.models import model
from support.paths import TESTS
from support.processes import run

TOKENIZE = TESTS / "tfjava/Tokenize.java"
TOKENS = "[a, b, c, d, [UNK]]\n[0, 5]\n"
BOTH = "Both gateway-tfjava and TensorFlow Java are on the classpath"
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
    implementation 'org.tensorflow:tensorflow-core-api:1.1.0'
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


def test_a_module_that_requires_tensorflow_runs_on_the_module_path(tmp_path):
    (tmp_path / "module-info.java").write_text("module app { requires tensorflow; }")
    (tmp_path / "Tokenize.java").write_text("package app;\n" + TOKENIZE.read_text())
    path = os.pathsep.join(map(str, [*tfjava.classpaths().ours, tmp_path / "out"]))
    run("javac", "-p", path, "-d", tmp_path / "out", *tmp_path.glob("*.java"))
    done = run("java", *tfjava.FLAGS, "-p", path, "-m", "app/app.Tokenize", model("text/tokenizer"))
    assert done.stdout == TOKENS


def test_the_compiler_refuses_what_is_left_out(tmp_path):
    source = tmp_path / "Builds.java"
    source.write_text("class Builds { org.tensorflow.Graph graph; org.tensorflow.op.Ops ops; }")
    real, ours = tfjava.classpaths()
    tfjava.javac(real, tmp_path, source)
    assert "2 errors" in tfjava.javac(ours, tmp_path, source, check=False).stderr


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
    assert real[0].name in done.stderr


@pytest.mark.long
def test_gradle_refuses_both_libraries(project):
    maven.publish()
    done = gradle.build(project, GRADLE_BUILD, "compileJava", check=False)
    assert done.returncode == 1
    assert "capability 'org.tensorflow:tensorflow-core-api" in done.stderr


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
