"""Finding, choosing and loading op libraries. Loading is for ever, so each test has a process."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway._ops import advice, index
from gateway._tf import wheel
from support import environments
from support.environments import install_files
from support.models import model
from support.op_libraries import op_library
from support.processes import java, python

RUNNING = wheel.find()
ADD_ONE = """
    import sys, gateway
    try:
        print(gateway.load(sys.argv[1], **eval(sys.argv[2]))(x=[1])["y"])
    except gateway.GatewayError as error:
        print(error)
"""


def add_one(site=None, path=None, options="{}", **more):
    env = {"PYTHONPATH": site} | more.pop("env", {})
    done = python(ADD_ONE, path or model("broken/custom_op"), options, env=env, **more)
    assert done.stderr == ""
    return done.stdout.strip()


def package(site, variant, version="1.0"):
    return install_files(site, "new_ops", {"new_ops/any name.so": op_library(variant)}, version)


def test_only_the_needed_libraries_are_loaded_and_tensorflow_is_not_imported():
    code = """
        import os, sys, gateway
        gateway.load(sys.argv[1])
        maps = open("/proc/self/maps").read().split()
        print(sorted({os.path.basename(p) for p in maps if "tensorflow_text" in p or "ydf" in p}))
        print([name for name in sys.modules if name.startswith(("tensorflow", "keras"))])
    """
    libraries = ["_normalize_ops.so", "_regex_split_ops.so", "_wordpiece_tokenizer.so"]
    assert python(code, model("text/tokenizer")).stdout == f"{libraries}\n[]\n"


def test_a_package_that_was_never_seen_works_and_the_index_follows_its_changes(tmp_path):
    assert "needs ops that are not installed: AddOne." in add_one(tmp_path)
    assert add_one(package(tmp_path, "add_one")) == "[2]"
    assert add_one(package(tmp_path, "unrelated")).startswith('Model "custom_op" needs ops')
    assert add_one(package(tmp_path, "add_two")) == "[3]"
    shutil.rmtree(tmp_path / "new_ops-1.0.dist-info")
    assert "needs ops that are not installed: AddOne." in add_one(tmp_path)


def test_an_editable_install_is_searched(tmp_path):
    source, site = tmp_path / "src", tmp_path / "site"
    (source / "new_ops").mkdir(parents=True)
    (source / "new_ops/__init__.py").touch()
    (tmp_path / "link.pth").write_text(f"{source}\n")
    install_files(site, "new_ops", {"new_ops.pth": tmp_path / "link.pth"})
    (site / "new_ops-1.0.dist-info/direct_url.json").write_text('{"dir_info": {"editable": true}}')
    assert "not installed" in add_one(site)
    shutil.copy(op_library("add_one"), source / "new_ops")
    assert add_one(site) == "[2]"


@pytest.fixture
def counting(tmp_path):
    """A small environment in which each probe process leaves a mark. Returns (options, count)."""
    executable = environments.linked(tmp_path / "env", without=(*environments.TEXT, "ydf"))
    site, marks = package(environments.site_of(executable), "add_one"), tmp_path / "marks"
    (site / "mark.pth").write_text(
        "import os, sys; sys.flags.isolated and "
        f"open({str(marks)!r}, 'a').write(f'{{os.getpid()}} ')\n"
    )
    options = {"executable": executable, "env": {"GATEWAY_CACHE_DIR": tmp_path / "cache"}}
    return options, lambda: len(set(marks.read_text().split()))


def test_processes_that_start_together_probe_once_and_a_damaged_index_is_rebuilt(
    counting, tmp_path
):
    options, probes = counting
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: add_one(**options), range(4))) == ["[2]"] * 4
    assert probes() == 1
    for file in (tmp_path / "cache").glob("*.index"):
        file.write_bytes(file.read_bytes().replace(b"AddOne", b"AddTen")[:-1] + b"}")
    assert [add_one(**options), add_one(**options), probes()] == ["[2]", "[2]", 2]


@pytest.mark.parametrize("home", ["/proc/read-only", None])
def test_it_works_without_a_home_to_write_to(counting, home, tmp_path):
    options, _ = counting
    # Without HOME, the password database would give the real one.
    cache = None if home else "/dev/null/cache"
    options["env"] = {"GATEWAY_CACHE_DIR": None, "XDG_CACHE_HOME": cache, "HOME": home}
    assert add_one(**options) == "[2]"


def test_a_library_that_crashes_is_skipped_and_named_only_if_it_is_needed(tmp_path):
    site = package(tmp_path, "crashing")
    message = add_one(site)
    assert (
        "any name.so (new-ops 1.0) cannot be loaded: it crashed while loading (SIGABRT)" in message
    )
    code = "import sys, gateway; print(gateway.load(sys.argv[1])(text=['a'])['output_0'].tolist())"
    done = python(code, model("text/tokenizer"), env={"PYTHONPATH": site})
    assert (done.stdout, done.stderr) == ("[[[b'a']]]\n", "")
    named = add_one(options=repr({"libraries": [str(op_library("crashing"))]}))
    assert "crashing.so cannot be loaded: it crashed" in named


def test_code_in_the_models_folder_runs_only_if_allowed(tmp_path):
    folder = shutil.copytree(model("broken/custom_op"), tmp_path / "model")
    package(folder, "add_one")  # it even poses as installed, if the folder is on sys.path
    refusal = add_one(site=folder, path=folder)
    assert "holds code that was not loaded: new_ops/any name.so" in refusal
    assert add_one(path=folder, options="{'allow_model_libraries': True}") == "[2]"


def test_a_missing_package_is_named_with_its_install_line_in_both_languages(tmp_path):
    bare = environments.linked(tmp_path, without=(*environments.TEXT, "ydf"))
    expected = (
        'Model "tokenizer" needs ops that are not installed: CaseFoldUTF8, NormalizeUTF8, '
        "RegexSplitWithOffsets, WordpieceTokenizeWithOffsets.\nThey come with tensorflow-text. "
        f"Install the release that matches TensorFlow {RUNNING.release}:\n"
        f'  pip install "tensorflow-text=={RUNNING.release}.*"'
    )
    assert add_one(path=model("text/tokenizer"), executable=bare) == expected
    done = java(
        "CallOnce", model("text/tokenizer"), "text", env={"GATEWAY_PYTHON": bare}, check=False
    )
    assert done.stdout == f"NOT_FOUND: {expected}\n"


def test_the_advice_knows_every_op_of_the_well_known_packages():
    owners = {op: x.distribution.name for x in index.installed() for op in x.ops}
    known = {op: name for op, name in owners.items() if name in ("tensorflow-text", "ydf-tf")}
    assert set(known.values()) == {"tensorflow-text", "ydf-tf"}
    assert {op: advice.package_of(op) for op in known} == known


def test_a_library_for_another_tensorflow_names_both_versions(tmp_path):
    site = environments.text_for_tensorflow_2_18()
    both = f"was built for TensorFlow 2.18, and TensorFlow {RUNNING.version} is running"
    message = add_one(site, model("text/tokenizer"))
    assert f"(tensorflow-text 2.18.1) {both}" in message
    assert message.endswith(f'pip install "tensorflow-text=={RUNNING.release}.*"')
    loose = shutil.copy(site / "tensorflow_text/python/ops/_regex_split_ops.so", tmp_path)
    assert both.replace("2.18", "2.18 or near it") in add_one(options=repr({"libraries": [loose]}))


def test_a_copy_of_a_loaded_library_is_not_loaded_again(tmp_path):
    code = """
        import sys, gateway
        for library in sys.argv[2:]:
            gateway.load_library(library)
        print(gateway.load(sys.argv[1])(x=[1])["y"])
    """
    libraries = [op_library("add_one")] * 2 + [shutil.copy(op_library("add_one"), tmp_path)]
    assert python(code, model("broken/custom_op"), *libraries).stdout == "[2]\n"


def test_a_library_binds_to_tensorflows_own_code_in_both_languages():
    """Bound to its own copy of protobuf, this op aborts in half of all processes."""
    code = "import sys, gateway; print(gateway.load(sys.argv[1])(x=['they'])['ids'].tolist())"
    for _ in range(4):
        assert python(code, model("text/fast_bert")).stdout == "[[1]]\n"
        assert java("CallOnce", model("text/fast_bert"), "x", "they").stdout == "[[1]]\n"


def test_in_a_jvm_tensorflows_symbols_stay_out_of_the_global_scope():
    code = """
        import ctypes, sys
        import gateway
        from gateway._tf import linking
        linking.leave_global_scope_alone()
        gateway.load(sys.argv[1])
        print(hasattr(ctypes.CDLL(None), "TF_NewStatus"))
    """
    assert python(code, model("text/tokenizer")).stdout == "False\n"
