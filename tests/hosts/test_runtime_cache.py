"""How Java finds a runtime and keeps it in the cache. Small layers stand in for the 660 MB one."""

import os
import random
import shutil
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gateway._java.environment import core_jar, version
from gateway._pack.runtime import calls, layer
from gateway._tf import machine
from support import exits, packs, roots, runtimes, spring
from support.processes import java_command, programs, run
from support.waiting import until

FILES = {
    "bin/python": b"#!",
    "lib/deep/large.so": random.Random(0).randbytes(1 << 20) * 9,
    "site/empty": b"",
    "site/with space.pyc": b"code",
}
DAY = 24 * 3600
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def jar(tmp_path):
    runtimes.small(tmp_path / "runtime.jar", FILES)
    return tmp_path / "runtime.jar"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "a cache"


def command(jar, cache, *arguments, flags=()):
    named = [f"-Dgateway.cache={cache}"] if cache else []
    jars = jar if isinstance(jar, list) else [jar]
    return java_command(
        "Unpacks", *arguments or ["USUAL"], classpath=[programs(), *jars], flags=[*named, *flags]
    )


def unpack(*arguments, flags=(), env=None):
    """Returns the layer's folder, or the error."""
    done = run(*command(*arguments, flags=flags), env=runtimes.NO_CACHE | (env or {}))
    assert done.stderr == ""
    return done.stdout.strip()


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(p.relative_to(folder)): p.read_bytes() for p in found if p.name != ".checked"}


def inodes(folder):
    return {name: Path(folder, name).stat().st_ino for name in FILES}


def layers_in(cache):
    return sorted(path.name for path in (cache / "unpacked").glob("[!.]*"))


def test_racing_processes_unpack_once(jar, cache):
    def start(_):
        folder = unpack(jar, cache)
        return folder, inodes(folder)

    programs()
    with ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(start, range(6))
    assert others == [first] * 5
    assert files_in(first[0]) == FILES
    assert layers_in(cache) == [Path(first[0]).name]
    assert os.access(Path(first[0], "bin/python"), os.X_OK)


def test_code_comes_back_as_it_was_however_its_calls_overlap(cache, tmp_path):
    size = 5 * calls.BLOCK + 7
    head = b"\x7fELF\2".ljust(18, b"\0") + struct.pack("<H12xQ14x2H6x", 62, 64, 56, 1)
    head += struct.pack("<2IQ16xQ16x", 1, 5, 100, size - 100)
    body = bytes(random.Random(1).choices(b"\xe8\xe8\xff\0\x17", k=size - len(head)))
    runtimes.small(tmp_path / "code.jar", {"code.so": head + body})
    assert runtimes.lines(tmp_path / "code.jar", "calls") == ["1 5 code.so"]
    assert files_in(unpack(tmp_path / "code.jar", cache)) == {"code.so": head + body}


def test_nothing_can_be_written_by_others_whatever_the_umask(jar, cache):
    run(*command(jar, cache), umask=0)
    assert [path for path in (cache, *cache.rglob("*")) if path.stat().st_mode & 0o022] == []


def test_a_kill_leaves_no_half_runtime_and_the_next_start_recovers(tmp_path, cache):
    files = FILES | {"lib/larger.so": bytes(300 << 20)}
    name = runtimes.small(tmp_path / "large.jar", files)
    process = exits.start(command(tmp_path / "large.jar", cache))
    draft = cache / f"unpacked/{name}.part/lib/larger.so.part"
    until(draft.exists)
    process.kill()
    exits.finish(process)
    assert layers_in(cache) == [f"{name}.part"]
    assert files_in(unpack(tmp_path / "large.jar", cache)) == files
    assert layers_in(cache) == [name]
    shutil.rmtree(cache)


def overwrite(path):
    with path.open("r+b") as file:
        file.write(b"x")


def replace_folder_by_file(path):
    shutil.rmtree(path.parent)
    path.parent.touch()


def replace_by_folder(path):
    path.unlink()
    (path / "inner").mkdir(parents=True)


@pytest.mark.parametrize(
    "harm",
    [
        Path.unlink,
        overwrite,
        lambda p: os.truncate(p, 5),
        replace_folder_by_file,
        replace_by_folder,
    ],
)
def test_a_damaged_file_is_replaced_and_the_others_are_left(jar, cache, harm):
    folder = Path(unpack(jar, cache))
    before = inodes(folder)
    harm(folder / "lib/deep/large.so")
    assert unpack(jar, cache) == str(folder)
    assert files_in(folder) == FILES
    assert inodes(folder) | {"lib/deep/large.so": 0} == before | {"lib/deep/large.so": 0}


