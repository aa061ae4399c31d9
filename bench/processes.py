"""Builds what the contenders need, and runs each in a process of its own."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from gateway._java import environment
from gateway._tf import wheel

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "bench"
MODELS = BUILD / "models"

Row = dict[str, Any]


def _start(command: Sequence[object], env: Row, errors: IO[str]) -> subprocess.Popen[str]:
    quiet = {"TF_CPP_MIN_LOG_LEVEL": 2, "ORT_DISABLE_TELEMETRY": 1, "HF_HUB_DISABLE_TELEMETRY": 1}
    changes = quiet | {"GATEWAY_CACHE_DIR": BUILD / "cache"} | env
    return subprocess.Popen(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in changes.items()},
        cwd=ROOT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        text=True,
    )


def _failure(process: subprocess.Popen[str], errors: IO[str]) -> RuntimeError:
    errors.seek(0)
    return RuntimeError(f"{process.args!r:.100} ended with {process.wait()}:\n{errors.read()}")


def run(*command: object, **env: object) -> str:
    with tempfile.TemporaryFile("w+") as errors, _start(command, env, errors) as process:
        output, _ = process.communicate()
        if process.returncode:
            raise _failure(process, errors)
    return output


def rows(command: Sequence[object]) -> list[Row]:
    return [json.loads(line) for line in run(*command).splitlines() if line.startswith("{")]


@contextlib.contextmanager
def waiting(command: Sequence[object], **env: object) -> Iterator[Callable[..., Row]]:
    """Starts a process that answers each line with a row, and is idle in between."""
    with tempfile.TemporaryFile("w+") as errors, _start(command, env, errors) as process:

        def ask(*words: object) -> Row:
            assert process.stdin
            assert process.stdout
            print(*words, file=process.stdin, flush=True)
            for line in process.stdout:
                if line.startswith("{"):
                    return dict(json.loads(line))
            raise _failure(process, errors)

        yield ask


def _is_stale(made: Path, source: Path) -> bool:
    return not made.exists() or made.stat().st_mtime < source.stat().st_mtime


def installed(name: str, packages: str) -> Path:
    """Puts packages in a folder of their own, since they would clash with the project's."""
    folder = BUILD / name
    if not folder.exists():
        options = ["--no-deps", "--no-compile", "--target", folder]
        run(sys.executable, "-m", "pip", "install", *options, *packages.split())
    return folder


def exporters() -> Path:
    # Later releases of transformers cannot load these weights into TensorFlow.
    return installed(
        "exporters",
        "tf2onnx==1.17.* onnx==1.24.* tf-keras==2.21.* transformers==4.49.* safetensors==0.5.3"
        " tokenizers==0.21.* huggingface-hub==0.* regex tqdm filelock pyyaml fsspec",
    )


def export_models() -> None:
    """Exports each model, and its ONNX form if it has one."""
    if not any(_is_stale(MODELS / ".done", ROOT / f"bench/{x}.py") for x in ("export", "minilm")):
        return
    tools = exporters()
    run(sys.executable, "-m", "bench.minilm", MODELS, PYTHONPATH=tools, TF_USE_LEGACY_KERAS=1)
    run(sys.executable, "-m", "bench.export", MODELS)
    for model in "dense", "encoder", "mobilenet":
        options = ["--saved-model", MODELS / model, "--output", MODELS / f"{model}.onnx"]
        run(sys.executable, "-m", "tf2onnx.convert", "--opset=17", *options, PYTHONPATH=tools)
    (MODELS / ".done").touch()


def tensorflow_218() -> Path:
    """Fetches the op libraries that fit TensorFlow Java 1.1.0."""
    return installed("tensorflow-text-2.18", "tensorflow-text==2.18.*")


def text_libraries(site: Path) -> str:
    """Lists the libraries that the tokenizer needs, for a contender that cannot find them."""
    names = ("normalize_ops", "regex_split_ops", "wordpiece_tokenizer")
    return "\n".join(str(site / f"tensorflow_text/python/ops/_{name}.so") for name in names)


@functools.cache
def _floor() -> Path:
    program, source, folder = BUILD / "floor", ROOT / "bench/floor.cc", wheel.find().folder
    if _is_stale(program, source):
        flags = ["-std=c++20", "-O2", "-pthread", "-Wall", "-Wextra", "-Werror"]
        link = [f"-L{folder}", "-l:libtensorflow_framework.so.2", "-l:libtensorflow_cc.so.2"]
        run(
            "c++",
            *flags,
            "-isystem",
            folder / "include",
            source,
            *link,
            f"-Wl,-rpath,{folder}",
            "-o",
            program,
        )
    return program


def floor(*arguments: object) -> list[object]:
    return [_floor(), *arguments]


def python(*arguments: object) -> list[object]:
    return [sys.executable, "-m", "bench.in_python", *arguments]


@functools.cache
def classpaths(module: str) -> list[str]:
    """Builds a module under java/, and returns its counterpart's classpath and then its own."""
    return run("gradle/run", "--quiet", f":gateway-{module}:classpaths").splitlines()[-2:]


def java(*arguments: object, jar: str = "", **properties: object) -> list[object]:
    flags = [f"-D{name}={value}" for name, value in properties.items()]
    # An installed jar comes first, since it knows its Python as a user's does.
    classpath = f"{jar or environment.core_jar()}:{classpaths('bench')[1]}"
    return ["java", "-Xmx2g", *flags, "-cp", classpath, "savedmodel.gateway.bench.Main", *arguments]


def tensorflow_java(mode: str, settings: str, model: str, *arguments: object) -> list[object]:
    libraries = text_libraries(tensorflow_218()) if model == "tokenizer" else ""
    return java(mode, settings, *arguments, libraries=libraries)
