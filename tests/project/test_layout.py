"""Dependencies go one way in C++ and Java. For Python, `make lint` has import-linter check that."""

import re

from support.paths import ROOT

CORE = ROOT / "native/core"
CORE_ORDER = ["util", "tf", "values", "backends", "session", "scheduling", "serving"]
INTERNAL = ROOT / "java/core/src/main/java/savedmodel/gateway/internal"
INTERNAL_ORDER = ["values", "jfr", "jni", "files", "runtime", "host", "load", "process"]
PLAIN_API = {"Complex", "DataType", "GatewayException", "Reason", "StatusCode"}


def uses(root, pattern):
    """Returns each file's folder, its name, and each thing that the pattern finds in it."""
    found = [
        (path.relative_to(root).parts[0], path.name, used)
        for path in root.rglob("*.*")
        for used in re.findall(pattern, path.read_text(), re.MULTILINE)
    ]
    assert found
    return found


def backwards(found, order):
    return [use for use in found if use[2] not in order[: order.index(use[0]) + 1]]


def test_a_folder_of_the_core_includes_only_those_before_it():
    assert sorted(path.name for path in CORE.iterdir()) == sorted(CORE_ORDER)
    assert backwards(uses(CORE, r'^#include "(?:core/)?([^/"]+)'), CORE_ORDER) == []


def test_the_core_includes_nothing_of_python_java_or_protobuf():
    headers = {header for *_, header in uses(CORE, r"^#include <(.+)>")}
    assert [h for h in headers if re.search("Python|nanobind|jni|jvmti|protobuf", h)] == []


def test_an_internal_java_package_imports_only_those_before_it():
    assert sorted(path.name for path in INTERNAL.iterdir()) == sorted(INTERNAL_ORDER)
    found = uses(INTERNAL, r"^import (?:static )?savedmodel\.gateway\.internal\.(\w+)")
    assert backwards(found, INTERNAL_ORDER) == []


def test_internal_java_uses_only_the_plain_values_of_the_api():
    found = uses(INTERNAL, r"^import (?:static )?savedmodel\.gateway\.([A-Z]\w+)")
    main_class = ("process", "OwnCode.java", "Gateway")  # which it only starts
    assert [use for use in found if use[2] not in PLAIN_API] == [main_class]
