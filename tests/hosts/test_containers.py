"""What an installed Python meets in containers: images, other users, noexec folders and kills."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gateway._java.environment import core_jar
from support import environments, exits, packs, roots
from support.models import model
from support.op_libraries import op_library
from support.processes import java, java_command, programs, python, run

LOAD = """
import resource, sys, gateway
try:
    print(gateway.load(sys.argv[1], op_packs=sys.argv[2:])(x=[1])["y"], end=" ")
except gateway.GatewayError as error:
    print(error)
print("probed" if resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt else "ready")
"""


def whole_seconds(path):
    os.utime(path, (int(path.stat().st_mtime),) * 2)


def epoch(path):
    os.utime(path, (1, 1))


@pytest.mark.parametrize("retime", [whole_seconds, epoch])
def test_an_index_that_was_made_for_an_image_serves_its_containers(tmp_path, retime):
    site, cache = tmp_path / "site", tmp_path / "cache"
    environments.install_files(site, "new_ops", {"new_ops/op.so": op_library("add_one")})
    options = {"env": {"GATEWAY_CACHE_DIR": cache, "PYTHONPATH": site}}
    options["executable"] = packs.bare_python()
    assert python(LOAD, model("packed/add_one"), umask=0o022, **options).stdout == "[2] probed\n"
    assert all(path.stat().st_mode & 0o044 == 0o044 for path in (cache, *cache.glob("*.index")))

    shutil.copytree(site.rename(tmp_path / "old"), site)  # an image's files have other inodes
    for path in site.rglob("*"):
        retime(path)
    if os.geteuid() == 0:
        run("chown", "-R", roots.USER, cache)
    assert python(LOAD, model("packed/add_one"), **options).stdout == "[2] ready\n"

    assert op_library("add_two").stat().st_size == op_library("add_one").stat().st_size
    retime(Path(shutil.copy(op_library("add_two"), site / "new.so")))
    (site / "new.so").replace(site / "new_ops/op.so")
    assert python(LOAD, model("packed/add_one"), **options).stdout == "[3] probed\n"
    for file in cache.glob("*.index"):
        file.chmod(0o666)
    assert python(LOAD, model("packed/add_one"), **options).stdout == "[3] probed\n"


def test_an_op_pack_on_a_noexec_folder_gets_the_right_cure(tmp_path):
    pack = packs.library_pack(op_library("add_one"))
    load = [packs.bare_python(), "-P", "-c", LOAD, model("packed/add_one"), pack]
    command = roots.with_mount(tmp_path / "tmp", "noexec", load)
    env = {"TMPDIR": tmp_path / "tmp", "GATEWAY_CACHE_DIR": tmp_path / "tmp/cache"}
    said = run(*command, env=env).stdout
    assert f'"{tmp_path}/tmp" is mounted noexec. Set GATEWAY_CACHE_DIR to a writable folder' in said
    assert run(*command, env={"TMPDIR": tmp_path / "tmp"}).stdout.startswith("[2] ")


def test_a_packs_folder_that_others_can_write_is_made_anew_and_doctor_reads_its_files(tmp_path):
    pack, env = packs.library_pack(op_library("add_one")), {"GATEWAY_CACHE_DIR": tmp_path}
    load = LOAD, model("packed/add_one"), pack
    python(*load, env=env, executable=packs.bare_python())
    (library,) = tmp_path.glob("unpacked/*/lib/*")
    library.parent.chmod(0o777)
    assert python(*load, env=env, executable=packs.bare_python()).stdout.startswith("[2] ")
    assert library.parent.stat().st_mode & 0o022 == 0

    before = library.stat()
    library.write_bytes(bytes(before.st_size))
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    env["GATEWAY_PYTHON"] = packs.bare_python()
    java("savedmodel.gateway.Gateway", "doctor", classpath=[pack], env=env)
    assert library.read_bytes() == op_library("add_one").read_bytes()


def test_a_named_pack_is_checked_against_its_jar_where_the_cache_is_read_only(tmp_path):
    pack, cache = packs.library_pack(op_library("add_one")), tmp_path / "cache"
    files = packs.entries(pack)
    (library,) = (name for name in files if name.endswith(".so"))
    damaged = packs.write_jar(tmp_path / "damaged.jar", files | {library: files[library][::-1]})
    load = packs.bare_python(), "-P", "-c", LOAD, model("packed/add_one")
    steps = [*load, pack], ["mount", "-o", "remount,ro", cache], [*load, pack], [*load, damaged]
    command = roots.with_mount(cache, "rw", *steps)
    _, read_only, refusal, _ = run(*command, env={"GATEWAY_CACHE_DIR": cache}).stdout.splitlines()
    assert read_only == "[2] ready"
    assert "add_one.so does not match its checksum" in refusal


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_pack_passes_over_a_home_that_is_another_users(tmp_path):
    (tmp_path / "savedmodel-gateway").mkdir()
    os.chown(tmp_path / "savedmodel-gateway", roots.USER, roots.USER)
    code = "import sys; from gateway._ops.packs import offers; offers.named(sys.argv[1:])"
    env = {"GATEWAY_CACHE_DIR": None, "XDG_CACHE_HOME": tmp_path, "TMPDIR": tmp_path}
    python(code, packs.library_pack(op_library("add_one")), env=env)
    assert [x.parent.name for x in tmp_path.glob("*/unpacked")] == ["savedmodel-gateway-0"]


def test_a_second_class_loader_does_without_a_noexec_temporary_folder(tmp_path):
    def deploy(cache):
        flags = [f"-Djava.io.tmpdir={tmp_path}/tmp", f"-Dgateway.cache={cache}"]
        arguments = core_jar(), model("text/tokenizer")
        start = java_command("Loaders", *arguments, jar=[programs()], flags=flags)
        return run(*roots.with_mount(tmp_path / "tmp", "noexec", start), check=False)

    assert deploy(os.environ["GATEWAY_CACHE_DIR"]).stdout.endswith("collected true\n")
    said = deploy(tmp_path / "tmp/cache").stderr
    assert f"The temporary folder {tmp_path}/tmp is mounted noexec" in said
    assert "-Dgateway.cache=FOLDER" in said


def test_op_packs_that_nobody_has_asked_for_lately_are_removed(tmp_path):
    def unpack(name):
        code = "import sys; from gateway._ops.packs import offers; offers.named(sys.argv[1:])"
        python(code, packs.library_pack(op_library(name)), env={"GATEWAY_CACHE_DIR": tmp_path})

    unpack("add_one")
    epoch(*tmp_path.glob("unpacked/ops-*"))
    unpack("add_two")
    unpack("unrelated")
    assert sorted(x.name for x in tmp_path.glob("unpacked/*/lib/*")) == [
        "add_two.so",
        "unrelated.so",
    ]


def test_a_killed_processs_model_folder_is_removed_and_a_running_ones_is_not(tmp_path):
    archive, env = model("basic/archives/wrapped.tar.gz"), {"TMPDIR": tmp_path}
    code = """import sys, gateway