def silently_overwrite(path):
    before = path.stat()
    overwrite(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("finder", ["doctor", "the first start after a boot"])
def test_damage_that_keeps_size_and_time_is_found_by(jar, cache, finder):
    folder = Path(unpack(jar, cache))
    silently_overwrite(folder / "site/with space.pyc")
    unpack(jar, cache)
    assert files_in(folder) != FILES  # a usual start reads no file
    if finder != "doctor":
        silently_overwrite(folder / ".checked")
    unpack(jar, cache, "THOROUGH" if finder == "doctor" else "USUAL")
    assert files_in(folder) == FILES


def test_a_copy_with_other_times_is_checked_and_kept(jar, cache, tmp_path):
    name = Path(unpack(jar, cache)).name
    copy = shutil.copytree(cache, tmp_path / "copy", copy_function=shutil.copy)
    before = inodes(copy / "unpacked" / name)
    assert inodes(unpack(jar, copy)) == before


def edited(jar, change):
    files = packs.entries(jar)
    change(files, next(name for name in files if name.endswith("large.so.gz")))
    return packs.write_jar(jar.with_name("edited.jar"), files)


def edit_listing(old, new):
    def change(files, _):
        (name,) = (name for name in files if name.endswith("base.txt"))
        assert old in files[name]
        files[name] = files[name].replace(old, new)

    return change


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda files, name: files.pop(name), "it lacks lib/deep/large.so"),
        (lambda files, name: files.update({name: files[name][:999]}), "large.so cannot be read"),
        (
            lambda files, name: files.update(
                {name: files[name.replace("lib/deep/large.so", "site/empty")]}
            ),
            "large.so does not match its checksum",
        ),
        (edit_listing(b"glibc 2.28", b"glibc 2.29"), "list of contents does not match"),
        (edit_listing(b" site/empty", b" ../../empty"), "../../empty lies outside its folder"),
        (edit_listing(b"\nid ", b"\nid ../"), "its id is not a checksum"),
        (edit_listing(b"\nbuild ", b"\n"), 'has no line "build"'),
    ],
)
def test_a_damaged_jar_is_named_and_leaves_nothing(jar, cache, change, said):
    message = unpack(edited(jar, change), cache)
    assert message.startswith(f"DATA_LOSS: The runtime in {jar.parent}/edited.jar is damaged: ")
    assert said in message
    assert layers_in(cache) == []


def test_a_runtime_of_another_version_is_one_error_unless_the_right_one_is_there_too(jar, cache):
    old = edited(jar, edit_listing(f"build {version()}".encode(), b"build 0.0.1"))
    assert unpack(old, cache) == (
        f"FAILED_PRECONDITION: The runtime in {old} is 0.0.1, but the gateway-core jar is "
        f"{version()}. Use the same version of both: import gateway-bom, or pack the runtime again."
        " `gateway runtime upgrade` does that for a jar that you have packed."
    )
    assert not cache.exists()
    assert files_in(unpack([old, jar], cache)) == FILES
    newer = edited(jar, edit_listing(f"format {layer.FORMAT}".encode(), b"format 99"))
    assert f"is of format 99, but gateway-core reads {layer.FORMAT}" in unpack(newer, cache)


def test_a_full_disk_is_named_and_unused_runtimes_make_room(jar, cache, tmp_path):
    listed = ["ls", cache / "unpacked"]
    done = run(*roots.with_mount(cache, "size=8m", command(jar, cache), listed))
    assert done.stdout.startswith("RESOURCE_EXHAUSTED: The runtime in ")
    assert "(the gateway.cache property): it needs 10 MB, and 8 MB are free." in done.stdout
    assert done.stdout.endswith("when the image is built.\n")

    name = runtimes.small(tmp_path / "next.jar", FILES | {"new": b""})
    steps = command(jar, cache), command(tmp_path / "next.jar", cache), listed
    done = run(*roots.with_mount(cache, "size=15m", *steps))
    assert done.stdout.splitlines()[1:] == [str(cache / "unpacked" / name), name]


