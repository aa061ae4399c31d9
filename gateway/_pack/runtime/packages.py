"""Chooses what a runtime takes from the installed Python packages."""

import re
import subprocess
import sys
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import gateway
from gateway._backends.openvino import library
from gateway._errors import GatewayError, StatusCode
from gateway._java import environment
from gateway._ops import distributions, elf
from gateway._ops.distributions import Distribution
from gateway._pack import contents, dependencies
from gateway._pack.runtime import binaries, bytecode, cpython, origins
from gateway._pack.runtime.layer import Component, Content
from gateway._tf import machine, protos, wheel

SITE = "site"
FACTS = [
    f"path {SITE}",
    f"library_folder {SITE}/gateway/_lib",
    f"jpype_jar {SITE}/org.jpype.jar",
]

_LIBRARIES = ("jpype1", "protobuf", "google-crc32c", "msgspec", "pyelftools")
_OWN_SOURCE = re.compile(
    r"_(_init__|errors|log|public)\.py"
    r"|_(backends|files|graph|java|load|ops|save|tf|trace|watch)/|_sources/(?!fsspec_store)"
    # Only the commands in _cli/tools.py use the rest, which needs the packages of `tools`.
    r"|_(api|predict)/|_tune/(?!quantizing)"
    r"|_inspect/(__init__|\w+_report|placement|profiling)\.py"
    r"|_cli/(?!main|commands)|_cli/commands/(__init__|inspect|profile|run|tune)\.py"
)
_NOT_NEEDED_OF_NUMPY = re.compile(
    r".*/(tests|_examples|include|lib/(npy-)?pkg-?config)/|.*(\.(a|pxd)|(_tests|_simd)\..*so)$"
    r"|numpy/(_pyinstaller|distutils|f2py|testing)/"
)
_NOT_NEEDED = re.compile(r"\.\./|.*\.dist-info/|.*(\.pyc|\.pyi|\.c|/py\.typed)$")
# The engine opens these by name. Its other plugins and front ends are for devices and formats.
_ENGINE = re.compile(
    r"openvino/libs/lib(hwloc|tbb|tbbbind\w*|tbbmalloc"
    r"|openvino(_c|_\w+_cpu_plugin|_(ir|tensorflow)_frontend)?)\.so"
)


def _component(
    name: str, version: str, files: Mapping[str, Path], licenses: list[Path]
) -> Component:
    sources = {path: file for path, file in files.items() if path.endswith(".py")}
    made: dict[str, Content] = {path: [code] for path, code in bytecode.compiled(sources).items()}
    others = {path: file for path, file in files.items() if path not in sources}
    code = [file for file in others.values() if binaries.is_elf(file)]
    for path, file in others.items():
        made[path] = binaries.stripped(file) if file in code else [file.read_bytes()]
    return Component(name, version, {f"{SITE}/{x}": y for x, y in made.items()}, licenses, code)


def _installed(*names: str) -> Distribution:
    found = {each.name: each for each in distributions.installed()}
    for name in names:
        if name in found and found[name].files():
            return found[name]
    raise GatewayError(
        f"{names[0]} was not installed by pip, so its files are not known. Install it with pip.",
        StatusCode.FAILED_PRECONDITION,
    )


def _from(found: Distribution, is_wanted: Callable[[str], object]) -> Component:
    every = {x.removeprefix(f"{found.info.parent}/"): Path(x) for x in found.files()}
    files = {name: path for name, path in every.items() if is_wanted(name)}
    return _component(found.name, found.version, files, contents.license_texts(every.values()))


def _findable(component: Component, package: str, found: Distribution) -> Component:
    """Adds what the gateway finds a package and its version by. Its Python is never imported."""
    files: dict[str, Content] = {
        f"{SITE}/{package}/__init__.py": [],
        f"{SITE}/{found.info.name}/METADATA": [(found.info / "METADATA").read_bytes()],
    }
    return replace(component, files=component.files | files)


