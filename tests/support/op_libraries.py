"""Builds variants of tests/ops/add_one.cc against the installed TensorFlow."""

from gateway._tf import wheel
from support.paths import BUILD, TESTS, fingerprint, is_current, locked, mark_current
from support.processes import run

VARIANTS = {
    "add_one": ['-DOP_NAME="AddOne"'],
    "add_two": ['-DOP_NAME="AddOne"', "-DAMOUNT=2"],
    "unrelated": ['-DOP_NAME="Unrelated"'],
    "no_kernel": ['-DOP_NAME="Kernelless"', "-DNO_KERNEL"],
    "thread_id": ['-DOP_NAME="AddThreadId"', "-includeunistd.h", "-DAMOUNT=gettid()"],
    "crashing": ['-DOP_NAME="AddOne"', "-DCRASH"],
}


def op_library(variant):
    source, tensorflow = TESTS / "ops" / "add_one.cc", wheel.find().folder
    folder, stamp = BUILD / "op-libraries" / variant, fingerprint(source, __file__)
    library = folder / f"{variant}.so"
    with locked("op-libraries"):
        if not is_current(folder, stamp):
            folder.mkdir(parents=True, exist_ok=True)
            flags = ["-std=c++17", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"]
            against = ["-isystem", tensorflow / "include", f"-L{tensorflow}"]
            link = ["-l:libtensorflow_framework.so.2", "-o", library]
            run("c++", *flags, *VARIANTS[variant], *against, source, *link)
            mark_current(folder, stamp)
    return library