def test_a_disk_that_fills_up_on_the_way_is_left_as_it_was(jar, cache):
    steps = command(jar, cache), ["ls", cache / "unpacked"]
    done = run(*roots.with_mount(cache, "nr_inodes=10", *steps))
    assert done.stdout.startswith("RESOURCE_EXHAUSTED: ")
    assert done.stdout.endswith("when the image is built.\n")


def test_noexec_is_named_and_passed_over(jar, cache, tmp_path):
    done = run(*roots.with_mount(cache, "noexec", command(jar, cache)))
    assert "it is mounted noexec, so no code can run from it." in done.stdout
    unnamed = command(jar, None, flags=[f"-Djava.io.tmpdir={tmp_path}"])
    env = runtimes.NO_CACHE | {"HOME": cache}
    done = run(*roots.with_mount(cache, "noexec", unnamed), env=env)
    assert done.stdout.startswith(f"{tmp_path}/savedmodel-gateway-0/unpacked/base-")


def test_so_is_a_whole_cache_that_has_become_noexec(jar, cache):
    steps = command(jar, cache), ["mount", "-o", "remount,ro,noexec", cache], command(jar, cache)
    assert "it is mounted noexec" in run(*roots.with_mount(cache, "exec", *steps)).stdout


def test_a_whole_cache_serves_on_a_full_disk_although_it_must_be_read(jar, cache):
    fill = ["dd", "if=/dev/zero", f"of={cache}/filler"]
    steps = command(jar, cache), fill, command(jar, cache, "THOROUGH")
    first, second = run(*roots.with_mount(cache, "size=12m", *steps)).stdout.splitlines()
    assert first == second


def test_doctor_leaves_an_images_cache_trusted_for_every_boot(jar, cache):
    mark = Path(unpack(jar, cache, "DURABLE"), ".checked")
    before = mark.read_text()
    unpack(jar, cache, "THOROUGH")
    assert mark.read_text() == before != Path("/proc/sys/kernel/random/boot_id").read_text()


def test_the_places_in_their_order(jar, tmp_path):
    flags = [f"-Djava.io.tmpdir={tmp_path}"]
    env = {"HOME": "/proc/none"}
    own = tmp_path / f"savedmodel-gateway-{os.geteuid()}"
    assert Path(unpack(jar, None, flags=flags, env=env)).parents[1] == own
    assert own.stat().st_mode & 0o777 == 0o700
    for variable, inside in [
        ("HOME", ".cache/savedmodel-gateway"),
        ("XDG_CACHE_HOME", "savedmodel-gateway"),
        ("GATEWAY_CACHE_DIR", ""),
    ]:
        env[variable] = tmp_path / variable
        assert Path(unpack(jar, None, flags=flags, env=env)).parents[1] == env[variable] / inside
    assert Path(unpack(jar, tmp_path / "named", env=env)).parents[1] == tmp_path / "named"
    assert f"{jar} is not a folder." in unpack(jar, jar, flags=flags, env=env)


@pytest.mark.parametrize("inside", ["..", ".", "lib", "lib/deep/large.so"])
def test_what_others_can_write_is_not_trusted(jar, cache, inside):
    path = Path(unpack(jar, cache), inside).resolve()
    path.chmod(0o775)
    message = unpack(jar, cache)
    assert message.startswith("PERMISSION_DENIED: ")
    assert f"{path} is not trusted, because others can write to it." in message


def test_in_a_folder_that_all_can_write_only_a_private_one_is_used(jar, cache):
    unpack(jar, cache)
    cache.chmod(0o777)
    own = cache / f"savedmodel-gateway-{os.geteuid()}"
    assert Path(unpack(jar, cache)).parents[1] == own
    own.rename(cache / "elsewhere")
    own.symlink_to("elsewhere")
    assert f"{own} is not trusted, because it is a link." in unpack(jar, cache)


@as_root
def test_another_users_cache_is_trusted_only_by_name(jar, tmp_path):
    env, flags = {"XDG_CACHE_HOME": tmp_path}, ["-Djava.io.tmpdir=/proc/none"]
    folder = unpack(jar, None, env=env)
    run("chown", "-R", roots.USER, tmp_path / "savedmodel-gateway")
    assert f"it belongs to the user {roots.USER}." in unpack(jar, None, env=env, flags=flags)
    assert unpack(jar, tmp_path / "savedmodel-gateway") == folder


