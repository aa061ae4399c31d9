"""The core's own tests (native/tests), on the real TensorFlow, under the sanitizers."""

import re
import sys
from pathlib import Path

import pytest

from gateway._tf import wheel
from support.models import model
from support.paths import BUILD, ROOT
from support.processes import run

BIN = Path(sys.executable).parent
# TensorFlow is not instrumented, so ThreadSanitizer cannot see its locks.
ENV = {"TF_CPP_MIN_LOG_LEVEL": 2, "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}


@pytest.mark.parametrize(
    ("sanitizers", "prefix"), [("address,undefined", ""), ("thread", "close_")]
)
def test_the_cores_tests_pass(sanitizers, prefix):
    folder = BUILD / f"sanitize-{sanitizers.replace(',', '-')}"
    options = [f"-DGATEWAY_SANITIZE={sanitizers}", "-DGATEWAY_WERROR=ON"]
    ninja = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={BIN / 'ninja'}"]
    run(BIN / "cmake", "-S", ROOT / "native", "-B", folder, *ninja, *options)
    run(BIN / "cmake", "--build", folder, timeout=900)
    models = model("basic/loop").parent
    # GCC's sanitizers cannot cope with the widest address randomisation of recent kernels.
    command = ["setarch", "--addr-no-randomize", folder / "core_tests"]
    done = run(*command, wheel.find().library, models, prefix, env=ENV)
    sources = "".join(path.read_text() for path in (ROOT / "native/tests").glob("*_test.cc"))
    names = sorted(re.findall(rf"^TEST\(({prefix}\w+)\)", sources, re.MULTILINE))
    assert done.stdout.splitlines() == [f"ok {name}" for name in names] != []
