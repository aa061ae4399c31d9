"""A platform that the gateway does not run on is refused, with the cause and the cure."""

import io
import shutil
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from gateway._tf import linking, machine
from support.paths import ROOT
from support.processes import python, run

CONTAINER = "Use a linux/amd64 or linux/arm64 container"
IMAGE = "Use an image that is based on Debian, Ubuntu or Red Hat."


def verdict(disguise: str) -> str:
    """Looks for TensorFlow in a Python that poses as another platform's, with no native code."""
    code = f"""
        import dataclasses, importlib.util, os, pathlib, sys, types

        def processor(name):
            os.uname = lambda: types.SimpleNamespace(machine=name)

        {disguise}
        sys.modules["gateway._native"] = None
        try:
            from gateway._tf import wheel
            wheel.find()
            print("accepted")
        except Exception as error:
            print(error.code.name, error)
    """
    return python(code).stdout.strip()


def test_packages_that_were_copied_to_musl_say_so_before_a_library_fails_to_load() -> None:
    code = """
        import os, sys, gateway
        os.confstr = lambda _, ask=os.confstr: ask(-1)
        sys.modules["gateway._native"] = None
        gateway.load
    """
    assert IMAGE in python(code, check=False).stderr.splitlines()[-1]


@pytest.mark.parametrize("name", ["x86_64", "aarch64"])
def test_linux_with_glibc_is_accepted(name: str) -> None:
    assert verdict(f"processor({name!r})") == "accepted"


@pytest.mark.parametrize(
    ("disguise", "cause", "cure"),
    [
        ("sys.platform = 'darwin'", "this is macOS.", CONTAINER),
        ("sys.platform = 'win32'; del os.uname, os.confstr", "this is Windows.", "WSL 2"),
        ("processor('ppc64le')", "this is linux-ppc64le.", CONTAINER),
        # A number that the C library does not know fails with EINVAL, as the name does on musl.
        ("os.confstr = lambda _, ask=os.confstr: ask(-1)", "musl", IMAGE),
    ],
)
def test_python_refuses_another_platform(disguise: str, cause: str, cure: str) -> None:
    said = verdict(disguise)
    assert said.startswith("FAILED_PRECONDITION ")
    assert cause in said
    assert cure in said


def refusal_of_cmake(folder: Path, *definitions: str) -> str:
    cmake = shutil.which("cmake", path=Path(sys.executable).parent) or "cmake"
    done = run(cmake, "-S", ROOT / "native", "-B", folder / "build", *definitions, check=False)
    assert done.returncode != 0
    return " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("system", "processor"), [("Darwin", "arm64"), ("Windows", "AMD64"), ("Linux", "riscv64")]
)
def test_the_build_refuses_another_platform_before_it_misses_a_compiler(
    system: str, processor: str, tmp_path: Path
) -> None:
    target = [f"-DCMAKE_SYSTEM_NAME={system}", f"-DCMAKE_SYSTEM_PROCESSOR={processor}"]
    said = refusal_of_cmake(tmp_path, *target, f"-DCMAKE_CXX_COMPILER={tmp_path}/absent")
    assert f"this is {system} {processor}. {CONTAINER}" in said


def test_the_build_refuses_another_c_library(tmp_path: Path) -> None:
    (tmp_path / "features.h").touch()  # musl's has no macro that names the library
    said = refusal_of_cmake(tmp_path, f"-DCMAKE_CXX_FLAGS=-I{tmp_path}")
    assert f"musl. {IMAGE}" in said


@pytest.mark.parametrize(
    ("platform", "processor", "largest_page"),
    [("linux-x86_64", "EM_X86_64", 4096), ("linux-aarch64", "EM_AARCH64", 65536)],
)
def test_a_generated_library_suits_the_processor_and_all_its_page_sizes(
    platform: str, processor: str, largest_page: int, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(machine, "PLATFORM", platform)
    library = ELFFile(io.BytesIO(linking.with_neighbours("op.so", [])))
    (loaded,) = library.iter_segments("PT_LOAD")
    assert (library["e_machine"], loaded["p_align"]) == (processor, largest_page)