loaded = gateway.load(sys.argv[1])
print(flush=True)
sys.stdin.read()
print(len(loaded(word=[])["file"].item()))"""
    command = [sys.executable, "-c", code, archive]
    running, killed = (exits.start(command, env, stdin=subprocess.PIPE) for _ in range(2))
    assert running.stdout.readline() == killed.stdout.readline() == "\n"
    killed.kill()
    exits.finish(killed)
    assert len(list(tmp_path.iterdir())) == 2
    java("CallOnce", archive, "word", "one", flags=[f"-Djava.io.tmpdir={tmp_path}"])
    assert len(list(tmp_path.iterdir())) == 1
    assert exits.finish(running) == ("13\n", "")
    assert list(tmp_path.iterdir()) == []


def test_so_is_one_whose_process_was_killed_before_it_took_its_lock(tmp_path):
    (tmp_path / "gateway-tmp-half").mkdir()
    (tmp_path / "mine").mkdir()
    (tmp_path / "gateway-tmp-link").symlink_to("mine")
    code = "import sys, gateway; gateway.load(sys.argv[1]).close()"
    python(code, model("basic/archives/wrapped.tar.gz"), env={"TMPDIR": tmp_path})
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["gateway-tmp-link", "mine"]


def test_so_are_the_folders_that_java_makes(tmp_path):
    def start():
        flags = [f"-Djava.io.tmpdir={tmp_path}"]
        command = java_command("HoldsScratch", classpath=[programs()], flags=flags)
        process = exits.start(command, stdin=subprocess.PIPE)
        return process, process.stdout.readline().strip()

    (running, kept), (killed, _) = start(), start()
    killed.kill()
    exits.finish(killed)
    assert len(list(tmp_path.iterdir())) == 2
    exits.finish(start()[0])
    assert list(map(str, tmp_path.iterdir())) == [kept]
    exits.finish(running)
    assert list(tmp_path.iterdir()) == []


def test_loading_a_folder_needs_no_compression_library():
    mapped = java("Deployed", model("text/tokenizer"), "text", "a").stdout
    assert "libtensorflow_cc" in mapped
    assert "lzma" not in mapped
    assert "bz2" not in mapped
    code = "import sys, gateway; gateway.load(sys.argv[1]); print('lzma' in sys.modules)"
    assert python(code, model("basic/half_plus_two")).stdout == "False\n"
    code = """
        import sys
        sys.modules["_lzma"] = None
        import gateway
        print(gateway.load(sys.argv[1])(word=[])["file"].item()[:4])
    """
    assert python(code, model("basic/archives/wrapped.tar.gz")).stdout == "b'zero'\n"
