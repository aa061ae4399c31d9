"""How Java finds its Python, and what it says when it cannot."""

import shutil
import sys
import zipfile

import pytest

from gateway._java.environment import build, core_jar, version
from support import environments
from support.models import model
from support.processes import java, python

CURE = "name that Python with -Dgateway.python=PATH or GATEWAY_PYTHON=PATH."


def attempt(**options):
    """An exception's text. Nothing else may be printed."""
    done = java("CallOnce", model("basic/asset"), "word", "one", check=False, **options)
    assert (done.returncode, done.stderr) == (9, ""), done
    return done.stdout


@pytest.fixture
def loose_jar(tmp_path):
    """As in a Maven repository, where no environment holds it."""
    return [shutil.copy(core_jar(), tmp_path)]


def test_no_python_lists_each_place_that_was_tried(loose_jar, tmp_path):
    env = {"PATH": tmp_path, "VIRTUAL_ENV": "/no/venv", "CONDA_PREFIX": "/no/conda"}
    lines = attempt(jar=loose_jar, env=env).splitlines()
    assert lines[0] == "FAILED_PRECONDITION: No usable Python was found. Tried:"
    places = ["/no/venv (VIRTUAL_ENV)", "/no/conda (CONDA_PREFIX)", "python3 (the PATH)"]
    assert [line.strip().partition(": it cannot be run")[0] for line in lines[1:-1]] == places
    assert lines[-1].endswith(CURE)


def test_a_python_that_was_named_is_the_only_one_tried():
    message = attempt(flags=["-Dgateway.python=/no/python"], env={"GATEWAY_PYTHON": sys.executable})
    assert "/no/python (the gateway.python property): it cannot be run" in message
    assert "/bin/true (GATEWAY_PYTHON): it is not a Python." in attempt(
        env={"GATEWAY_PYTHON": "/bin/true"}
    )


def test_a_python_without_the_gateway_is_named(tmp_path):
    bare = environments.linked(tmp_path, without=environments.GATEWAY)
    message = attempt(env={"GATEWAY_PYTHON": bare})
    assert f"{bare} (GATEWAY_PYTHON): savedmodel-gateway is not installed in it" in message


def test_a_python_without_tensorflow_says_how_to_install_it(tmp_path):
    bare = environments.linked(tmp_path, without=("tensorflow",))
    assert f"TensorFlow is not installed for {bare}. Install it:\n  pip install" in attempt(
        env={"GATEWAY_PYTHON": bare}
    )


def test_a_python_without_libpython_names_the_package_to_install(tmp_path):
    # Debian's sysconfig names a library that is only there with the libpython package.
    (tmp_path / "sitecustomize.py").write_text(
        "import sysconfig; sysconfig.get_config_vars()['LDVERSION'] = 'absent'"
    )
    message = attempt(env={"PYTHONPATH": tmp_path, "GATEWAY_PYTHON": sys.executable})
    assert "it has no shared libpython, which Java needs (looked for " in message
    assert f"apt install libpython{environments.VERSION}" in message


def test_a_jar_of_another_version_names_both(tmp_path):
    with zipfile.ZipFile(core_jar()) as source, zipfile.ZipFile(tmp_path / "old.jar", "w") as old:
        for name in source.namelist():
            old.writestr(name, "0.0.1" if name.endswith("version.txt") else source.read(name))
    message = attempt(jar=[tmp_path / "old.jar"], env={"GATEWAY_PYTHON": sys.executable})
    assert f"it has savedmodel-gateway {version()}, but the gateway-core jar is 0.0.1" in message


def test_a_python_of_the_same_version_and_an_older_interface_is_told_apart(tmp_path):
    (tmp_path / "gateway/_java").mkdir(parents=True)
    (tmp_path / "gateway/_java/environment.py").write_text(
        f"build = lambda: '{version()} (interface 6)'"
    )
    bare = environments.linked(tmp_path / "venv", without=environments.GATEWAY)
    message = attempt(env={"PYTHONPATH": tmp_path, "GATEWAY_PYTHON": bare})
    assert f"(interface 6), but the gateway-core jar is {build()}. Use" in message


def test_a_python_that_fails_inside_the_jvm_is_one_exception(tmp_path):
    broken = environments.linked(tmp_path, without=("_jpype",))
    message = attempt(env={"GATEWAY_PYTHON": broken})
    assert "did not start in this JVM: ModuleNotFoundError" in message


def test_an_unusable_environment_is_passed_over_for_the_next(loose_jar):
    env = {"VIRTUAL_ENV": "/no/venv", "CONDA_PREFIX": sys.prefix}
    done = java("CallOnce", model("basic/asset"), "word", "one", jar=loose_jar, env=env)
    assert done.stdout.endswith("[1]\n")


def test_code_in_the_working_folder_is_not_run(tmp_path):
    for name in ("gateway.py", "sysconfig.py", "json.py"):
        (tmp_path / name).write_text("open('ran', 'w')")
    env = {"GATEWAY_CACHE_DIR": tmp_path / "cache"}
    done = java("CallOnce", model("text/tokenizer"), "text", "a", cwd=tmp_path, env=env)
    assert (done.stdout, (tmp_path / "ran").exists()) == ("[[[a]]]\n", False)


def test_java_loads_by_itself_in_a_jvm_that_plain_jpype_started():
    code = """
        import sys, jpype
        jpype.startJVM(classpath=[sys.argv[1]])
        model = jpype.JClass("savedmodel.gateway.SavedModelBundle").load(sys.argv[2])
        print(model.call({"x": jpype.JArray(jpype.JFloat)([2])}).get("y").toList())
        import gateway
        print(gateway.stats().models)
    """
    assert python(code, core_jar(), model("basic/half_plus_two")).stdout == "[3.0]\n1\n"
