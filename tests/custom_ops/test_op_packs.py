"""Making op packs, and using them from Python."""

import hashlib
import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from string import Template
from xml.etree import ElementTree

import pytest

from gateway._tf import wheel
from support import environments, packs, pages
from support.models import model
from support.op_libraries import op_library
from support.paths import TESTS
from support.processes import gateway, programs, python, run

# For each list of packs in turn: the answer or the error, and the pack files mapped by then.
ATTEMPTS = """
    import json, sys, gateway
    from gateway._tf.runtime import mapped_files

    for op_packs in json.loads(sys.argv[2]):
        try:
            with gateway.load(sys.argv[1], op_packs=op_packs) as model:
                outcome = model(x=[1])["y"].tolist()
        except gateway.GatewayError as error:
            outcome = f"{error.code.name} {error}"
        print(json.dumps([outcome, [path for path in mapped_files() if "/unpacked/ops-" in path]]))
"""


def attempts(*lists, name="packed/add_one", **options):
    done = python(ATTEMPTS, model(name), json.dumps(lists, default=str), **options)
    assert done.stderr == ""
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="module")
def add_one():
    return packs.library_pack(op_library("add_one"))


@pytest.fixture(scope="module")
def add_two():
    return packs.library_pack(op_library("add_two"))


def test_a_pack_for_a_model_holds_just_its_libraries_with_licence_pom_and_checksums():
    jar = packs.tokenizer_pack()
    files, manifest = packs.entries(jar), packs.manifest_of(jar)
    (folder,) = (name.removesuffix("manifest.json") for name in files if name.endswith(".json"))
    text = environments.SITE / "tensorflow_text/python/ops"
    names = ["_normalize_ops.so", "_regex_split_ops.so", "_wordpiece_tokenizer.so"]

    assert [library["file"] for library in manifest["libraries"]] == [f"lib/{n}" for n in names]
    assert "CaseFoldUTF8" in manifest["libraries"][0]["ops"]
    assert (manifest["format"], manifest["platform"]) == (1, "linux-x86_64")
    assert manifest["tensorflow"] == wheel.find().version
    for name in names:
        assert files[f"{folder}lib/{name}"] == (text / name).read_bytes()
    for name, file in manifest["files"].items():
        content = files[folder + name]
        assert file == {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    assert b"Apache License" in files[f"{folder}licenses/tensorflow-text/LICENSE"]
    pom = files["META-INF/maven/savedmodel.gateway/gateway-ops-tokenizer/pom.xml"]
    assert ElementTree.fromstring(pom).findtext("{*}artifactId") == "gateway-ops-tokenizer"


def test_the_same_library_packed_elsewhere_and_later_gives_the_same_bytes(add_one, tmp_path):
    copy = shutil.copy(op_library("add_one"), tmp_path)
    os.chmod(copy, 0o600)
    os.utime(copy, (1e9, 1e9))
    again = packs.pack(tmp_path / "other.jar", "--library", copy, env={"TZ": "Asia/Tokyo"})
    assert again.read_bytes() == add_one.read_bytes()


def test_a_pack_of_format_1_still_loads(tmp_path):
    """Users keep such packs. Never change this layout or the stored manifest: add the next."""
    libraries = {name: op_library(name).read_bytes() for name in ("add_one", "unrelated")}
    blanks = {"tensorflow": wheel.find().version}  # only what depends on the build is filled in
    for name, content in libraries.items():
        digest = hashlib.sha256(content).hexdigest()
        blanks |= {f"{name}_size": len(content), f"{name}_sha256": digest}
    manifest = Template((TESTS / "stored/op-pack-1.json.in").read_text()).substitute(blanks)
    digest = hashlib.sha256(manifest.encode()).hexdigest()
    folder = f"META-INF/savedmodel-gateway/stored-{digest[:16]}"
    files = {f"{folder}/lib/{name}.so": content for name, content in libraries.items()} | {
        "META-INF/savedmodel-gateway/op-packs": "",
        f"{folder}/manifest.json": manifest,
        f"{folder}/licenses/stored/LICENSE": "abc",
    }
    jar = packs.write_jar(tmp_path / "stored.jar", files)

    ((answer, mapped),) = attempts([jar])
    assert answer == [2]
    assert {"add_one.so", "unrelated.so"} <= set(map(os.path.basename, mapped))
    assert packs.call_from_java([jar], model("packed/add_one"), "x", "1") == ["[2]"]


def test_an_awkward_file_name_stays_text_and_the_licence_beside_it_is_packed(tmp_path):
    name = '<a>&"$HOME\x01é.so'
    shutil.copy(op_library("add_one"), tmp_path / name)
    (tmp_path / "LICENSE.txt").write_text("mine")
    jar = packs.pack(tmp_path / "a.jar", "--library", tmp_path / name, "--coordinates", "a.b:c:1")
    files = packs.entries(jar)
    pom = ElementTree.fromstring(files["META-INF/maven/a.b/c/pom.xml"])
    assert name.replace("\x01", "?") in pom.findtext("{*}description")
    assert packs.manifest_of(jar)["libraries"][0]["source"] == name
    assert b"mine" in files.values()
    assert attempts([jar])[0][0] == [2]


def test_the_documented_example_runs_without_tensorflow_text(tmp_path):
    (tmp_path / "tokenizer").symlink_to(model("text/tokenizer"))
    (tmp_path / "tokenizer-ops.jar").symlink_to(packs.tokenizer_pack())
    code, where = pages.example("op-packs.md", "python"), {"cwd": tmp_path}
    done = python(code, executable=packs.bare_python(), **where)
    assert (done.stdout, done.stderr) == ("[[[b'a'], [b'b']]]\n", "")
    without = code.replace('["tokenizer-ops.jar"]', "[]")
    done = python(without, executable=packs.bare_python(), check=False, **where)
    assert "needs ops that are not installed" in done.stderr


def test_what_a_library_links_to_travels_with_it(tmp_path):
    built, source = tmp_path / "built", TESTS / "ops/amount.cc"
    built.mkdir()
    shared, search = ["c++", "-shared", "-fPIC", source], [f"-L{built}", f"-Wl,-rpath,{built}"]
    run(*shared, "-DINNER", "-Wl,-soname,libinner.so", "-o", built / "libinner.so")
    run(*shared, *search, "-linner", "-o", built / "libouter.so")  # it has no soname
    (built / "outer.h").write_text("int outer_amount();")
    flags = ['-DOP_NAME="AddOne"', "-DAMOUNT=outer_amount()", "-include", built / "outer.h"]
    packs.compile_library(built / "op.so", *flags, TESTS / "ops/add_one.cc", *search, "-louter")
    jar = packs.pack(tmp_path / "ops.jar", "--library", built / "op.so")
    shutil.rmtree(built)

    assert packs.manifest_of(jar)["libraries"][0]["needs"] == ["lib/libouter.so", "lib/libinner.so"]
    assert attempts([jar])[0][0] == [1 + 40 + 2]
    assert packs.call_from_java([jar], model("packed/add_one"), "x", "1") == ["[43]"]


def test_an_unfit_or_damaged_pack_is_refused_before_anything_is_loaded(add_one, tmp_path):
    def changed(name, change):
        return packs.with_manifest(add_one, tmp_path / f"{name}.jar", change)

    def written(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    files = packs.entries(add_one)
    file = packs.manifest_of(add_one)["files"]["lib/add_one.so"]
    edited = {k: v.replace(b"AddOne", b"AddTwo") if ".json" in k else v for k, v in files.items()}
    unfit, damaged = "FAILED_PRECONDITION", "DATA_LOSS"
    cases = [
        (changed("old", lambda m: m.update(tensorflow="2.17.1")), unfit, "TensorFlow 2.17.1, and"),
        (changed("arm", lambda m: m.update(platform="linux-aarch64")), unfit, "linux-aarch64, and"),
        (changed("new", lambda m: m.update(format=2)), unfit, "has format 2"),
        (changed("bare", lambda m: m.pop("files")), damaged, "missing required field `files`"),
        (changed("odd", lambda m: m.update(libraries=[7])), damaged, "manifest cannot be read"),
        (
            changed("escaping", lambda m: m["files"].update({"lib/../../../out": file})),
            damaged,
            "is not a file in lib/",
        ),
        (
            changed("short", lambda m: m["files"]["lib/add_one.so"].update(size=10)),
            damaged,
            "lib/add_one.so does not match its checksum",
        ),
        (
            changed("huge", lambda m: m["files"]["lib/add_one.so"].update(size=1 << 40)),
            "RESOURCE_EXHAUSTED",
            "GATEWAY_MAX_UNPACKED_BYTES",
        ),
        (changed("lacking", lambda m: m["files"].update({"lib/x": file})), damaged, "lacks lib/x"),
        (packs.with_damage(add_one, tmp_path / "bit.jar"), damaged, "does not match its checksum"),
        (packs.write_jar(tmp_path / "edited.jar", edited), damaged, "manifest does not match"),
        (written("cut.jar", add_one.read_bytes()[:999]), damaged, "is not a jar"),
        (packs.write_jar(tmp_path / "plain.jar", {"a": ""}), "NOT_FOUND", "holds no op pack"),
        (tmp_path / "absent.jar", "NOT_FOUND", "No such file"),
    ]
    # The sound pack comes first, so that it is cached, and would be the one to load.
    *refused, last = attempts(*([add_one, jar] for jar, _, _ in cases), [add_one])
    for (jar, code, words), (message, mapped) in zip(cases, refused, strict=True):
        assert message.startswith(code), message
        assert words in message
        assert str(jar) in message
        assert mapped == []
    assert last[0] == [2]
    assert len(last[1]) == 1


def test_a_packed_library_that_crashes_does_so_in_another_process(add_one, tmp_path):
    crashing = op_library("crashing").read_bytes()
    files = {k: crashing if k.endswith(".so") else v for k, v in packs.entries(add_one).items()}
    file = {"size": len(crashing), "sha256": hashlib.sha256(crashing).hexdigest()}
    jar = packs.write_jar(tmp_path / "a.jar", files)
    packs.with_manifest(jar, jar, lambda m: m["files"].update({"lib/add_one.so": file}))
    ((message, mapped),) = attempts([jar])
    assert "crashed while loading (SIGABRT)" in message
    assert mapped == []


def test_the_first_pack_with_an_op_serves_it_for_the_life_of_the_process(add_one, add_two):
    first, same, other = attempts([add_two, add_one], [add_two], [add_one])
    assert first == same
    assert re.match(r"ALREADY_EXISTS .* differ: lib/add_one.so .*/add_two.so", other[0])
    assert first[0] == [3]
    assert [os.path.basename(path) for path in first[1]] == ["add_two.so"]


def test_a_pack_and_a_wheel_that_differ_are_refused_and_both_named(add_two, tmp_path):
    environments.install_files(tmp_path, "adder", {"adder/op.so": op_library("add_one")})
    env = {"PYTHONPATH": tmp_path}
    code = """
        import sys, gateway
        for packs in [sys.argv[2]], [], [sys.argv[2]]:
            try:
                print(gateway.load(sys.argv[1], op_packs=packs)(x=[1])["y"])
            except gateway.GatewayError as error:
                print(error.code.name, error)
    """
    first, alone, again = python(
        code, model("packed/add_one"), add_two, env=env
    ).stdout.splitlines()
    assert (alone, again) == ("[2]", first)
    assert re.match(f'ALREADY_EXISTS .*add_two.so of .*"{add_two}", and .*adder/op.so', first)

    listed = gateway("ops", "list", "--op-pack", add_two, env=env).stdout.splitlines()
    wheel, pack = (line for line in listed if line.startswith("AddOne "))
    assert wheel.split() == ["AddOne", "adder/op.so", "adder", "1.0", "in", str(tmp_path)]
    assert pack.split()[1] == "lib/add_two.so"
    assert pack.endswith(f'in "{add_two}" (not used: the one above comes first)')
    assert any("CaseFoldUTF8" in x and "_normalize_ops.so" in x for x in listed)


def test_what_a_killed_pack_command_leaves_is_removed_by_the_next(tmp_path):
    code = """
        import os, pathlib
        from gateway._files import output
        with output.replacing(pathlib.Path("ops.jar")) as file:
            os.kill(os.getpid(), 9)
    """
    python(code, cwd=tmp_path, check=False)
    assert len(list(tmp_path.iterdir())) == 1
    gateway("ops", "pack", "--library", op_library("add_one"), "-o", tmp_path / "ops.jar")
    assert [path.name for path in tmp_path.iterdir()] == ["ops.jar"]


def test_importing_the_wheel_after_a_load_that_named_its_pack_does_no_harm():
    code = """
        import sys, gateway
        gateway.load(sys.argv[1], op_packs=[sys.argv[2]]).close()
        import tensorflow_text
        print(tensorflow_text.case_fold_utf8("A").numpy())
        print(gateway.load(sys.argv[1])(text=["A"])["output_0"].tolist())
    """
    assert python(code, model("text/tokenizer"), packs.tokenizer_pack()).stdout == (
        "b'a'\n[[[b'a']]]\n"
    )


def test_processes_share_one_cache_and_mend_it(add_one, tmp_path):
    env = {"GATEWAY_CACHE_DIR": tmp_path / "cache"}
    copies = [shutil.copy(add_one, tmp_path / f"{number}.jar") for number in range(4)]
    model("packed/add_one")
    bare = {"env": env, "executable": packs.bare_python()}
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda jar: attempts([jar], **bare), copies))
    root = tmp_path / "cache/unpacked"
    (library,) = root.glob("*/lib/*")
    assert outcomes == [[[[2], [str(library)]]]] * 4
    assert root.stat().st_mode & 0o777 == 0o755

    shutil.copy(op_library("add_two"), library)
    assert attempts([copies[0]], **bare) == outcomes[0]

    packs.with_damage(add_one, copies[0])
    assert "does not match its checksum" in attempts([copies[0]], **bare)[0][0]

    root.chmod(0o777)
    assert attempts([add_one], **bare)[0][0].startswith("PERMISSION_DENIED")