def own() -> Component:
    source, built = Path(gateway.__file__).parent, Path(environment.library_folder())
    found = {
        str(path.relative_to(source)): path
        for path in (*source.rglob("*.py"), *source.rglob("*.binpb"))
    }
    files = {name: path for name, path in found.items() if _OWN_SOURCE.match(name)}
    for path in *built.parent.glob("_native*.so"), *built.glob("*.so"):
        files[str(path.relative_to(built.parent))] = path
    named = {f"gateway/{name}": path for name, path in files.items()}
    licenses = contents.license_texts(built.iterdir())
    return _component("savedmodel-gateway", environment.version(), named, licenses)


def libraries(names: Sequence[str] = _LIBRARIES) -> list[Component]:
    return [_from(_installed(name), lambda path: not _NOT_NEEDED.match(path)) for name in names]


def _installed_tensorflow() -> Distribution:
    return _installed("tensorflow", "tensorflow-cpu", "tf-nightly", "tf-nightly-cpu")


def has_gpu_code() -> bool:
    return machine.PLATFORM == "linux-x86_64" and not _installed_tensorflow().name.endswith("-cpu")


def _fetched_for_cpu(wanted: list[str], folder: Path) -> Distribution:
    """Has pip fetch tensorflow-cpu, and unpacks the wanted files, the licences and the metadata."""
    name = f"tensorflow-cpu=={wheel.find().version}"
    options = ["--no-deps", "--only-binary=:all:", "--quiet", "--dest", str(folder), name]
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pip", "download", *options],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        said = done.stderr.strip().rpartition("\n")[2]
        raise GatewayError(
            f"pip could not fetch {name}: {said}\nThe installed TensorFlow is twice as large, for "
            "GPUs that a runtime jar cannot use. Install tensorflow-cpu in its place, or pack it "
            "as it is with --installed-tensorflow.",
            StatusCode.UNAVAILABLE,
        )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        others = (
            x for x in archive.namelist() if ".dist-info/" in x or contents.is_license(Path(x))
        )
        archive.extractall(folder, [*wanted, *others])
    return Distribution(next(folder.glob("*.dist-info")))


def tensorflow(fetch_into: Path | None) -> Component:
    """Takes the installed TensorFlow or, given a folder to work in, the same version for CPUs."""
    installed = wheel.find()
    wanted = [f"tensorflow/{path.name}" for path in (installed.library, installed.framework)]
    found = _fetched_for_cpu(wanted, fetch_into) if fetch_into else _installed_tensorflow()
    # On arm64 the wheel brings libraries of its own, in a folder beside the package.
    made = _from(found, lambda name: name in wanted or re.match(r"[\w.]+\.libs/", name))
    texts: dict[str, Content] = {
        f"{SITE}/tensorflow/{name}": [(installed.folder / name).read_bytes()]
        for name in protos.sources()
    }
    return _findable(replace(made, files=made.files | texts), "tensorflow", found)


def openvino() -> Component:
    if library.find() is None:
        raise GatewayError(
            f"The engine for tuned models is not installed. {library.how_to_add()}",
            StatusCode.FAILED_PRECONDITION,
        )
    found = _installed("openvino")
    return _findable(_from(found, _ENGINE.match), "openvino", found)


def _numpy() -> list[Component]:
    """Its wheel relies on the machine's zlib, which a host with only Java may lack."""
    made = _from(
        _installed("numpy"), lambda x: not (_NOT_NEEDED.match(x) or _NOT_NEEDED_OF_NUMPY.match(x))
    )
    folder, zlib = f"{SITE}/numpy.libs", "libz.so.1"
    users = [path for path in made.binaries if zlib in elf.needed(str(path))]
    if not users:
        return [made]
    # CPython's is the same wherever that Python is installed, which the machine's is not.
    found = (
        cpython.linked().get(zlib) or Path(dependencies.locations(str(users[0]))[zlib]).resolve()
    )
    renamed = {zlib: cpython.private(zlib)}

    def moved(path: Path) -> Content:
        return binaries.relocated(str(path), path.read_bytes(), renamed, "$ORIGIN")

    origin, library = origins.of(found), {f"{folder}/{renamed[zlib]}": moved(found)}
    return [
        replace(made, files=made.files | {f"{folder}/{path.name}": moved(path) for path in users}),
        Component(origin.name, origin.version, library, origin.licenses, [found]),
    ]


def tools() -> list[Component]:
    """Returns the packages that the commands need, beyond those of a load."""
    return [*_numpy(), *libraries(("click", "ml-dtypes", "rich"))]
