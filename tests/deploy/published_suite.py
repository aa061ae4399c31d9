"""The jars of `make publish-runtime`, in users' builds and on hosts that have only Java."""

import shutil
import sys
from pathlib import Path

import pytest

from gateway._java.environment import core_jar, version
from portable import machines
from support import environments, gradle, maven, pages, roots, runtimes, tuning
from support.models import model
from support.op_libraries import op_library
from support.paths import ROOT, TESTS
from support.processes import jdks, run
from support.runtimes import check_answers

LONG = 3600
CALLS = ["/tokenizer", "text", "a b e", "/ranker", "text", "a,b,c"]
SPRING = """
<parent>
  <groupId>org.springframework.boot</groupId>
  <artifactId>spring-boot-starter-parent</artifactId>
  <version>4.2.0</version>
  <relativePath/>
</parent>
<build>
  <finalName>app</finalName>
  <plugins><plugin>
    <groupId>org.springframework.boot</groupId>
    <artifactId>spring-boot-maven-plugin</artifactId>
    <configuration><mainClass>Deployed</mainClass></configuration>
  </plugin></plugins>
</build>
"""


@pytest.fixture(scope="module")
def published():
    maven.publish()
    run("make", "publish-runtime", f"GRADLE_FLAGS={maven.FLAG}", cwd=ROOT, timeout=LONG)
    folder = maven.REPOSITORY / "savedmodel/gateway/gateway-runtime" / version()
    return folder / f"gateway-runtime-{version()}-linux-x86_64.jar"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    ranker = tuning.ranker(tmp_path_factory.mktemp("tuned") / "ranker")
    return {"/tokenizer": model("text/tokenizer"), "/ranker": ranker}


def built(folder, pom):
    (folder / "src/main/java").mkdir(parents=True)
    for name in "Deployed", "CallWithPacks":
        shutil.copy(TESTS / f"java/{name}.java", folder / "src/main/java")
    (folder / "pom.xml").write_text(pom)
    maven.package(folder)
    return folder / "target/app.jar"


def with_the_manuals_dependencies(rest=None):
    """Returns the POM that shades and relocates or, given the rest of another, that one."""
    before, after = (TESTS / "deploy/relocating.xml").read_text().split("<dependencies>")
    after = f"{rest}</project>" if rest else after.partition("</dependencies>")[2]
    return before + pages.example("deploy.md", "xml") + after


def test_the_runtime_is_small_and_portable(published):
    assert published.stat().st_size < 200e6
    assert tuple(map(int, runtimes.lines(published, "glibc")[0].split("."))) <= (2, 28)


def test_the_readmes_first_screen(published, tmp_path):
    (tmp_path / "src/main/java").mkdir(parents=True)
    line = pages.example("../README.md", "java")
    (tmp_path / "src/main/java/Main.java").write_text(
        "import java.util.*; import savedmodel.gateway.*;\n"
        f"public class Main {{ public static void main(String[] a) {{ {line} }} }}"
    )
    script = "plugins { id 'application' }\napplication.mainClass = 'Main'\n"
    script += pages.example("../README.md", "groovy")
    gradle.build(tmp_path, script, "installDist", maven.FLAG)
    (jars,) = tmp_path.glob("build/install/*/lib")
    read = {"/lib-app": jars, "/tokenizer": model("text/tokenizer")}
    done = run(*roots.only_java("-cp", "/lib-app/*", "Main", read=read))
    assert (done.stdout, done.stderr) == (pages.promised(line), "")


@pytest.fixture(scope="module")
def shaded(published, tmp_path_factory):
    return built(tmp_path_factory.mktemp("shaded"), with_the_manuals_dependencies())


@pytest.mark.parametrize("jdk", jdks())
def test_a_relocated_and_minimised_jar_maps_nothing_of_the_hosts(shaded, models, jdk):
    arguments = "--enable-native-access=ALL-UNNAMED", "-cp", "/app.jar", "Deployed", *CALLS
    done = run(*roots.only_java(*arguments, read=models | {"/app.jar": shaded}, jdk=jdk))
    assert roots.foreign(check_answers(done), "/tmp", jdk) == []


def test_it_runs_on_glibc_2_28(shaded, models):
    java = machines.old_java()
    calls = [models.get(word, word) for word in CALLS]
    enter = machines.old_root([java.parents[3], shaded, *models.values()], [])
    rest = check_answers(
        run(*enter, java, "-cp", shaded, "Deployed", *calls, env=runtimes.NO_CACHE)
    )
    assert any(line.endswith("/libc-2.28.so") for line in rest)


def test_a_jar_for_both_platforms_runs_on_each(published, models, tmp_path):
    flags = "ARCH=aarch64", f"GRADLE_FLAGS={maven.FLAG}"
    run("make", "publish-runtime", *flags, cwd=ROOT, timeout=LONG)
    test_the_runtime_is_small_and_portable(Path(str(published).replace("x86_64", "aarch64")))
    added = "".join(
        f"<dependency><groupId>savedmodel.gateway</groupId><artifactId>gateway-{name}</artifactId>"
        "<classifier>linux-aarch64</classifier></dependency>"
        for name in ("runtime", "fast", "ops-tensorflow-text")
    )
    before, end, after = with_the_manuals_dependencies().rpartition("</dependencies>")
    jar = built(tmp_path, before + added + end + after)
    read = models | {"/app.jar": jar}
    check_answers(run(*roots.only_java("-cp", "/app.jar", "Deployed", *CALLS, read=read)))

    system, cache = machines.emulator(), tmp_path / "cache"
    command = system / "run", system / "java/bin/java", "-cp", jar, "Deployed"
    calls = [models.get(word, word) for word in CALLS]
    env = {"GATEWAY_CACHE_DIR": cache}
    done = run(*command, *calls, env=env, timeout=LONG)
    done.stderr = machines.without_emulators_log(done.stderr)
    mapped = [Path(line) for line in check_answers(done) if line.startswith("/")]
    outside = {x.name for x in mapped if not x.is_relative_to(cache) and "/jvm/" not in str(x)}
    assert [x for x in outside if not (roots.C_RUNTIME.fullmatch(x) or x[:5] == "libz.")] == []