def test_without_a_cache_folder_a_pack_goes_to_the_temporary_one(add_one, tmp_path):
    (tmp_path / "file").touch()
    env = {"GATEWAY_CACHE_DIR": tmp_path / "file/cache", "TMPDIR": tmp_path}
    ((answer, (library,)),) = attempts([add_one], env=env, executable=packs.bare_python())
    assert answer == [2]
    assert library.startswith(f"{tmp_path}/savedmodel-gateway-{os.geteuid()}/unpacked/")


def test_run_and_inspect_take_packs_and_one_jar_may_hold_several(add_one, tmp_path):
    both = packs.merged(tmp_path / "all.jar", add_one, packs.library_pack(op_library("unrelated")))
    path = model("packed/two_libraries")
    reply = gateway("run", path, "--op-pack", both, input='{"instances": [1]}').stdout
    assert json.loads(reply) == {"predictions": [3]}
    report = gateway("inspect", path, "--op-pack", both).stdout
    assert "op pack savedmodel.gateway:gateway-ops-unrelated:" in report


def test_a_load_without_packs_imports_none_of_their_code():
    code = """
        import sys, gateway
        gateway.load(sys.argv[1]).close()
        print([name for name in sys.modules if "_ops.packs" in name], "gateway._ops" in sys.modules)
    """
    assert python(code, model("text/tokenizer")).stdout == "[] True\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (list, "Say what to pack"),
        (lambda: ["no-such-thing"], "is not installed here"),
        (lambda: ["click"], "has no op library"),
        (lambda: ["--library", "absent.so"], "does not exist"),
        (lambda: ["--library", __file__], "cannot be loaded"),
        (lambda: ["--library", op_library("crashing")], "crashed while loading"),
        (lambda: ["--library", op_library("add_one"), "--library", op_library("add_two")], "both"),
        (lambda: ["--library", op_library("add_one"), "--coordinates", "a:../b:1"], "coordinates"),
        (lambda: ["--model", model("packed/wide")], "uses no custom op"),
        (lambda: ["--model", model("packed/add_one")], "not installed: AddOne"),
    ],
)
def test_packing_the_wrong_thing_is_explained_and_writes_nothing(arguments, words, tmp_path):
    done = gateway("ops", "pack", *arguments(), "-o", "ops.jar", cwd=tmp_path, check=False)
    assert done.returncode != 0
    assert words in done.stderr
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_an_op_takes_a_lookup_table_by_its_handle_from_python_and_both_javas():
    jar, path = packs.library_pack(packs.cpp_library("look_up")), model("packed/look_up")
    in_python = """
        import sys, gateway
        print(gateway.load(sys.argv[1], op_packs=sys.argv[2])(x=["c", "?", "a"])["y"].tolist())
    """
    hosted = """
        import sys, gateway, jpype
        gateway.jvm.start(sys.argv[2:])
        jpype.JClass("CallWithPacks").main([sys.argv[1], "x", "c,?,a"])
    """
    expected = "[30, 3, 10]"
    assert python(in_python, path, jar).stdout.strip() == expected
    assert python(hosted, path, jar, programs()).stdout.strip() == expected
    assert packs.call_from_java([jar], path, "x", "c,?,a") == [expected]
