"""Op packs for the tests, and op libraries that use TensorFlow's C++ headers."""

import functools
import hashlib
import json
import shutil
import zipfile

from gateway._tf import wheel
from support import environments, models
from support.paths import BUILD, ROOT, TESTS, fingerprint, is_current, locked, mark_current
from support.processes import gateway, java, run

WITH_OPS = (*environments.TEXT, "ydf_tf")
# Their hundreds of libraries would be read again for each new cache folder.
LARGE = ("apache_beam", "h5py", "mypy", "pandas", "pillow", "pyarrow")
WRITER = (*sorted(ROOT.glob("gateway/_ops/**/*.py")), *sorted(ROOT.glob("gateway/_pack/*.py")))
"""The code that a pack's content may depend on."""


def cached(name, sources, make):
    """The folder build/op-packs/NAME, which `make(folder)` fills when `sources` have changed."""
    folder, stamp = BUILD / "op-packs" / name, fingerprint(*sources)
    with locked(f"op-packs-{name}"):
        if not is_current(folder, stamp):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            mark_current(folder, stamp)
    return folder


def compile_library(output, *arguments):
    tensorflow = wheel.find().folder
    flags = ["-std=c++17", "-shared", "-fPIC", "-DNDEBUG", "-DEIGEN_MAX_ALIGN_BYTES=64"]
    against = ["-isystem", tensorflow / "include", f"-L{tensorflow}"]
    run("c++", *flags, *against, *arguments, "-l:libtensorflow_framework.so.2", "-o", output)
    return output


def cpp_library(name):
    """Of tests/ops/NAME.cc."""
    source = TESTS / "ops" / f"{name}.cc"
    return (
        cached(name, [source], lambda f: compile_library(f / f"{name}.so", source)) / f"{name}.so"
    )


def pack(output, *arguments, **options):
    gateway("ops", "pack", *arguments, "-o", output, **options)
    return output


def cached_pack(name, *arguments, sources=()):
    folder = cached(f"{name}-pack", [*WRITER, *sources], lambda f: pack(f / "ops.jar", *arguments))
    return folder / "ops.jar"


@functools.cache
def library_pack(library):
    return cached_pack(library.stem, "--library", library, sources=[library])


def entries(jar):
    with zipfile.ZipFile(jar) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def write_jar(path, files):
    with zipfile.ZipFile(path, "w") as jar:
        for name, content in files.items():
            jar.writestr(name, content)
    return path


@functools.cache
def tokenizer_pack():
    return cached_pack("tokenizer", "--model", models.model("text/tokenizer"))


def manifest_of(jar):
    (found,) = (content for name, content in entries(jar).items() if name.endswith("manifest.json"))
    return json.loads(found)


def with_manifest(jar, output, change):
    """A copy whose manifest went through `change`, and whose folder is named to match."""
    files = entries(jar)
    (name,) = (name for name in files if name.endswith("manifest.json"))
    manifest = json.loads(files[name])
    change(manifest)
    files[name] = json.dumps(manifest).encode()
    old, new = name.split("/")[-2][-16:], hashlib.sha256(files[name]).hexdigest()[:16]
    return write_jar(output, {key.replace(old, new): value for key, value in files.items()})


def with_damage(jar, output, ending=".so"):
    """A sound jar, in which one byte of one file differs."""
    files = entries(jar)
    name = next(name for name in files if name.endswith(ending))
    return write_jar(output, files | {name: files[name][:-1] + bytes([files[name][-1] ^ 1])})


def merged(output, *jars):
    """As shading does: of entries with one name, the first stays."""
    return write_jar(output, {k: v for jar in reversed(jars) for k, v in entries(jar).items()})


@functools.cache
def bare_python():
    """An environment with TensorFlow, and without tensorflow-text and ydf-tf."""
    folder = cached("bare", [__file__], lambda f: environments.linked(f, without=WITH_OPS + LARGE))
    return folder / "bin" / "python"


def call_from_java(classpath, *calls):
    """The lines of tests/java/CallWithPacks.java, run where no package has the ops."""
    done = java("CallWithPacks", *calls, classpath=classpath, env={"GATEWAY_PYTHON": bare_python()})
    assert done.stderr == ""
    return done.stdout.splitlines()