def test_a_runtime_for_a_newer_glibc_says_so_there():
    jar = runtimes.packed() / "runtime.jar"
    if (needed := runtimes.lines(jar, "glibc")[0]) == "2.28":
        pytest.skip("this environment is portable")
    java = machines.old_java()
    enter = machines.old_root([java.parents[3], jar], [])
    done = run(*enter, java, "-jar", jar, "doctor", env=runtimes.NO_CACHE, check=False)
    assert f"It was built for a newer Linux than this, with glibc {needed}." in done.stdout


def test_a_spring_boot_jar_is_unpacked_for_an_image_and_runs_read_only(published, models, tmp_path):
    jar = built(tmp_path / "project", with_the_manuals_dependencies(SPRING))
    launcher = "org.springframework.boot.loader.launch.PropertiesLauncher"
    command = "java", "-cp", jar, "-Dloader.main=savedmodel.gateway.Gateway", launcher, "unpack"
    run(*command, env={"GATEWAY_CACHE_DIR": tmp_path / "cache"}, umask=0o022)
    read = models | {"/app.jar": jar, "/opt/gateway": tmp_path / "cache"}
    options = {"env": {"GATEWAY_CACHE_DIR": "/opt/gateway"}, "temporary": False}
    options["modules"] = "java.base,java.logging"
    rest = check_answers(run(*roots.only_java("-jar", "/app.jar", *CALLS, read=read, **options)))
    assert "children false" in rest


def test_a_spring_boot_jar_tunes_and_runs_models_where_there_is_only_java(
    published, models, tmp_path
):
    """The op pack is a jar inside the jar, which the commands' child process cannot read."""
    jar = built(tmp_path / "project", with_the_manuals_dependencies(SPRING))
    launcher = "org.springframework.boot.loader.launch.PropertiesLauncher"

    def tool(*arguments, **options):
        main = "-cp", "/app.jar", "-Dloader.main=savedmodel.gateway.Gateway", launcher
        read = models | {"/app.jar": jar}
        command = roots.only_java(*main, *arguments, read=read, modules="java.base,java.logging")
        return run(*command, **options)

    request = '{"instances": ["a b e"]}'
    done = tool("run", "/tokenizer", input=request)
    assert (done.stdout, done.stderr) == ('{"predictions": [[["a"], ["b"], ["[UNK]"]]]}\n', "")
    assert "Try next" in tool("profile", "/ranker", "-", "--require-tuned", input=request).stdout
    assert 'Wrote "/tmp/out"' in tool("tune", "/tokenizer", "-o", "/tmp/out").stdout


def pack(python, jar, *arguments, **options):
    command = python, "-P", "-m", "gateway", "runtime", "pack", "-o", jar, *arguments
    return run(*command, timeout=LONG, **options)


def test_packing_again_elsewhere_gives_the_same_bytes(published, tmp_path):
    python = run(ROOT / "java/runtime/environment", timeout=LONG).stdout.strip()
    env = {"TZ": "Asia/Tokyo", "TMPDIR": tmp_path}
    pack(python, "again.jar", cwd=tmp_path, env=env, umask=0o077)
    assert (tmp_path / "again.jar").read_bytes() == published.read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["again.jar"]


def test_the_systems_python_can_be_packed_with_a_loose_library(tmp_path):
    system = Path(f"/usr/bin/python{environments.VERSION}")
    if not list(Path("/usr/lib").glob(f"*/libpython{environments.VERSION}.so.1.0")):
        pytest.skip("the system has no Python of this version with its shared library")
    python = environments.linked(tmp_path / "env", base=system)
    needs = "--model", model("packed/add_one"), "--library", op_library("add_one")
    pack(python, tmp_path / "runtime.jar", *needs)
    application = runtimes.fat_jar(
        tmp_path / "app.jar", "Deployed", core_jar(), tmp_path / "runtime.jar"
    )
    read = {"/app.jar": application, "/model": model("packed/add_one")}
    done = run(*roots.only_java("-jar", "/app.jar", "/model", "x", "1", read=read))
    answer, *rest = done.stdout.splitlines()
    assert (answer, roots.foreign(rest, "/tmp"), done.stderr) == ("[2]", [], "")


def test_a_model_that_does_not_load_leaves_the_old_jar(tmp_path):
    (tmp_path / "runtime.jar").write_text("old")
    arguments = tmp_path / "runtime.jar", "--model", model("broken/cut_variables")
    done = pack(sys.executable, *arguments, "--installed-tensorflow", check=False)
    assert "failed its trial" in done.stderr
    assert "has truncated or damaged variables" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