def test_a_read_only_cache_serves_another_user_or_says_what_it_lacks(jar, cache, tmp_path):
    def start(runtime):
        read = {"/cache/savedmodel-gateway": cache, "/1.jar": core_jar(), "/2.jar": runtime}
        arguments = "-cp", "/1.jar:/2.jar:/classes", "Unpacks", "USUAL"
        options = {"env": {"XDG_CACHE_HOME": "/cache"}, "temporary": False}
        return run(
            *roots.only_java(*arguments, read=read | {"/classes": programs()}, **options)
        ).stdout

    folder = Path(unpack(jar, cache, "DURABLE"))
    assert start(jar) == f"/cache/savedmodel-gateway/unpacked/{folder.name}\n"
    runtimes.small(tmp_path / "next.jar", {"new": b""})
    assert "it cannot be written, and it does not hold this runtime." in start(
        tmp_path / "next.jar"
    )
    overwrite(folder / "bin/python")
    assert f"{folder.name}/bin/python is missing or damaged." in start(jar)


def test_unused_runtimes_go_when_they_are_old_or_many_and_a_running_one_stays(cache, tmp_path):
    jars = [tmp_path / f"{number}.jar" for number in range(6)]
    names = [runtimes.small(path, {"file": path.name.encode()}) for path in jars]

    def age(name, days):
        os.utime(cache / "unpacked" / name, (time.time() - days * DAY,) * 2)

    running = exits.start(command(jars[0], cache, "USUAL", "wait"), stdin=subprocess.PIPE)
    assert running.stdout.readline().endswith(f"{names[0]}\n")
    age(names[0], 100)
    (cache / "unpacked/base-0123456789abcdef.part").mkdir()
    (cache / "unpacked/notes").mkdir()
    for path in jars[1:]:
        unpack(path, cache)
    assert layers_in(cache) == sorted([names[0], *names[2:], "notes"])
    exits.finish(running)
    age(names[2], 8)
    age(names[3], 6)
    unpack(jars[5], cache)
    assert layers_in(cache) == sorted([*names[3:], "notes"])


@pytest.mark.parametrize("loader", spring.LOADERS)
def test_it_is_found_nested_in_a_spring_boot_jar(jar, cache, tmp_path, loader):
    application = spring.application(tmp_path / "an app.jar", loader, "Unpacks", core_jar(), jar)
    done = run("java", f"-Dgateway.cache={cache}", "-jar", application, "USUAL")
    assert files_in(done.stdout.strip()) == FILES


def test_it_is_found_in_a_folder_and_among_merged_runtimes(jar, cache, tmp_path):
    shutil.unpack_archive(jar, tmp_path / "a b+c", "zip")
    assert files_in(unpack(tmp_path / "a b+c", cache)) == FILES
    runtimes.small(tmp_path / "other.jar", {"bin/python": b"other"})
    merged = packs.merged(tmp_path / "all.jar", tmp_path / "other.jar", jar)
    assert files_in(unpack(merged, cache)) == {"bin/python": b"other"}


def test_a_runtime_for_another_platform_is_named(jar, tmp_path):
    other = next(x for x in ("linux-aarch64", "linux-x86_64") if x != machine.PLATFORM)
    files = {k.replace(machine.PLATFORM, other): v for k, v in packs.entries(jar).items()}
    jars = [shutil.copy(core_jar(), tmp_path), packs.write_jar(tmp_path / "other.jar", files)]
    start = java_command("CallOnce", "model", "x", classpath=[programs()], jar=jars)
    message = run(*start, env={"PATH": tmp_path}, check=False).stdout
    assert (
        f"The runtime on the classpath is for {other}: add the dependency gateway-runtime, with "
        f"the classifier {machine.PLATFORM}."
    ) in message


def test_another_processor_is_refused(jar, cache):
    message = unpack(jar, cache, flags=["-Dos.arch=ppc64le"])
    assert message.startswith("FAILED_PRECONDITION: savedmodel-gateway runs on Linux with glibc")
    assert "Linux on ppc64le" in message


def test_musl_is_refused_before_anything_is_unpacked(jar, cache, tmp_path):
    loader = tmp_path / "ld-musl-x86_64.so.1"  # a JVM is known to run on musl by this mapping
    run("c++", "-shared", "-x", "c++", "-", "-o", loader, input="")
    assert "this JVM runs on musl, as in Alpine" in unpack(jar, cache, env={"LD_PRELOAD": loader})
    assert not cache.exists()
