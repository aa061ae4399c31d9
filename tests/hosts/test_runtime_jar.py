"""The real runtime jar: what it holds, and models run from it where there is only Java."""

import ast
import gzip
import hashlib
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from gateway._java.environment import core_jar
from gateway._pack.runtime import layer
from gateway._tf import machine
from support import environments, exits, packs, roots, runtimes
from support.models import model
from support.op_libraries import op_library
from support.paths import ROOT
from support.processes import gateway, java, jdks, python, run
from support.runtimes import TOKENS

CALLS = ["/models/tokenizer", "text", "a b e", "/models/ranker", "text", "a,b,c"]


@pytest.fixture(scope="module")
def jar():
    return runtimes.packed() / "runtime.jar"


@pytest.fixture(scope="module")
def cache(jar, tmp_path_factory):
    """It is filled as an image's is, with an op pack that the runtime was not packed with."""
    folder = tmp_path_factory.mktemp("image") / "cache"
    classpath = f"{core_jar()}:{jar}:{runtimes.tools()}:{packs.library_pack(op_library('add_one'))}"
    command = "java", "-cp", classpath, "savedmodel.gateway.Gateway", "unpack"
    done = run(*command, env={"GATEWAY_CACHE_DIR": folder}, umask=0o022)
    assert done.stdout.endswith(
        "is ready for any user who can reach it and names it as the cache\n"
    )
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def application(jar, tmp_path_factory):
    """Returns what a root needs to run a fat jar."""
    path = tmp_path_factory.mktemp("application") / "app.jar"
    others = core_jar(), jar, packs.library_pack(op_library("add_one"))
    yield {
        "/app.jar": runtimes.fat_jar(path, "Deployed", *others, tokenizer=model("text/tokenizer")),
        "/models/tokenizer": model("text/tokenizer"),
        "/models/ranker": jar.with_name("ranker"),
        "/models/add_one": model("packed/add_one"),
        "/models/loop": model("basic/loop"),
        "/models/versions": model("basic/versions"),
    }
    path.unlink()


def check_isolated(done, cache):
    """Returns the lines after the two answers."""
    rest = runtimes.check_answers(done)
    assert f"user {roots.USER}" in rest
    assert roots.foreign(rest, cache) == []
    return rest


def test_a_fat_jar_runs_both_models_in_a_root_with_only_java(application):
    calls = ["classpath:tokenizer", *CALLS[1:]]
    done = run(*roots.only_java("-jar", "/app.jar", *calls, read=application))
    rest = check_isolated(done, f"/tmp/savedmodel-gateway-{roots.USER}")
    assert "children false" in rest  # the op index came ready made


def in_image(application, cache, *arguments, **options):
    read, env = application | {"/cache": cache}, {"GATEWAY_CACHE_DIR": "/cache"}
    return roots.only_java(*arguments, read=read, env=env, temporary=False, **options)


def test_it_runs_from_an_images_cache_with_nothing_to_write_to(application, cache):
    calls = [*CALLS, "/models/add_one", "x", "1"]
    rest = check_isolated(run(*in_image(application, cache, "-jar", "/app.jar", *calls)), "/cache")
    assert (rest[0], rest[2]) == ("[2]", "children false")


def test_it_watches_and_traces_there(application, cache):
    arguments = "-cp", "/app.jar", "Operates", "/models/versions", "/models/tokenizer"
    read, env = application | {"/cache": cache}, {"GATEWAY_CACHE_DIR": "/cache"}
    done = run(*roots.only_java(*arguments, read=read, env=env))
    assert done.stdout == "OptionalLong[10] true\n"


@pytest.mark.parametrize("how", exits.JAVA)
def test_each_way_of_exiting_is_clean_there(application, cache, how, tmp_path):
    arguments = "-cp", "/app.jar", "Exits", how, "/models/tokenizer", "/models/loop"
    exits.check_ending(how, exits.start(in_image(application, cache, *arguments)), wrapped=True)


def test_doctor_needs_only_the_jar(jar, cache):
    read = {"/runtime.jar": jar, "/cache": cache, "/model": model("basic/half_plus_two")}
    arguments = "-Dgateway.cache=/cache", "-jar", "/runtime.jar", "doctor", "/model", "/none"
    command = roots.only_java(*arguments, read=read, temporary=False, jdk=max(jdks()))
    done = run(*command, check=False)
    verdicts = re.findall(r"^(\w+) +(.*?)  ", done.stdout, re.MULTILINE)
    assert [name for verdict, name in verdicts if verdict == "ok"] == [
        *("Java", "runtime", "model", "TensorFlow", "op pack", "engine")
    ]
    assert 'PROBLEM model         "/none" does not exist.' in done.stdout
    assert (done.returncode, done.stderr) == (1, "")
    done = run("java", "-jar", jar, "nonsense", check=False)
    assert (done.returncode, done.stderr[:6]) == (2, "Usage:")


