"""The core's own tests and the JNI binding run on the real TensorFlow, under the sanitizers."""

import functools
import json
import re
import sys
from pathlib import Path

import pytest

from gateway._backends import settings
from gateway._java import environment, wire
from gateway._tf import wheel
from support import models, tuning
from support.paths import BUILD, ROOT
from support.processes import java_command, javac, programs, run
from table import java_source
from table.cases import AVAILABLE, MODULES
from table.spec import Fails

BIN = Path(sys.executable).parent
ADDRESS = "address,undefined"
# TensorFlow is not instrumented, so ThreadSanitizer cannot see its locks.
ENV = {"TF_CPP_MIN_LOG_LEVEL": 2, "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}
# GCC's sanitizers cannot cope with the widest address randomisation of recent kernels.
FIXED_ADDRESSES = ["setarch", "--addr-no-randomize"]


@functools.cache
def built(sanitizers, target):
    folder = BUILD / f"sanitize-{sanitizers.replace(',', '-')}"
    options = [f"-DGATEWAY_SANITIZE={sanitizers}", "-DGATEWAY_WERROR=ON"]
    ninja = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={BIN / 'ninja'}"]
    run(BIN / "cmake", "-S", ROOT / "native", "-B", folder, *ninja, *options)
    run(BIN / "cmake", "--build", folder, "--target", target, timeout=900)
    return folder


@pytest.mark.parametrize("sanitizers", [ADDRESS, "thread"])
@pytest.mark.long
def test_all_the_cores_tests_pass(sanitizers):
    program = built(sanitizers, "core_tests") / "core_tests"
    folder = models.model("basic/loop").parent
    done = run(*FIXED_ADDRESSES, program, wheel.find().library, folder, env=ENV)
    sources = "".join(path.read_text() for path in (ROOT / "native/tests").glob("*_test.cc"))
    names = sorted(re.findall(r"^TEST\((\w+)\)", sources, re.MULTILINE))
    assert done.stdout.splitlines() == [f"ok {name}" for name in names] != []


def sanitized_java(main, *arguments, classpath=(), **options):
    """Runs a program on a sanitized binding and core. Python's binding finds that core loaded."""
    folder = built(ADDRESS, "gateway_jni")
    embed = folder / "libgateway_embed.so"
    embed.unlink(missing_ok=True)
    embed.symlink_to(Path(environment.library_folder(), embed.name))
    fields = wire.decode(environment.describe(running=False)) | {"library_folder": folder}
    flags = [f"-Dsavedmodel.gateway.running={environment.build()}\n{wire.encode(fields).hex()}"]
    runtimes = [
        run("c++", f"-print-file-name={name}").stdout.strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    # The JVM handles SIGSEGV itself, and neither it nor Python frees its memory at exit.
    variables = [f"LD_PRELOAD={' '.join(runtimes)}", "ASAN_OPTIONS=handle_segv=0:detect_leaks=0"]
    variables.append("TBB_ENABLE_SANITIZERS=1")  # or OpenVINO's threads would use RTLD_DEEPBIND
    command = java_command(main, *arguments, classpath=[*classpath, programs()], flags=flags)
    return run(*FIXED_ADDRESSES, "env", *variables, *command, env=ENV, **options)


@pytest.mark.long
def test_the_jni_binding_runs_the_table_of_cases(tmp_path):
    models.build(*MODULES)
    (tmp_path / "Table.java").write_text(java_source.program(AVAILABLE))
    javac(tmp_path, tmp_path / "Table.java", classpath=[programs()])
    *lines, handles = sanitized_java("Table", classpath=[tmp_path]).stdout.splitlines()
    assert handles == "0"
    for case, line in zip(AVAILABLE, lines, strict=True):
        wants = [case.fails] if case.fails else [step.want for step in case.steps]
        codes = [want.code if isinstance(want, Fails) else None for want in wants]
        assert [outcome.get("code") for outcome in json.loads(line)] == codes, case.name


@pytest.mark.long
def test_the_jni_binding_stays_inside_a_callers_buffers():
    assert sanitized_java("Buffers", models.model("basic/echo")).stdout == "140 140\n"


@pytest.mark.parametrize("way", ["engine", "rows"])
@pytest.mark.long
def test_an_engine_runs_a_part_within_its_buffers(tmp_path, way):
    tuned = tuning.force("rows/words", tmp_path, [tuning.request({"text": ["a", "b"]})], way)
    chosen = settings.read(tuned, "")
    assert chosen.uses(way)
    assert "StatelessWhile" in chosen.signatures["serving_default"].partitions[0].ops
    done = sanitized_java("CallOnce", tuned, "text", *"abcde")
    assert (len(json.loads(done.stdout)), done.stderr) == (5, "")


@pytest.mark.long
def test_a_read_past_a_buffer_in_the_binding_would_be_caught():
    done = sanitized_java("Buffers", models.model("basic/echo"), "overrun", check=False)
    assert done.returncode != 0
    assert re.search(r"heap-buffer-overflow.*native/jni/values\.cc", done.stderr, re.DOTALL)