def test_the_tools_run_in_a_root_with_only_java(application, cache):
    def tool(*arguments, **options):
        read = application | {"/tools.jar": runtimes.tools(), "/cache": cache}
        main = "-cp", "/app.jar:/tools.jar", "savedmodel.gateway.Gateway"
        env = {"GATEWAY_CACHE_DIR": "/cache", "PYTHONHOME": "/none"}
        return run(*roots.only_java(*main, *arguments, read=read, env=env), **options)

    done = tool("run", "/models/add_one", input='{"inputs": [1]}')  # its op is on the classpath
    assert (done.stdout, done.stderr) == ('{"outputs": [2]}\n', "")
    done = tool("tune", "/models/ranker", "-o", "/tmp/out", "--seconds", "0.01")
    assert ("s  Trying OpenVINO\n" in done.stderr, "rejected" in done.stdout) == (True, False)
    assert 'Wrote "/tmp/out"' in done.stdout
    done = tool("inspect", "/none", check=False)
    assert (done.returncode, done.stderr[:30]) == (1, 'Error: "/none" does not exist.'), done.stderr
    assert "read only local files" in tool("inspect", "s3://bucket/m", check=False).stderr


def test_a_tool_says_which_jar_it_needs(jar, cache, tmp_path):
    listing = runtimes.listing(runtimes.tools(), "tools").replace("libpython3.", "libpython2.")
    name = f"{layer.ROOT}{machine.PLATFORM}/tools.txt"
    other = packs.write_jar(tmp_path / "other.jar", {name: listing})
    main = "savedmodel.gateway.Gateway"
    done = from_jar(jar, cache, main, "inspect", "model", classpath=[other], check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("Error: This command needs the tools in savedmodel.gateway:")


def from_jar(jar, cache, main, *arguments, classpath=(), env=None, **options):
    env = {"GATEWAY_CACHE_DIR": cache} | (env or {})
    return java(main, *arguments, classpath=[jar, *classpath], env=env, **options)


def test_it_comes_after_a_named_python_and_before_any_other(jar, cache):
    def tensorflow(**env):
        lines = from_jar(jar, cache, "Deployed", model("text/tokenizer"), "text", "a", env=env)
        return next(Path(x) for x in lines.stdout.splitlines() if "libtensorflow_cc" in x)

    assert tensorflow(VIRTUAL_ENV=sys.prefix).is_relative_to(cache)
    assert tensorflow(GATEWAY_PYTHON=packs.bare_python()).is_relative_to(sys.prefix)


def test_the_variables_of_another_python_do_not_reach_it(jar, cache, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit")
    env = {"PYTHONHOME": tmp_path, "PYTHONPATH": tmp_path, "LD_LIBRARY_PATH": tmp_path}
    (tmp_path / "libffi-gateway.so.8").write_text("not a library")
    pack = packs.library_pack(op_library("add_two"))  # which a child process must try
    call = model("packed/add_one"), "x", "1"
    done = from_jar(jar, cache, "CallWithPacks", *call, classpath=[pack], env=env, cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("[3]\n", "")


def test_what_is_missing_is_cured_without_pip(jar, cache, tmp_path):
    files = packs.entries(jar)
    kept = {k: v for k, v in files.items() if k.endswith("/base.txt")}  # the cache has the rest
    base = packs.write_jar(tmp_path / "base.jar", kept)
    calls = [model("text/tokenizer"), "text", "a", model("broken/custom_op"), "x", "1"]
    done = from_jar(base, cache, "CallWithPacks", *calls, jar.with_name("ranker"), "text", "a")
    text, own, _ = done.stdout.splitlines()
    assert "Add the dependency savedmodel.gateway:gateway-ops-tensorflow-text, of release" in text
    assert "give the model to `gateway runtime pack --model`" in own
    assert "Add the dependency savedmodel.gateway:gateway-fast, with the classifier" in done.stderr
    assert "pip" not in done.stdout + done.stderr


def test_it_runs_on_the_module_path(jar, cache):
    flags = ["--module-path", f"{core_jar()}:{jar}", "--add-modules=savedmodel.gateway"]
    flags += ["--add-modules=savedmodel.gateway.runtime"]
    call = model("text/tokenizer"), "text", "a b e"
    done = java("CallWithPacks", *call, jar=[], flags=flags, env={"GATEWAY_CACHE_DIR": cache})
    assert (done.stdout, done.stderr) == (f"{TOKENS}\n", "")


def test_class_loaders_share_it_and_are_collected(application, cache):
    arguments = application["/app.jar"], model("text/tokenizer")
    done = java("Loaders", *arguments, jar=[], env={"GATEWAY_CACHE_DIR": cache})
    lines = ["[[[a]]]", "[[[a]]]", "collected true true", "[[[a]]]", "collected true"]
    assert (done.stdout.splitlines(), done.stderr) == (lines, "")


def test_it_lists_its_contents_and_has_each_third_partys_licence(jar):
    with zipfile.ZipFile(jar) as opened:
        for kind in "base", "engine":
            folder = f"{layer.ROOT}{kind}-{runtimes.lines(jar, 'id', kind)[0]}/"
            licensed = set()
            for line in runtimes.lines(jar, "license", kind):
                checksum, _, _, path = line.split(" ", 3)
                assert hashlib.sha256(opened.read(folder + path)).hexdigest() == checksum
                licensed.add(path.split("/")[1])
            assert licensed == {x.split()[0] for x in runtimes.lines(jar, "component", kind)}
            checksum, _, size, path = next(
                x for x in runtimes.lines(jar, "file", kind) if "META" in x
            ).split(" ", 3)
            content = gzip.decompress(opened.read(f"{folder}files/{path}.gz"))
            assert (hashlib.sha256(content).hexdigest(), len(content)) == (checksum, int(size))
    assert f"CPython {sys.version.split()[0]}" in runtimes.lines(jar, "component")
    assert "No licence text" not in jar.with_name("report").read_text()


def test_its_base_is_under_200_mb(jar):
    with zipfile.ZipFile(jar) as opened:
        others = (x for x in opened.infolist() if re.search("/(engine|gateway-ops)-", x.filename))
        assert jar.stat().st_size - sum(entry.compress_size for entry in others) < 200e6


def test_its_python_has_every_module_that_its_code_may_import(jar, cache):
    (folder,), (tools,) = cache.glob("unpacked/base-*"), cache.glob("unpacked/tools-*")
    packed = [
        str(x.relative_to(folder / "site"))[:-1] for x in folder.glob("site/gateway/**/*.pyc")
    ]
    nodes = [x for name in packed for x in ast.walk(ast.parse((ROOT / name).read_text()))]
    wanted = {
        name.removesuffix(".py").replace("/", ".").removesuffix(".__init__") for name in packed
    }
    wanted |= {alias.name for x in nodes if isinstance(x, ast.Import) for alias in x.names}
    wanted |= {x.module for x in nodes if isinstance(x, ast.ImportFrom)}
    wanted.remove("platformdirs")  # Java finds the cache
    code = """
        import importlib, sys
        sys.path += sys.argv[1].split(":")
        for name in "bz2", "lzma", "encodings.cp437", *sys.argv[2:]:
            importlib.import_module(name)
        print(sys.prefix)
    """
    done = python(
        code, f"{folder}/site:{tools}/site", *sorted(wanted), executable=folder / "bin/python"
    )
    assert (done.stdout, done.stderr) == (f"{folder}\n", "")


def test_the_same_installation_gives_the_same_files(jar):
    """The whole jar is compared in tests/deploy, since packing it takes a minute."""
    code = """
        from gateway._pack.runtime import cpython, layer, packages
        parts = [packages.own(), *cpython.components(), *packages.libraries()]
        print(layer.Layer("base", (), [], parts).listing.decode())
    """
    again = re.findall("^file (.*)", python(code, umask=0o077, cwd="/").stdout, re.MULTILINE)
    assert again == [line for line in runtimes.lines(jar, "file") if "site/tensorflow" not in line]


def refusal(tmp_path, *arguments, **options):
    done = gateway(
        "runtime", "pack", "-o", tmp_path / "out/x.jar", *arguments, check=False, **options
    )
    assert (done.returncode, list(tmp_path.glob("out/*"))) == (1, [])
    return done.stderr


def test_what_cannot_be_packed_is_refused_early(jar, tmp_path):
    assert "needs ops that are not installed" in refusal(
        tmp_path, "--model", model("broken/custom_op")
    )
    assert "There is no `java` in JAVA_HOME" in refusal(tmp_path, env={"JAVA_HOME": tmp_path})
    pack = Path(sys.executable).with_name("gateway"), "runtime", "pack", "-o", tmp_path / "x.jar"
    command = roots.with_mount(tmp_path / "tmp", "noexec", pack)
    said = run(*command, env={"TMPDIR": tmp_path / "tmp"}, check=False).stderr
    assert "which is mounted noexec. Name another with TMPDIR." in said
    offline = {"PIP_NO_INDEX": 1, "PIP_CONFIG_FILE": os.devnull}
    assert "pack it as it is with --installed-tensorflow" in refusal(tmp_path, env=offline)
    slow = environments.linked(tmp_path / "env", without=("openvino",))
    arguments = "runtime", "pack", "-o", tmp_path / "x.jar", "--model", jar.with_name("ranker")
    done = run(slow, "-P", "-m", "gateway", *arguments, check=False)
    assert "The engine for tuned models is not installed. Install it: pip" in done.stderr
